// From the client's call to the changed HPA, against a bare workflow that sends one patch; and the same in ten contexts.
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { kubeconfigFor } from '../src/sandbox/kubernetes/kubeconfig.ts';
import type { Sandbox } from '../src/sandbox/sandbox.ts';
import { deployment, hpa } from '../test/support/manifests.ts';
import { type Proxy, startProxy } from '../test/support/proxy.ts';
import { type Benchmark, medians, ratio, timed, withRig } from './harness.ts';
import { BARE } from './support/fleet.ts';

const CONTEXTS = Array.from({ length: 10 }, (_, index) => `c${index}`);
const proxies: Proxy[] = [];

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

/** Sends one context's recorded requests again, one after the other. Like kubetide, it does not wait for the Event. */
async function repeat({ server }: Proxy, token: string, requests: Proxy['requests'], minReplicas: number) {
  const involvedObject = { kind: 'HorizontalPodAutoscaler', namespace: 'shop', name: 'web' };
  const bodies: Record<string, object> = {
    PATCH: [{ op: 'add', path: '/spec/minReplicas', value: minReplicas }],
    POST: { metadata: { generateName: 'raw-' }, involvedObject, reason: 'Resized', message: `min ${minReplicas}` },
  };
  for (const { method, url } of requests) {
    const type = method === 'PATCH' ? 'application/json-patch+json' : 'application/json';
    const headers = { Authorization: `Bearer ${token}`, 'Content-Type': type };
    const answered = new Promise<http.IncomingMessage>((resolve, reject) =>
      http
        .request(server + url, { method, headers }, resolve)
        .on('error', reject)
        .end(JSON.stringify(bodies[method])),
    ).then(async (response) => {
      const body = await text(response);
      if (response.statusCode! >= 300) throw new Error(`${method} ${url}: ${body}`);
    });
    if (method !== 'POST') await answered;
  }
}

const benchmark: Benchmark = (report) =>
  withRig({ ...BARE, settings }, async ({ cluster: { admin, token }, client, temporal }) => {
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
    const recorded: Array<Proxy['requests']> = [];
    const repeatRequests = (context: number, to: number) => repeat(proxies[context]!, token, recorded[context]!, to);
    const activities = { patch, repeatRequests };
    const bareWorker = await Worker.create({ connection, taskQueue: 'bare', workflowsPath, activities });
    const running = bareWorker.run();
    const execute = (type: string, ...args: number[]) =>
      client.workflows.temporal.workflow.execute(type, { taskQueue: 'bare', workflowId: `bare-${min}`, args });
    const request = { namespace: 'shop', name: 'web', cluster: 'sandbox' };
    const single = await medians(40, {
      bare: () => untilSeen((to) => execute('bare', to)),
      kubetide: () => untilSeen((to) => client.changes.resizeHpa({ ...request, min: to })),
    });
    const alone = ratio('resizeHpa, call to changed HPA, against a bare workflow', single.kubetide, single.bare, 1.5);
    report({ ...alone, noise: 0.1 });

    const rested = (work: () => Promise<unknown>) => () => delay(300).then(() => timed(work));
    const fanOut = (glob: string) =>
      client.changes.resizeHpa({ namespace, selector: 'spread', clusters: [glob], min: ++min });
    // The second needs no discovery, and its requests are those that the baseline repeats.
    await rested(() => fanOut('c?'))();
    await delay(1000);
    for (const proxy of proxies) proxy.requests.length = 0;
    await fanOut('c?').then(() => delay(1000));
    recorded.push(...proxies.map(({ requests }) => requests.filter(({ isWatch }) => !isWatch)));
    const { one, ten, raw } = await medians(15, {
      one: rested(() => fanOut('c0')),
      ten: rested(() => fanOut('c?')),
      raw: rested(() => execute('bareFanOut', CONTEXTS.length, ++min)),
    });
    const measure = `resizeHpa in ten contexts, against a bare workflow with the same ${recorded.flat().length} requests`;
    report(ratio(measure, ten, raw, 2));
    report(ratio('for comparison: against one context', ten, one));
    bareWorker.shutdown();
    await running;
    stop.abort();
    await connection.close();
    for (const proxy of proxies) proxy.close();
  });

export default benchmark;
