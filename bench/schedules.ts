// 1,000 schedules with 1,000 HPAs: what the controller and the metrics server cost at rest, and what a metric read costs.
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { writePrivate } from '../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../src/sandbox/kubernetes/kubeconfig.ts';
import { freePort } from '../src/sandbox/process/ports.ts';
import { waitUntil } from '../src/sandbox/process/wait.ts';
import type { Sandbox } from '../src/sandbox/sandbox.ts';
import { deployment } from '../test/support/manifests.ts';
import { type Proxy, startProxy } from '../test/support/proxy.ts';
import { entry, hpaFor, schedule, SCHEDULE_CRDS, startServe } from '../test/support/schedules.ts';
import { type Benchmark, median, medians, memoryOf, ratio, timed, withRig } from './harness.ts';
import { isSearch } from './support/requests.ts';

const COUNT = 1000;
const READS = 200;
/** Spans the watches' renewals, and the API server's checks of an aggregated server. */
const REST = 65_000;
/** After new CRDs, discovery is read again until its answer has stayed the same for 15 seconds. */
const SETTLING = 25_000;

const names = Array.from({ length: COUNT }, (_, index) => `s${index}`);

const benchmark: Benchmark = async (report) => {
  let proxy!: Proxy;
  let kubeconfig!: string;
  const throughProxy = async ({ cluster }: Sandbox) => {
    proxy = await startProxy(cluster);
    kubeconfig = writePrivate(
      dirname(cluster.kubeconfig),
      'proxied',
      kubeconfigFor({ ...cluster, server: proxy.server }),
    );
    return { KUBECONFIG: kubeconfig };
  };

  // With no HPA controller, nothing but the benchmark reads metrics or changes an HPA.
  await withRig({ controllers: false, settings: throughProxy }, async ({ cluster: { admin }, client, worker }) => {
    for (const crd of SCHEDULE_CRDS) await admin.apply(crd);
    await waitUntil('schedules were served', () => admin.list('/apis/zalando.org/v1/scalingschedules'));
    const period = { days: ['Mon', 'Thu'], startTime: '22:00', endTime: '02:00', timezone: 'Europe/Berlin' };
    await Promise.all(
      names.map(async (name) => {
        const source = await admin.create(
          schedule('default', name, [entry(100), { type: 'Repeating', value: 50, period }]),
        );
        const hpa = await admin.create(hpaFor(deployment({ namespace: 'default', name }), source));
        await admin.patch(hpa, { status: { currentReplicas: 10, desiredReplicas: 10 } }, { subresource: 'status' });
      }),
    );

    const serve = await startServe(kubeconfig, ['--port', `${await freePort()}`, '--external-name', 'localhost']);
    try {
      const metric = (name: string) =>
        `/apis/custom.metrics.k8s.io/v1beta2/namespaces/default/scalingschedules.zalando.org/${name}/${name}`;
      const object = (name: string) => `/apis/zalando.org/v1/namespaces/default/scalingschedules/${name}`;
      await client.schedules.start();
      await waitUntil('every status was written', async () => (await client.schedules.status()).changes.length > 0);
      await waitUntil('a metric was served', () => admin.request('GET', metric('s0')));

      const historyLength = async () =>
        (await client.workflows.temporal.workflow.getHandle('schedules/sandbox').describe()).historyLength;
      await delay(SETTLING);
      const history = await historyLength();
      proxy.requests.length = 0;
      await delay(REST);
      const searches = proxy.requests.filter(isSearch).map(({ url }) => url);
      const others = proxy.requests.filter((one) => !one.isWatch && !isSearch(one)).map(({ url }) => url);
      const atRest = `in ${REST / 1000} s with ${COUNT} schedules and HPAs`;
      const renewals = `beside ${proxy.requests.filter(({ isWatch }) => isWatch).length} watch renewals`;
      const detail = [atRest, renewals, ...new Set(others)].join(', ');
      report({ measure: 'schedules at rest: API requests', detail, value: others.length, limit: 0 });
      report({
        measure: "schedules at rest: the sweeper's searches, for each kind",
        detail: `${searches.length} ${atRest}`,
        value: searches.length / Math.max(1, new Set(searches).size),
        limit: Math.ceil(REST / 60_000),
      });
      const events = (await historyLength()) - history;
      report({ measure: 'schedules at rest: history events', detail: atRest, value: events, limit: 0 });

      let reads = 0;
      const typicalRead = (pathOf: (name: string) => string) => async () => {
        const times: number[] = [];
        while (times.length < READS)
          times.push(await timed(() => admin.request('GET', pathOf(names[reads++ % COUNT]!))));
        return median(times);
      };
      const times = await medians(7, { metric: typicalRead(metric), object: typicalRead(object) });
      report(ratio('a metric read, against a GET of its schedule', times.metric, times.object, 2));

      for (const [name, { pid }] of Object.entries({ worker, 'metrics server': serve })) {
        report({
          measure: `schedules: memory of the ${name}`,
          detail: `${COUNT} schedules`,
          value: memoryOf(pid),
          unit: ' MB',
        });
      }
    } finally {
      await serve.stop();
    }
  }).finally(() => proxy?.close());
};

export default benchmark;
