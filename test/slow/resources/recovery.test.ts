// What becomes of resources when workers, Temporal, the API server's answers or the admission policy go missing.
// The tests run in order, each with workers of its own.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { SILENT } from '../../../src/domain/log.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { Clusters } from '../../../src/kube/client/clusters.ts';
import { checkResources } from '../../../src/kube/resources/checks.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { NOT_YET, open, readersOf } from '../../support/holds.ts';
import { newInstall } from '../../support/install.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { startProxy } from '../../support/proxy.ts';
import { namespacedPolicy, resize, scalingPolicy, startResourceCluster, wake } from '../../support/resources.ts';
import { newFolder } from '../../support/sandbox.ts';
import { startWorker, type Env } from '../../support/worker.ts';

const cluster = await startResourceCluster({ kubelet: false });
afterAll(() => cluster.plane.stop());
const { admin, kubectl, newTeam, newUser, replicas, scale, status, condition, phase, stalled } = cluster;
await kubectl('apply', '--server-side', '-f', 'deploy/resources/roles.yaml');
const { access } = await cluster.newWorker();

const NIGHT = open('night', { atMost: 0 });
const floor = (atLeast: number) => [open('rush', { atLeast })];
const kubeconfig = (...contexts) => writePrivate(newFolder(), 'kubeconfig', kubeconfigFor(...contexts));
const withinAMinute = { timeout: 60_000, interval: 250 };

/** A worker and a client. Without `env`, Temporal is empty. */
async function start(settings: Env = {}, env?: Env) {
  env = {
    ...(env ?? (await newInstall({ KUBECONFIG: kubeconfig(access), KUBETIDE_INSTALL_ID: 'test' }))),
    ...settings,
  };
  const [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env })]);
  onTestFinished(async () => {
    await Promise.all([worker.kill(), client.close()]);
  });
  return { env, worker, client, handle: (id: string) => client.workflows.temporal.workflow.getHandle(id) };
}

const deleteAllAfterwards = () =>
  onTestFinished(async () => {
    await kubectl('delete', 'spol,nspol,resizes,wakes', '--all', '-A', '--wait=false');
  });

test('a running worker follows the definitions once they exist, and trusts names only under the admission policy', async () => {
  const { client } = await start({ KUBETIDE_APPROVAL_NAMESPACES: 'team-*' });
  await cluster.install('definitions.yaml');
  deleteAllAfterwards();
  const { namespace, web, alice } = await newTeam();
  const signed = { for: '1h', requestedBy: 'the-cto' };
  const [small, large] = [
    resize(namespace, 'small', { ...signed, replicas: 3 }),
    resize(namespace, 'large', { ...signed, replicas: 9, approvedBy: 'the-ceo' }),
  ];
  await Promise.all([alice.api.create(small), alice.api.create(large)]);
  await expect.poll(phase(small)).toBe('Holding');
  await expect
    .poll(condition(large, 'Ready'))
    .toMatchObject({ message: expect.stringContaining('no approval counts') });

  const clusters = new Clusters(settingsSchema.parse({}), SILENT, { KUBECONFIG: kubeconfig(access) });
  onTestFinished(() => clusters.close());
  const names = async () => (await checkResources(clusters.get('home'), {})).at(-1)!.message;
  expect(await names()).toBe(
    'names are unverified and no approval counts: the admission policy "kubetide" or its binding is missing',
  );

  await cluster.install('admission-policy.yaml');
  expect(await names()).toContain(
    `older than the admission policy: Resize ${namespace}/large, Resize ${namespace}/small`,
  );
  const bob = await newUser('bob', namespace, ['kubetide-approve']);
  await bob.api.patch(large, { spec: { approvedBy: bob.name } });
  const later = wake(namespace, 'later', { for: '1h', requestedBy: alice.name });
  await alice.api.create(later);
  await expect.poll(status(later)).toMatchObject({ verified: true });
  await expect.poll(phase(large)).toBe('AwaitingApproval');
  expect([await replicas(web)(), (await status(small)()).verified]).toEqual([3, false]);
  await expect
    .poll(async () => (await client.history({ namespace })).map(({ by, verified }) => [by, verified]))
    .toEqual([['the-cto', undefined]]);

  const binding = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/kubetide';
  await admin.patch(binding, { spec: { validationActions: ['Warn'] } });
  await expect.poll(status(later)).toMatchObject({ verified: false });
  expect(await names()).toContain('only warns');
  const forged = wake(namespace, 'forged', signed);
  await expect.poll(() => alice.api.create(forged).then(Boolean, () => false)).toBe(true);
  await admin.patch(binding, { spec: { validationActions: ['Deny'] } });
  expect(await names()).toContain(`Wake ${namespace}/forged`);
  await delay(2000);
});

