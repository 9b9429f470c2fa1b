// Runs in a network namespace of its own, with the real kube-proxy and Traefik. It prints each figure as JSON.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { deployment } from '../../test/support/manifests.ts';
import { ask, webProgram } from '../../test/support/waker/callers.ts';
import { INGRESS_PORT, keepAsking, startWakerCluster } from '../../test/support/waker/cluster.ts';
import { onNode, runPods } from '../../test/support/waker/pods.ts';
import { type Figure, median, seconds } from '../harness.ts';

const TIMED = 6;
const HAND_BACKS = 50;
const WAKERS = ['192.0.2.1', '192.0.2.2'];

const report = (figure: Figure) => console.log(JSON.stringify(figure));
const cluster = await startWakerCluster();
const { admin } = cluster;
const forever = new AbortController().signal;
const [readyAt, placedAt] = [new Map<string, number>(), new Map<string, number>()];
const seen = new Map<string, string[]>();
void runPods(
  admin,
  {
    programs: ({ metadata }) => ({ 8080: webProgram(seen.get(metadata.namespace)) }),
    starting: () => delay(500),
    onReady: ({ metadata }) => readyAt.set(metadata.namespace, performance.now()),
  },
  forever,
);
void (async () => {
  for await (const { type, object } of admin.watch('/apis/kubetide.dev/v1/wakes', forever))
    if (type === 'ADDED') placedAt.set(object.metadata.namespace, performance.now());
})();
await Promise.all([cluster.starting, ...WAKERS.map(cluster.startWaker)]);

const names = Array.from({ length: TIMED + HAND_BACKS }, (_, index) => `env-${index}`);
const environments = await pLimit(8).map(names, async (namespace) => {
  seen.set(namespace, []);
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels: { env: 'dev' } } });
  await admin.create(onNode(deployment({ namespace, name: 'web', replicas: 1 })));
  const host = await cluster.expose(namespace, 'web', [{ name: 'http', port: 80, targetPort: 8080 }]);
  return {
    namespace,
    inside: { host, port: 80 },
    outside: { port: INGRESS_PORT, headers: { host: `web.${namespace}` } },
  };
});
await cluster.putToSleep('nights', [{ namespaceSelector: 'env=dev' }], { wakeOnConnect: { for: '30m' } });
await cluster.untilDiverted(undefined, names.length, WAKERS);
await waitUntil('the pods were gone', async () => (await admin.list('/api/v1/pods')).length === 0);
await delay(3000);

const [placing, answering]: number[][] = [[], []];
for (const { namespace, inside } of environments.slice(0, TIMED)) {
  const started = performance.now();
  const { status } = await ask(inside);
  if (status !== 200) throw new Error(`${namespace} answered ${status}`);
  answering.push(performance.now() - readyAt.get(namespace)!);
  placing.push(placedAt.get(namespace)! - started);
}
const slowest = (measure: string, times: number[]) =>
  report(
    seconds(measure, Math.max(...times), 0.5, `the slowest of ${times.length}; median ${median(times).toFixed(0)} ms`),
  );
slowest('waker: from the connection to the Wake', placing);
slowest('waker: from a Ready pod to the first answer', answering);

const tallies = await pLimit(4).map(environments.slice(TIMED), async ({ namespace, inside, outside }) => {
  const stopAsking = keepAsking([inside, outside], 1);
  await cluster.untilDiverted(namespace, 0);
  // kube-proxy follows within a second.
  await delay(1500);
  const { sent, failures } = await stopAsking();
  const delivered = seen.get(namespace)!;
  for (const failure of failures) console.error(namespace, failure);
  return { sent, wrong: failures.length + delivered.length - new Set(delivered).size };
});
report({
  measure: `waker: requests lost or doubled in ${HAND_BACKS} hand-backs`,
  detail: `of ${tallies.reduce((sum, { sent }) => sum + sent, 0)} POSTs, through the cluster IP and Traefik`,
  value: tallies.reduce((sum, { wrong }) => sum + wrong, 0),
  limit: 0,
});
process.exit(0);
