// 1,000 BCS autoscalers with 10,000 task groups: what a pass costs, and what the worker holds.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Monitor } from '../src/kube/autoscaler/monitor.ts';
import { Cadvisor } from '../src/adapters/bcs/cadvisor.ts';
import { sampleTaskGroups } from '../src/adapters/bcs/task-group-sampler.ts';
import { rulesOf } from '../src/domain/autoscaler/options.ts';
import { SILENT } from '../src/domain/log.ts';
import { settingsSchema } from '../src/domain/settings.ts';
import { Clusters } from '../src/kube/client/clusters.ts';
import { Prometheus } from '../src/adapters/prometheus/prometheus.ts';
import { writePrivate } from '../src/sandbox/certificates.ts';
import { Admin } from '../src/sandbox/kubernetes/admin.ts';
import { kubeconfigFor } from '../src/sandbox/kubernetes/kubeconfig.ts';
import { temporaryFolder } from '../src/sandbox/process/reaper.ts';
import { waitUntil } from '../src/sandbox/process/wait.ts';
import { autoscaler, BCS_CRDS, bcsApplication, bcsTaskGroup, wrapped } from '../test/support/autoscalers.ts';
import { CLUSTER_ID, startCadvisor, startDriver } from '../test/support/bcs.ts';
import { type Proxy, startProxy } from '../test/support/proxy.ts';
import { type Benchmark, medians, memoryOf, ratio, timed, withRig } from './harness.ts';
import { isSearch } from './support/requests.ts';

const SIZES = { large: 1000, small: 100 };
const TASK_GROUPS_EACH = 10;

async function populate(admin: Admin, namespace: keyof typeof SIZES) {
  for (const name of [namespace, `autoscaler-${namespace}`]) {
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  }
  const objects = Array.from({ length: SIZES[namespace] }, (_, index) => ({ namespace, name: `app-${index}` })).flatMap(
    (named) => [
      wrapped(autoscaler(named, { maxInstance: 20 })),
      bcsApplication(named, TASK_GROUPS_EACH),
      ...Array.from({ length: TASK_GROUPS_EACH }, (_, index) => bcsTaskGroup(named, index)),
    ],
  );
  await pLimit(32).map(objects, (object) => admin.create(object));
}

/** Passes over one namespace, made in this process by the code that the worker runs. */
async function withPasses<T>(
  { namespace, kubeconfig, cadvisorPort }: { namespace: string; kubeconfig: string; cadvisorPort: number },
  work: (pass: (withSamples: boolean) => Promise<number>) => Promise<T>,
) {
  const limits = settingsSchema.parse({ allowedNamespaces: [namespace] });
  const clusters = new Clusters(limits, SILENT, { KUBECONFIG: kubeconfig });
  const [cluster, cadvisor, { signal }] = [clusters.get('sandbox'), new Cadvisor(cadvisorPort), new AbortController()];
  const monitor = new Monitor(
    { prometheus: new Prometheus(limits), sampleTaskGroups: (...args) => sampleTaskGroups(cadvisor, ...args) },
    SILENT,
  );
  const measured = cluster.observe(signal, (observer) =>
    work((withSamples) =>
      timed(async () => {
        const rules = {
          ...rulesOf({ metricLifetime: '1h', saveInterval: '1h' }),
          interval: 0,
          sampleInterval: withSamples ? 0 : Infinity,
        };
        await monitor.pass({ cluster, observer, limits, bcsRefusal: () => undefined, call: { signal } }, rules);
        await monitor.settled();
      }),
    ),
  );
  return measured.finally(() => clusters.close());
}

