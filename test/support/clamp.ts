// A real admission webhook on loopback that keeps the Deployments of one namespace from going below a size.
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createCertificateAuthority } from '../../src/sandbox/certificates.ts';
import { admin } from './sandbox.ts';

/** Returns what removes it again. The API server takes a moment to begin calling it. */
export async function clampReplicas(namespace: string, least: number) {
  const ca = await createCertificateAuthority(namespace);
  const server = createServer(await ca.issueServer(), async (incoming, outgoing) => {
    const { request, ...envelope } = (await json(incoming)) as {
      request: { uid: string; object: { spec: { replicas: number } } };
    };
    const edits = [{ op: 'add', path: '/spec/replicas', value: Math.max(least, request.object.spec.replicas) }];
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(edits)) };
    outgoing.setHeader('Content-Type', 'application/json');
    outgoing.end(JSON.stringify({ ...envelope, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const configuration = await admin.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: namespace },
    webhooks: [
      {
        name: 'clamp.example.com',
        clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(ca.caPem) },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['UPDATE'] }],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  return async () => {
    await admin.delete(configuration);
    server.close().closeAllConnections();
  };
}
