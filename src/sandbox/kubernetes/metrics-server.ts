import { once } from 'node:events';
import { createServer } from 'node:https';
import * as z from 'zod';
import { messageOf } from '../../domain/errors.ts';
import type { CertificateAuthority } from '../certificates.ts';
import { freePort, LOOPBACK, retryIfPortTaken } from '../process/ports.ts';
import { withTeardown } from '../process/teardown.ts';
import { waitUntil } from '../process/wait.ts';
import type { Admin } from './admin.ts';
import { HttpError } from './http.ts';
import { METRICS_API, podMetrics } from './pod-metrics.ts';
import { podSchema } from './pod-status.ts';

const SERVICE = { namespace: 'kube-system', name: 'metrics-server' };
const ROOT = `/apis/${METRICS_API}`;
const PODS_ROUTE = /^(?:\/namespaces\/([^/]+))?\/pods(?:\/([^/]+))?$/;

const DISCOVERY = {
  apiVersion: 'v1',
  kind: 'APIResourceList',
  groupVersion: METRICS_API,
  resources: [{ name: 'pods', singularName: '', namespaced: true, kind: 'PodMetrics', verbs: ['get', 'list'] }],
};

const frontProxySchema = z.object({ data: z.object({ 'requestheader-client-ca-file': z.string() }) });

/** A stand-in for metrics-server, reached through the aggregation layer. It reports what annotations say. */
export function startMetricsServer(admin: Admin, ca: CertificateAuthority): Promise<{ stop: () => Promise<void> }> {
  return withTeardown(async (defer) => {
    const { data } = frontProxySchema.parse(
      await admin.get('/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication'),
    );
    const serving = await ca.issueServer(`${SERVICE.name}.${SERVICE.namespace}.svc`);
    const tls = { ...serving, ca: data['requestheader-client-ca-file'], requestCert: true };
    const server = createServer(tls, (request, response) => {
      const reply = (code: number, body: object): void => {
        response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      };
      answer(admin, request.url ?? '/').then(
        (body) => reply(200, body),
        (error: unknown) => {
          const code = error instanceof HttpError ? error.status : 503;
          const reason = code === 404 ? 'NotFound' : undefined;
          reply(code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: messageOf(error) });
        },
      );
    });
    defer(() => server.close().closeAllConnections());
    const port = await retryIfPortTaken(async () => {
      const chosen = await freePort();
      await once(server.listen(chosen, LOOPBACK), 'listening');
      return chosen;
    });
    await register(admin, port, ca.caPem);
    return {};
  });
}

async function register(admin: Admin, port: number, caPem: string): Promise<void> {
  const [group, version] = METRICS_API.split('/');
  await admin.apply({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: SERVICE,
    spec: { type: 'ExternalName', externalName: 'localhost' },
  });
  await admin.apply({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `${version}.${group}` },
    spec: {
      group,
      version,
      service: { ...SERVICE, port },
      caBundle: Buffer.from(caPem).toString('base64'),
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await waitUntil(`the API server served ${METRICS_API}`, () => admin.request('GET', ROOT));
}

async function answer(admin: Admin, url: string): Promise<object> {
  const { pathname, searchParams } = new URL(url, 'https://localhost');
  if (pathname === ROOT) return DISCOVERY;
  const route = pathname.startsWith(ROOT) ? PODS_ROUTE.exec(pathname.slice(ROOT.length)) : null;
  if (route === null) throw new HttpError(404, `${pathname} is not served`);

  const [, namespace, name] = route;
  const pods = namespace === undefined ? '/api/v1/pods' : `/api/v1/namespaces/${namespace}/pods`;
  const selection = {
    labelSelector: searchParams.get('labelSelector') ?? '',
    fieldSelector: name === undefined ? (searchParams.get('fieldSelector') ?? '') : `metadata.name=${name}`,
  };
  const [selected, namespaces] = await Promise.all([
    admin.list(pods, selection),
    admin.list('/api/v1/namespaces', namespace === undefined ? {} : { fieldSelector: `metadata.name=${namespace}` }),
  ]);
  const defaults = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.annotations]));
  const items = selected.flatMap(
    (pod) => podMetrics(podSchema.parse(pod), defaults.get(pod.metadata.namespace) ?? {}, new Date()) ?? [],
  );
  if (name === undefined) return { apiVersion: METRICS_API, kind: 'PodMetricsList', metadata: {}, items };
  if (items[0] === undefined) throw new HttpError(404, `no metrics for pod ${namespace}/${name}`);
  return items[0];
}