test('catches up with what happened while no worker ran, and starts again without a dip from an empty Temporal', async () => {
  deleteAllAfterwards();
  const [edited, deleted, created, resized, lost] = await Promise.all([1, 2, 3, 4, 5].map(() => newTeam()));
  const policyOf = ({ namespace }, atLeast: number, spec = {}) =>
    namespacedPolicy(namespace, 'rush', floor(atLeast), spec);
  const [holding, done] = [
    resize(resized.namespace, 'holding', { replicas: 6, for: '1h' }),
    resize(created.namespace, 'done', { replicas: 3, permanent: true }),
  ];
  const first = await start();
  const all = [policyOf(edited, 4), policyOf(deleted, 4), policyOf(lost, 4), holding, done];
  for (const manifest of all) await admin.apply(manifest);
  for (const manifest of all) await expect.poll(phase(manifest)).toMatch(/Applied|Holding/);

  await first.worker.stop();
  await scale(created.web, 1);
  await Promise.all([
    admin.apply(policyOf(edited, 5)),
    admin.delete(policyOf(deleted, 4)),
    admin.apply(policyOf(created, 2)),
  ]);
  const second = await start({}, first.env);
  const sizes = () => Promise.all([edited, deleted, created, resized].map(({ web }) => replicas(web)()));
  await expect.poll(sizes, withinAMinute).toEqual([5, 2, 2, 6]);
  await admin.apply(policyOf(edited, 7, { timeZone: 'Nowhere' }));
  await expect.poll(phase(policyOf(edited, 7))).toBe('InvalidInput');

  const seen = new Set<string>();
  const watching = new AbortController();
  onTestFinished(() => watching.abort());
  const watch = async () => {
    for await (const { object } of admin.watch('/apis/apps/v1/deployments', watching.signal))
      if ([edited, created, resized].some(({ namespace }) => namespace === object.metadata.namespace))
        seen.add(`${object.metadata.namespace} ${object.spec.replicas}`);
  };
  watch().catch(() => undefined);
  await expect.poll(() => seen.size).toBe(3);
  const ids = await Promise.all(
    [policyOf(edited, 0), policyOf(created, 0), holding].map(async (one) => (await status(one)()).workflowId),
  );
  const areRunning = (client: Kubetide) => () => Promise.all(ids.map((id) => client.workflows.isRunning(id)));
  for (const id of ids) await second.handle(id).terminate();
  await expect.poll(areRunning(second.client), withinAMinute).toEqual([true, true, true]);

  await second.worker.kill();
  const { labels, annotations } = (await admin.get(lost.web)).metadata;
  await admin.delete(policyOf(lost, 4));
  const third = await start();
  await expect.poll(areRunning(third.client), withinAMinute).toEqual([true, true, true]);
  await expect
    .poll(() => third.client.policies.status(ids[0].slice('policy/'.length)))
    .toMatchObject({ settled: true, open: [{ ask: { atLeast: 5 } }] });
  await expect.poll(() => third.client.changes.status(ids[2])).toMatchObject({ state: 'holding' });
  // Neither a resource nor a workflow is left to speak for this hold.
  await expect.poll(replicas(lost.web), withinAMinute).toBe(2);
  expect(await third.client.changes.list()).not.toContain((await status(done)()).workflowId);
  expect([...seen].toSorted()).toEqual(
    [`${edited.namespace} 5`, `${created.namespace} 2`, `${resized.namespace} 6`].toSorted(),
  );

  // A write that was on its way brings the hold back, after the worker has dealt with the deletion.
  await expect.poll(cluster.traces(lost.web)).toEqual([]);
  await admin.patch(lost.web, { metadata: { labels, annotations }, spec: { replicas: 4 } });

  // It is ended before the worker has noticed that its workflow is gone.
  await third.handle(ids[2]).terminate();
  await admin.patch(holding, { metadata: { annotations: { 'kubetide.dev/paused': 'over' } } });
  await expect.poll(phase(holding)).toBe('Reverted');
  await expect.poll(replicas(resized.web), withinAMinute).toBe(2);
  await expect.poll(replicas(lost.web), withinAMinute).toBe(2);
});

