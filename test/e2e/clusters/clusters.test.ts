// Two real API servers, and workers that each have credentials for some of them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { recordHistory } from '../../support/histories.ts';
import { NOT_YET, open, policy, readersOf } from '../../support/holds.ts';
import { newInstall, useInstall } from '../../support/install.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { admin, newFolder, newNamespace, sandbox } from '../../support/sandbox.ts';
import { runCli, startWorker } from '../../support/worker.ts';

const second = await startControlPlane({ name: 'dev-us', controllers: false, kubelet: false });
afterAll(() => second.stop());
const first = { ...sandbox.cluster, name: 'dev-eu' };
const [eu, us] = [readersOf(admin), readersOf(second.admin)];

function kubeconfig(...clusters) {
  const path = join(newFolder(), 'kubeconfig');
  writeFileSync(path, kubeconfigFor(...clusters));
  return path;
}

const install = useInstall({ KUBECONFIG: kubeconfig(first, second) });

async function inBoth(build) {
  const namespace = await newNamespace();
  await second.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const object = build(namespace);
  await Promise.all([admin.create(object), second.admin.create(object)]);
  return { namespace, object };
}

test('with one cluster stopped midway, the live one reverts on time and the other when it returns', async () => {
  const { namespace, object } = await inBoth((namespace) => hpa({ namespace, name: namespace, min: 2, max: 10 }));
  const { changes, hpas } = install.client;
  const request = { clusters: ['dev-*'], namespace, name: namespace, min: 6 };
  const { holdId, counts } = await changes.resizeHpa({ ...request, for: '8s' });
  expect([counts.changed, await eu.bounds(object)(), await us.bounds(object)()]).toEqual([2, [6, 10], [6, 10]]);

  await second.apiServer.stop();
  await expect.poll(eu.bounds(object)).toEqual([2, 10]);
  expect(await changes.status(holdId)).toMatchObject({ state: 'ending' });

  const search = await hpas.find({ query: namespace });
  expect(search).toMatchObject({
    results: [{ context: 'dev-eu' }],
    partialFailures: [{ cluster: 'dev-us', type: 'Unavailable' }],
  });
  const partly = await install.cli(
    'hpa',
    'resize',
    namespace,
    '-n',
    namespace,
    '--context',
    'dev-*',
    '--max',
    '12',
    '--permanent',
  );
  expect([partly.code, await eu.bounds(object)()]).toEqual([3, [2, 12]]);
  expect(partly.stdout).toContain('cluster dev-us is unreachable');
  await expect(changes.resizeHpa({ ...request, clusters: ['dev-us'] })).rejects.toMatchObject({ type: 'Unavailable' });

  await second.apiServer.start();
  expect(await changes.ended(holdId)).toMatchObject({ ended: { how: 'expired' } });
  expect([await us.bounds(object)(), await us.traces(object)()]).toEqual([[2, 10], []]);
  await recordHistory(install.client, 'resize-dead-cluster', holdId);
});

async function startOwn(settings) {
  const env = await newInstall(settings);
  const [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env })]);
  onTestFinished(() => Promise.all([worker.kill(), client.close()]));
  return { env, client, worker };
}

test('a policy takes in a context that is added to the kubeconfig, and releases a cluster that an edit drops', async () => {
  const { namespace, object } = await inBoth((namespace) => deployment({ namespace, name: 'web', replicas: 1 }));
  const path = kubeconfig(first);
  const { client, env } = await startOwn({ KUBECONFIG: path });
  const night = [open('night', { atMost: 0 })];
  await client.policies.apply(policy('all', [{ clusters: ['dev-*'], namespace }], night));
  await expect.poll(eu.replicas(object)).toBe(0);
  writeFileSync(path, kubeconfigFor(first, second));
  await expect.poll(us.replicas(object)).toBe(0);
  await client.policies.apply(policy('all', [{ cluster: 'dev-us', namespace }], night));
  await expect.poll(eu.traces(object)).toEqual([]);
  expect([await eu.replicas(object)(), await us.replicas(object)()]).toEqual([1, 0]);
  await recordHistory(client, 'policy-clusters', 'policy/all');

  // Targets that name no cluster stay where the policy began, whatever becomes the current context.
  await client.policies.delete('all');
  await client.policies.apply(policy('here', [{ namespace }], [NOT_YET]));
  writeFileSync(path, kubeconfigFor(second, first));
  await expect.poll(() => client.workflows.contextOf({})).toBe('dev-us');
  await client.policies.apply(policy('here', [{ namespace }], night));
  await expect.poll(eu.replicas(object)).toBe(0);
  expect(await us.replicas(object)()).toBe(1);

  const file = join(newFolder(), 'here.json');
  writeFileSync(file, JSON.stringify(policy('here', [{ namespace }], night)));
  const json = async (...args) => JSON.parse((await runCli(env, [...args, '-o', 'json'])).stdout);
  const [status, plan, explained] = await Promise.all([
    json('status', 'here'),
    json('plan', '-f', file),
    client.explain({ clusters: ['dev-*'], namespace, kind: 'deploy', name: 'web' }),
  ]);
  expect(status).toMatchObject({ defaultCluster: 'dev-eu', targets: [{ cluster: 'dev-eu' }] });
  expect(plan).toMatchObject({ policies: [{ targets: [{ cluster: 'dev-eu' }] }] });
  expect(explained).toMatchObject([
    { cluster: 'dev-eu', policies: ['here'] },
    { cluster: 'dev-us', policies: [] },
  ]);
});

