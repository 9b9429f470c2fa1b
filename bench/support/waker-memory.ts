// Runs in a network namespace of its own. No controller runs, so no pod ever comes, and the callers stay held.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { deployment } from '../../test/support/manifests.ts';
import { dial } from '../../test/support/waker/callers.ts';
import { startWakerCluster } from '../../test/support/waker/cluster.ts';
import { type Figure, memoryOf } from '../harness.ts';

const [NAMESPACES, SERVICES, CALLERS] = [100, 2000, 5000];
const ADDRESS = '192.0.2.1';
const REQUEST = `POST / HTTP/1.1\r\nHost: web\r\nCookie: ${'c'.repeat(1000)}\r\nContent-Length: 1000\r\n\r\n${'x'.repeat(1000)}`;

const cluster = await startWakerCluster({ bare: true });
const { admin } = cluster;
const [waker] = await Promise.all([cluster.startWaker(ADDRESS), cluster.starting]);
const idle = memoryOf(waker.child.pid!);
const times = <T>(count: number, work: (index: number) => Promise<T>) =>
  pLimit(16).map(Array.from({ length: count }), (_, index) => work(index));

await times(NAMESPACES, (index) =>
  admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: `env-${index}`, labels: { env: 'dev' } } }),
);
await times(SERVICES, async (index) => {
  const [namespace, name] = [`env-${index % NAMESPACES}`, `app-${index}`];
  await admin.create(deployment({ namespace, name, replicas: 1 }));
  await cluster.expose(namespace, name, [{ name: 'http', port: 80 }]);
});
await cluster.putToSleep('nights', [{ namespaceSelector: 'env=dev' }], { wakeOnConnect: { for: '30m' } });
const isAsleep = async (namespace: string) =>
  (await admin.list({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace } })).every(
    ({ spec }) => spec.replicas === 0,
  );
await waitUntil('every Service was diverted', async () => (await waker.metric('slices')) === SERVICES);
for (let index = 0; index < NAMESPACES; index++) await waitUntil('it slept', () => isAsleep(`env-${index}`));
await delay(5000);

const ports = (await cluster.slices('env-0')).map((slice) => slice.ports[0].port);
await times(CALLERS, async (index) => (await dial(ports[index % ports.length], ADDRESS)).write(REQUEST));
await delay(10_000);
const held = await waker.metric('held_connections');
if (held !== CALLERS) throw new Error(`${held} connections are held:\n${waker.log().slice(-3000)}`);
const figure: Figure = {
  measure: `waker: peak memory, ${SERVICES} Services and ${CALLERS} held connections`,
  detail: `${idle.toFixed(0)} MB with none; each caller has sent 2 KB`,
  value: memoryOf(waker.child.pid!, 'peak'),
  unit: ' MB',
  limit: 250,
};
console.log(JSON.stringify(figure));
process.exit(0);