const benchmark: Benchmark = async (report) => {
  let cpu = () => 45 + Math.random() * 10;
  const cadvisor = await startCadvisor(() => ({ cpu: cpu() }));
  const driver = await startDriver(() => 'accepted');
  const folder = temporaryFolder('bench');
  let proxy!: Proxy;
  let kubeconfig = '';

  const settings: Parameters<typeof withRig>[0]['settings'] = async ({ cluster }) => {
    proxy = await startProxy(cluster);
    kubeconfig = writePrivate(folder.path, 'kubeconfig', kubeconfigFor({ ...cluster, server: proxy.server }));
    const bcs = { KUBETIDE_BCS_DRIVER: driver.url, KUBETIDE_BCS_CLUSTER_ID: CLUSTER_ID };
    return { KUBECONFIG: kubeconfig, KUBETIDE_CADVISOR_PORT: String(cadvisor.port), ...bcs };
  };
  const reads = () => proxy.requests.filter((one) => one.method === 'GET' && !one.isWatch && !isSearch(one));
  const until = async (holds: () => unknown) => {
    while (!(await holds())) await delay(1000);
  };

  await withRig({ settings }, async ({ cluster, client, worker }) => {
    const admin = new Admin(cluster);
    for (const crd of BCS_CRDS) await admin.apply(crd);
    for (const { spec } of BCS_CRDS)
      await waitUntil('BCS was served', () => admin.list(`/apis/${spec.group}/v2/${spec.names.plural}`));
    await populate(admin, 'large');

    // Three times the default pace.
    await client.autoscalers.start({ interval: '3s', sampleInterval: '10s', saveInterval: '20s', scaleUpDelay: '1h' });
    const rounds = (count: number) => until(() => cadvisor.requests.count >= count * SIZES.large * TASK_GROUPS_EACH);
    await rounds(2);
    const before = reads().length;
    await rounds(6);
    const paths = reads()
      .slice(before)
      .map(({ url }) => url.replace(/\d+|\?.*/g, ''));
    report({
      measure: 'API reads in four rounds of 10,000 samples',
      detail: ['readings are saved meanwhile', ...new Set(paths)].join(', '),
      value: paths.length,
      limit: 0,
    });
    report({
      measure: 'Worker memory, steady',
      detail: 'peak so far',
      value: memoryOf(worker.pid, 'peak'),
      unit: ' MB',
      limit: 400,
    });

    cpu = () => 100;
    await until(() => driver.scales.length >= SIZES.large);
    await until(async () => (await client.autoscalers.status()).blocked.length === SIZES.large);
    await client.autoscalers.stop();
    const counted = (await client.autoscalers.list()).filter(({ status }) => status.ScaleNumber === 1).length;
    const wrong = driver.scales.length - counted;
    report({
      measure: 'Scales not made and counted exactly once',
      detail: 'all 1,000 at once',
      value: wrong,
      limit: 0,
    });
    report({
      measure: 'Worker memory, after 1,000 scales',
      detail: 'peak',
      value: memoryOf(worker.pid, 'peak'),
      unit: ' MB',
      limit: 400,
    });
    await worker.kill();

    cpu = () => 50;
    await populate(admin, 'small');
    const rig = { kubeconfig, cadvisorPort: cadvisor.port };
    await withPasses({ ...rig, namespace: 'large' }, (large) =>
      withPasses({ ...rig, namespace: 'small' }, async (small) => {
        const sampling = await medians(3, { large: () => large(true), small: () => small(true) });
        // Ten small passes take as long as a large one, so they meet as many collections and interruptions.
        const meanOfTen = async () => {
          let total = 0;
          for (let pass = 0; pass < 10; pass++) total += await small(false);
          return total / 10;
        };
        const deciding = await medians(41, { large: () => large(false), small: meanOfTen });
        report(ratio('A pass over 1,000 autoscalers, against 100', deciding.large, deciding.small, 12));
        report(ratio('The same with a round of samples', sampling.large, sampling.small, 12));
      }),
    );
    admin.close();
  }).finally(() => {
    for (const server of [cadvisor, driver, proxy]) server?.close();
    return folder.remove();
  });
};

export default benchmark;
