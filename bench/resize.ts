// From the client's call to the changed HPA, against a bare workflow that sends one patch; and ten contexts against one.
import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { kubeconfigFor } from '../src/sandbox/kubernetes/kubeconfig.ts';
import type { Sandbox } from '../src/sandbox/sandbox.ts';
import { deployment, hpa } from '../test/support/manifests.ts';
import { startProxy } from '../test/support/proxy.ts';
import { type Benchmark, medians, ratio, timed, withRig } from './harness.ts';
import { BARE } from './support/fleet.ts';

const CONTEXTS = Array.from({ length: 10 }, (_, index) => `c${index}`);
const proxies: Array<Awaited<ReturnType<typeof startProxy>>> = [];

/** Each context reaches the one API server through a proxy that gives it an HPA of its own, as if it were a cluster. */
async function settings({ cluster }: Sandbox) {
  const contexts = [cluster];
  for (const name of CONTEXTS) {
    const proxy = await startProxy(cluster);
    proxy.fault = (request) =>
      void (request.url = request.url!.replace('labelSelector=spread', `labelSelector=spread%3D${name}`));
    proxies.push(proxy);
    contexts.push({ ...cluster, name, server: proxy.server });
  }
  writeFileSync(`${cluster.kubeconfig}-ten`, kubeconfigFor(...contexts));
  return { KUBECONFIG: `${cluster.kubeconfig}-ten` };
}

const benchmark: Benchmark = (report) =>
  withRig({ ...BARE, settings }, async ({ cluster: { admin }, client, temporal }) => {
    const namespace = 'shop';
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    for (const name of ['web', ...CONTEXTS]) {
      await admin.create(deployment({ namespace, name, replicas: 1 }));
      await admin.create(hpa({ namespace, name, min: 1, max: 1000, labels: { spread: name } }));
    }
    const path = '/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers';
    const stop = new AbortController();
    let [min, onSeen] = [1, () => {}];
    const watch = async () => {
      for await (const { object } of admin.watch(path, stop.signal))
        if ((object as { spec: { minReplicas: number } }).spec.minReplicas === min) onSeen();
    };
    watch().catch(() => undefined);
    const untilSeen = async (start: (min: number) => Promise<unknown>) => {
      const seen = new Promise<void>((resolve) => (onSeen = resolve));
      const finished = start(++min);
      const time = await timed(() => seen);
      await finished.then(() => delay(200));
      return time;
    };

    Runtime.install({ logger: new DefaultLogger('ERROR') });
    const connection = await NativeConnection.connect({ address: temporal.address });
    const patch = (minReplicas: number) => admin.patch(`${path}/web`, { spec: { minReplicas } }).then(() => undefined);
    const workflowsPath = fileURLToPath(new URL('support/bare-workflow.ts', import.meta.url));
    const bareWorker = await Worker.create({ connection, taskQueue: 'bare', workflowsPath, activities: { patch } });
    const request = { namespace: 'shop', name: 'web' };
    const single = await bareWorker.runUntil(() =>
      medians(40, {
        bare: () =>
          untilSeen((to) =>
            client.workflows.temporal.workflow.execute('bare', {
              taskQueue: 'bare',
              workflowId: `bare-${to}`,
              args: [to],
            }),
          ),
        kubetide: () => untilSeen((to) => client.changes.resizeHpa({ ...request, cluster: 'sandbox', min: to })),
      }),
    );
    report(ratio('resizeHpa, call to changed HPA, against a bare workflow', single.kubetide, single.bare, 1.5));

    const fanOut = (glob: string) => () =>
      delay(300).then(() =>
        timed(() => client.changes.resizeHpa({ namespace, selector: 'spread', clusters: [glob], min: ++min })),
      );
    const { one, ten } = await medians(15, { one: fanOut('c0'), ten: fanOut('c?') });
    report(ratio('resizeHpa in ten contexts, against one', ten, one, 2));
    stop.abort();
    await connection.close();
    for (const proxy of proxies) proxy.close();
  });

export default benchmark;