test("a cluster's credentials need not leave its own worker", async () => {
  const { namespace, object } = await inBoth((namespace) => deployment({ namespace, name: 'web', replicas: 1 }));
  const { env, client } = await startOwn({ KUBECONFIG: kubeconfig(first), KUBETIDE_REMOTE_CLUSTERS: 'dev-us' });
  const edge = await startWorker({
    ...env,
    KUBECONFIG: second.kubeconfig,
    KUBETIDE_REMOTE_CLUSTERS: '',
    KUBETIDE_SERVE_CLUSTER: 'dev-us',
  });
  onTestFinished(() => edge.kill());
  const { counts } = await client.changes.scaleTarget({
    clusters: ['*'],
    namespace,
    kind: 'deploy',
    name: 'web',
    replicas: 2,
    for: '1h',
  });
  expect([counts.changed, await eu.replicas(object)(), await us.replicas(object)()]).toEqual([2, 2, 2]);
});

test('the history has every change of a fleet whose names are too long for one report', async () => {
  const namespace = await newNamespace({}, second.admin);
  const names = Array.from({ length: 600 }, (_, index) => `app-${index}-`.padEnd(250, 'x'));
  const selector = { matchLabels: { app: 'long' } };
  const template = {
    metadata: { labels: selector.matchLabels },
    spec: { containers: [{ name: 'app', image: 'app' }] },
  };
  await pLimit(16).map(names, (name) =>
    second.admin.create({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { namespace, name },
      spec: { selector, template },
    }),
  );
  const { client } = await startOwn({ KUBECONFIG: kubeconfig({ ...second, name: 'c'.repeat(200) }) });
  await client.policies.apply(policy('long', [{ namespace }], [open('night', { atMost: 0 })]));
  const held = async () => (await client.history({ namespace, limit: 0 })).filter(({ action }) => action === 'hold');
  await expect.poll(held, { interval: 1000, timeout: 60_000 }).toHaveLength(names.length);
  await second.admin.delete(`/apis/apps/v1/namespaces/${namespace}/deployments`);
});

test('three workers share a fleet, and one that is killed midway loses nothing', async () => {
  const namespace = await newNamespace({}, second.admin);
  const fleet = Array.from({ length: 300 }, (_, index) => deployment({ namespace, name: `app-${index}`, replicas: 2 }));
  await Promise.all(fleet.map((object) => second.admin.create(object)));
  const all = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  // Slow enough for the pass to be caught halfway.
  const { env, client, worker } = await startOwn({ KUBECONFIG: second.kubeconfig, KUBETIDE_REQUESTS_PER_SECOND: '20' });
  const others = () => Promise.all([0, 1].map(() => startWorker({ ...env, KUBETIDE_REQUESTS_PER_SECOND: '0' })));
  const count = (replicas) => async () =>
    (await second.admin.list(all)).filter(({ spec }) => spec.replicas === replicas).length;

  await client.policies.apply(policy('fleet', [{ namespace }], [open('night', { atMost: 0 })]));
  await expect.poll(count(0)).toBeGreaterThan(0);
  worker.signal('SIGSTOP');
  expect(await count(2)()).toBeGreaterThan(0);
  for (const other of await others()) onTestFinished(() => other.kill());
  await worker.kill();
  await expect.poll(count(0), { interval: 1000, timeout: 60_000 }).toBe(300);
  await client.policies.delete('fleet');
  expect(await count(2)()).toBe(300);
  expect(await second.admin.list(all, { labelSelector: 'kubetide.dev/held' })).toEqual([]);
});
