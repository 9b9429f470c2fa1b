// Inside a network namespace: a cluster with the real EndpointSlice controller, kube-proxy and Traefik, and with
// kubetide's resources, a worker and wakers that have the rights that the chart gives them.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { temporaryFolder } from '../../../src/sandbox/process/reaper.ts';
import { isolatedEnv, startServer } from '../../../src/sandbox/process/server.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { startSandbox, type Sandbox } from '../../../src/sandbox/sandbox.ts';
import { open } from '../holds.ts';
import { spawnCli, startWorker } from '../worker.ts';
import { ask } from './callers.ts';
import { setUpAddresses } from './own-network.ts';
import { NODE } from './pods.ts';
import { wakersSlices } from './wakers.ts';

export const INGRESS_PORT = 8000;
const HOME = 'kubetide';

export type WakerCluster = Awaited<ReturnType<typeof startWakerCluster>>;

/** Everything that it starts ends with the process. With `bare`, there are no controllers and no proxies. */
export async function startWakerCluster({ bare = false } = {}) {
  setUpAddresses();
  const sandbox = await startSandbox({ kubelet: false, metrics: false, controllers: !bare });
  const { admin } = sandbox.cluster;
  const { path: folder } = temporaryFolder('waker');
  const [kubeconfigOf] = await Promise.all([installChart(sandbox, folder), bare || startProxies(sandbox, folder)]);
  const common = { KUBETIDE_WAKER_NAMESPACE: HOME };
  const starting = startWorker({
    ...sandbox.env,
    ...common,
    KUBECONFIG: await kubeconfigOf('kubetide'),
    KUBETIDE_ONLY_RESOURCES: 'true',
  });
  const wakerEnv = { ...common, KUBECONFIG: await kubeconfigOf('kubetide-waker') };

  /** It is not told where Temporal is. */
  async function startWaker(address: string) {
    const waker = spawnCli(wakerEnv, ['waker', '--address', address, '--http-port', '9464']);
    await waitUntil('the waker ran', () => waker.log().includes('is following') || waker.child.exitCode !== null);
    if (waker.child.exitCode !== null) throw new Error(`the waker exited:\n${waker.log()}`);
    const metric = async (name: string) => {
      const { body } = await ask({ host: address, port: 9464, path: '/metrics' });
      return Number(new RegExp(`^kubetide_waker_${name} (\\d+)`, 'm').exec(body)?.[1]);
    };
    return { ...waker, metric };
  }

  const slices = (namespace?: string) => wakersSlices(admin, namespace);

  return {
    ...sandbox,
    admin,
    starting,
    startWaker,
    slices,
    /** Waits until the namespace has this many slices of ours, and each lists just these wakers. */
    untilDiverted: (namespace: string | undefined, count: number, wakers: string[] = []) =>
      waitUntil(`${namespace} had ${count} slices of ${wakers.join()}`, async () => {
        const lists = (await slices(namespace)).map(({ endpoints }) => endpoints.flatMap((one) => one.addresses));
        return lists.length === count && lists.every((list) => list.toSorted().join() === wakers.join());
      }),
    wakes: (namespace: string) => admin.list({ apiVersion: 'kubetide.dev/v1', kind: 'Wake', metadata: { namespace } }),
    putToSleep: (name: string, targets: object[], spec: object) =>
      admin.create({
        apiVersion: 'kubetide.dev/v1',
        kind: 'ScalingPolicy',
        metadata: { name },
        spec: { timeZone: 'UTC', targets, windows: [open('night', { atMost: 0 })], ...spec },
      }),
    /** Returns its cluster IP. Through Traefik, its first port has the host name NAME.NAMESPACE. */
    async expose(namespace: string, name: string, ports: Array<{ name: string; port: number; targetPort?: number }>) {
      const metadata = { namespace, name };
      const { spec } = await admin.create({
        apiVersion: 'v1',
        kind: 'Service',
        metadata,
        spec: { selector: { app: name }, ports },
      });
      const backend = { service: { name, port: { name: ports[0].name } } };
      const rule = { host: `${name}.${namespace}`, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } };
      if (!bare && ports[0].name === 'http')
        await admin.create({ apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata, spec: { rules: [rule] } });
      return spec.clusterIP as string;
    },
  };
}