test('removes nothing while a list fails, is fair under a flood, and writes nothing at rest', async () => {
  deleteAllAfterwards();
  const proxy = await startProxy(access);
  onTestFinished(() => proxy.close());
  const [quiet, noisy] = await Promise.all([newTeam(), newTeam()]);
  const first = await start({ KUBECONFIG: kubeconfig({ ...access, server: proxy.server }) });
  const flood = Array.from({ length: 120 }, (_, index) => namespacedPolicy(noisy.namespace, `p${index}`, [NOT_YET]));
  await pLimit(16).map(flood, (manifest) => noisy.alice.api.create(manifest));
  const night = namespacedPolicy(quiet.namespace, 'night', [NIGHT]);
  await quiet.alice.api.create(night);
  await expect.poll(phase(night)).toBe('Applied');
  const reasons = async () => (await admin.list(flood[0])).map(({ status }) => status.conditions?.[0].reason);
  const count = (reason: string) => async () => (await reasons()).filter((one) => one === reason).length;
  await expect.poll(count('Applied'), withinAMinute).toBe(20);
  await expect.poll(count('LimitExceeded')).toBe(100);
  await expect.poll(condition(night, 'PodsReady')).toMatchObject({ status: 'True' });
  const refused = (await admin.list(flood[0])).find(({ status }) => status.accepted === undefined);
  expect(await stalled(refused)()).toBe('LimitExceeded: a namespace may have 20 policies, and this one is full');

  const running = await first.client.workflows.running('scalingPolicy');
  await first.worker.stop();
  const statuses = [403, 404, 500];
  proxy.fault = ({ url }) => (url.includes('/apis/kubetide.dev/') ? statuses[proxy.requests.length % 3] : undefined);
  proxy.requests.length = 0;
  const { client } = await start({}, first.env);
  await expect
    .poll(() => proxy.requests.filter(({ url }) => url.includes('/namespacedscalingpolicies?')).length)
    .toBeGreaterThan(6);
  expect([await replicas(quiet.web)(), await client.workflows.running('scalingPolicy')]).toEqual([0, running]);

  proxy.fault = undefined;
  await expect
    .poll(
      () => proxy.requests.some(({ url, isWatch }) => isWatch && url.includes('/namespacedscalingpolicies?')),
      withinAMinute,
    )
    .toBe(true);
  await delay(5000);
  expect(proxy.requests.filter(({ method, url }) => method !== 'GET' && !url.includes('/events'))).toEqual([]);
});

test('only the hub reaches other clusters, and under --only-resources nothing else starts, widens or stops a change', async () => {
  deleteAllAfterwards();
  const edge = await startControlPlane({ name: 'edge', controllers: false, kubelet: false });
  onTestFinished(() => edge.stop());
  const [{ namespace, web }, earlier] = await Promise.all([newTeam(), newTeam()]);
  await edge.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await Promise.all([edge.admin.create(web), admin.create(hpa({ namespace, name: 'other', min: 1, max: 2 }))]);

  const before = await start({
    KUBECONFIG: kubeconfig(access, edge, { ...access, name: 'again' }),
    KUBETIDE_HUB: 'home',
  });
  const typed = (windows: object[]) => scalingPolicy('typed', [{ namespace: earlier.namespace }], windows) as never;
  await before.client.policies.apply(typed(floor(3)));
  await expect.poll(replicas(earlier.web)).toBe(3);
  await before.worker.stop();
  const { client, handle } = await start({ KUBETIDE_ONLY_RESOURCES: 'true' }, before.env);

  const fleet = scalingPolicy('fleet', [{ namespace, clusters: ['home', 'edge'] }], floor(4));
  await admin.create(fleet);
  await expect.poll(status(fleet)).toMatchObject({ targets: 2, workflowId: 'policy/fleet@home' });
  await expect.poll(phase(fleet)).toBe('Applied');
  expect([await replicas(web)(), await readersOf(edge.admin).replicas(web)()]).toEqual([4, 4]);

  const refused = { type: 'Forbidden', message: expect.stringContaining('(--only-resources)') };
  await expect(client.policies.apply(typed(floor(5)))).rejects.toMatchObject(refused);
  await expect(
    client.changes.scaleTarget({ namespace, kind: 'deploy', name: 'web', replicas: 9 }),
  ).rejects.toMatchObject(refused);
  await expect(client.changes.wake({ namespace, for: '1h' })).rejects.toMatchObject(refused);
  await expect(client.hpas.delete({ namespace, name: 'other' })).rejects.toMatchObject(refused);
  // The policy from before keeps what it holds, takes nothing more, and can be deleted.
  const late = deployment({ namespace: earlier.namespace, name: 'late', replicas: 1 });
  await admin.create(late);
  await expect
    .poll(async () => (await client.policies.status('typed')).attention)
    .toMatchObject([{ name: 'late', error: refused }]);
  expect([await replicas(earlier.web)(), await replicas(late)()]).toEqual([3, 1]);
  await client.policies.delete('typed');
  expect(await replicas(earlier.web)()).toBe(2);

  const request = resize(earlier.namespace, 'more', { replicas: 4, for: '1h' });
  const own = namespacedPolicy(namespace, 'own', floor(6));
  await Promise.all([admin.create(request), admin.create(own)]);
  await expect.poll(phase(request)).toBe('Holding');
  await expect.poll(phase(own)).toBe('Applied');
  await client.policies.pause('fleet@home');
  await handle((await status(own)()).workflowId).executeUpdate('remove', { args: [{}] });
  await client.changes.revert((await status(request)()).workflowId);
  await expect.poll(() => client.policies.status('fleet@home'), withinAMinute).toMatchObject({ state: 'running' });
  await expect.poll(replicas(web), withinAMinute).toBe(6);
  await expect.poll(replicas(earlier.web), withinAMinute).toBe(4);
  await expect.poll(async () => (await client.policies.list()).length, withinAMinute).toBe(2);
});
