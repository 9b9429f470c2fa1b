// A real admission webhook on loopback, which the sandbox's API server calls.
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { createCertificateAuthority } from '../../src/sandbox/certificates.ts';
import { admin, uniqueName } from './sandbox.ts';

/** A JSON Patch lets the write through; a status refuses it. `unreachable` drops the connection, which makes a 500. */
export type Verdict = object[] | { code?: number; reason?: string; message?: string } | 'unreachable';

interface Webhook<T> {
  /** As the API server's errors name it. */
  name: string;
  /** It sees only the namespaces that have these labels. */
  namespaceLabels: Record<string, string>;
  rule: { apiGroups: string[]; apiVersions: string[]; resources: string[]; operations: string[] };
  review: (request: { object: T; oldObject: T }) => Verdict;
}

export const onlyNamespace = (namespace: string) => ({ 'kubernetes.io/metadata.name': namespace });

/** Returns what removes it again. The API server takes a moment to begin calling it. */
export async function startWebhook<T>({ name, namespaceLabels, rule, review }: Webhook<T>) {
  const ca = await createCertificateAuthority(name);
  const server = createServer(await ca.issueServer(), async (incoming, outgoing) => {
    const { request, ...envelope } = (await json(incoming)) as { request: { uid: string; object: T; oldObject: T } };
    const verdict = review(request);
    if (verdict === 'unreachable') return void outgoing.destroy();
    const answer = Array.isArray(verdict)
      ? { allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(verdict)) }
      : { allowed: false, status: verdict };
    outgoing.setHeader('Content-Type', 'application/json');
    outgoing.end(JSON.stringify({ ...envelope, response: { uid: request.uid, ...answer } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const configuration = await admin.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: uniqueName('webhook') },
    webhooks: [
      {
        name,
        clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(ca.caPem) },
        namespaceSelector: { matchLabels: namespaceLabels },
        rules: [rule],
        failurePolicy: 'Fail',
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