/** Applies the chart's definitions and rights. Returns a maker of kubeconfigs for its accounts. */
async function installChart({ cluster, env, kubectl }: Sandbox, folder: string) {
  const { admin } = cluster;
  const { helm } = await findPrograms(['helm']);
  const run = async (program: string, ...args: string[]) =>
    (await promisify(execFile)(program, args, { env: { ...isolatedEnv(folder), ...env }, maxBuffer: 2 ** 26 })).stdout;
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: HOME } });
  const values = [
    '--set',
    'waker.enabled=true,image.repository=kubetide,temporal.address=temporal:7233',
    '--kube-version',
    '1.34.0',
  ];
  const documents = (await run(helm, 'template', 'kubetide', 'deploy/helm/kubetide', '-n', HOME, ...values)).split(
    /^---$/m,
  );
  const wanted = documents.filter((text) =>
    /^kind: (CustomResourceDefinition|Validating\w+|\w*Role\w*|ServiceAccount)$/m.test(text),
  );
  await run(kubectl, 'apply', '--server-side', '-f', writePrivate(folder, 'chart.yaml', wanted.join('---')));
  await waitUntil('the kinds were served', () => admin.list({ apiVersion: 'kubetide.dev/v1', kind: 'Wake' }));
  // A resource has verified names only if it is clearly newer than the admission policy.
  await delay(1000);
  return async (account: string) => {
    const path = `/api/v1/namespaces/${HOME}/serviceaccounts/${account}/token`;
    const { token } = (await admin.request('POST', path, { spec: {} })).status;
    return writePrivate(folder, account, kubeconfigFor({ ...cluster, token }));
  };
}

async function startProxies({ cluster: { admin, kubeconfig } }: Sandbox, folder: string) {
  const programs = await findPrograms(['kube-controller-manager', 'kube-proxy', 'traefik']);
  const node = await admin.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: NODE } });
  await admin.patch(
    node,
    { status: { addresses: [{ type: 'InternalIP', address: '192.0.2.254' }] } },
    { subresource: 'status' },
  );
  const start = (name: keyof typeof programs, args: string[], ready: (log: () => string) => unknown) =>
    startServer({ program: programs[name], folder, args, env: { KUBECONFIG: kubeconfig }, ready });
  await Promise.all([
    start(
      'kube-controller-manager',
      [
        `--kubeconfig=${kubeconfig}`,
        '--controllers=endpointslice',
        '--secure-port=0',
        '--leader-elect=false',
        '--kube-api-qps=1000',
      ],
      (log) => log().includes('Caches are synced'),
    ),
    start(
      'kube-proxy',
      [
        `--kubeconfig=${kubeconfig}`,
        `--hostname-override=${NODE}`,
        '--proxy-mode=nftables',
        '--oom-score-adj=0',
        '--conntrack-max-per-core=0',
        '--conntrack-tcp-timeout-established=0s',
        '--conntrack-tcp-timeout-close-wait=0s',
      ],
      async () => (await ask({ port: 10_256, path: '/healthz' })).status === 200,
    ),
    start(
      'traefik',
      [
        `--entrypoints.web.address=127.0.0.1:${INGRESS_PORT}`,
        '--providers.kubernetesingress',
        '--providers.providersthrottleduration=200ms',
        '--global.checknewversion=false',
        '--global.sendanonymoususage=false',
      ],
      () => ask({ port: INGRESS_PORT }),
    ),
  ]);
}

/** Sends requests one after another, by each route, until the returned function is called. That returns the failures. */
export function keepAsking(routes: Array<Parameters<typeof ask>[0]>, clients: number) {
  const tally = { sent: 0, failures: [] as string[] };
  let isOver = false;
  const client = async (route) => {
    while (!isOver) {
      const path = `/load/${tally.sent++}`;
      const answer = await ask({ ...route, method: 'POST', path, body: 'x' }).then(({ body }) => body, String);
      if (answer !== `POST ${path} 1`) tally.failures.push(`${path}: ${answer}`);
      await delay(10);
    }
  };
  const running = Promise.all(routes.flatMap((route) => Array.from({ length: clients }, () => client(route))));
  return async () => {
    isOver = true;
    await running;
    return tally;
  };
}
