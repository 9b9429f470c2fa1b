// Wakes, order, CronJobs and moving in from kube-downscaler.
import { describe, test } from 'vitest';
import { recordHistory } from '../../support/histories.ts';
import { inSeconds, NOT_YET, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, statefulSet } from '../../support/manifests.ts';
import { admin, newNamespace } from '../../support/sandbox.ts';

const install = useInstall();
const { replicas, events } = readersOf(admin);
const NIGHT = open('night', { atMost: 0 });
const WAKE_UNTIL = 'kubetide.dev/wake-until';

const apply = (namespace, targets, windows, spec?) =>
  install.client.policies.apply(
    policy(
      namespace,
      targets.map((target) => ({ namespace, ...target })),
      windows,
      spec,
    ),
  );
const both =
  (...objects) =>
  () =>
    Promise.all(objects.map((object) => replicas(object)()));

async function twoTiers(dbReady?: string) {
  const namespace = await newNamespace();
  const db = statefulSet({
    namespace,
    name: 'db',
    replicas: 1,
    podAnnotations: dbReady ? { 'sandbox.kubetide.dev/ready': dbReady } : undefined,
  });
  const web = deployment({ namespace, name: 'web', replicas: 2 });
  for (const object of [db, web]) await admin.create(object);
  return { namespace, db, web };
}

describe.concurrent('wake', () => {
  test("lifts every policy's ceilings in a namespace, covers what appears, and ends by itself", async ({ expect }) => {
    const { namespace, db, web } = await twoTiers();
    await apply(namespace, [{}], [NIGHT]);
    await install.client.policies.apply(
      policy(`${namespace}-2`, [{ namespace }], [open('weekend', { atMost: '50%' })]),
    );
    await expect.poll(both(db, web)).toEqual([0, 0]);

    const { holdId, counts } = await install.client.changes.wake({ namespace, for: '30m', wait: '60s' });
    expect([counts.changed, (await admin.get(web)).status.readyReplicas]).toEqual([2, 2]);
    const late = deployment({ namespace, name: 'late', replicas: 2 });
    await admin.create(late);
    await expect
      .poll(async () => (await admin.get(late)).metadata.annotations?.['kubetide.dev/ledger'])
      .toMatch(/(?=.*"awake")(?=.*"night")/);
    expect(await replicas(late)()).toBe(2);

    await install.client.changes.extend(holdId, { until: inSeconds(5) });
    await expect.poll(both(db, web, late)).toEqual([0, 0, 0]);
    await install.client.changes.ended(holdId);
    await recordHistory(install.client, 'wake-expired', holdId);
  });

  test('of one workload leaves the rest asleep', async ({ expect }) => {
    const { namespace, db, web } = await twoTiers();
    await apply(namespace, [{}], [NIGHT]);
    await expect.poll(both(db, web)).toEqual([0, 0]);
    await install.client.changes.wake({ namespace, kind: 'deploy', name: 'web', for: '30m' });
    expect(await both(db, web)()).toEqual([0, 2]);
    await expect(install.client.changes.wake({ namespace })).rejects.toThrow('a wake always ends');
  });

  test("by annotation, on a workload or its namespace, lasts up to the policy's maximum; a malformed one draws a warning", async ({
    expect,
  }) => {
    const { namespace, db, web } = await twoTiers();
    await apply(namespace, [{}], [NIGHT], { maxWake: '10s' });
    const annotate = (object, text) =>
      admin.patch(object, { metadata: { annotations: { [WAKE_UNTIL]: text } } }, { fieldManager: 'kubectl-annotate' });
    await annotate(db, 'tomorrow');
    await expect
      .poll(async () => (await events(namespace)()).join())
      .toContain(`InvalidWakeUntil: ${WAKE_UNTIL} is ignored`);
    await expect.poll(both(db, web)).toEqual([0, 0]);

    await annotate(web, inSeconds(3000));
    await expect.poll(both(db, web)).toEqual([0, 2]);
    await annotate(`/api/v1/namespaces/${namespace}`, inSeconds(3000));
    await expect.poll(both(db, web)).toEqual([1, 2]);
    await expect.poll(both(db, web)).toEqual([0, 0]);
  });
});

describe.concurrent('order', () => {
  const TIERS = [
    { kind: 'StatefulSet', order: 1 },
    { kind: 'Deployment', order: 2 },
  ];

  test.for(['its window', 'a wake'])('the database stops last, and is Ready first, for %s', async (how, { expect }) => {
    const { namespace, db, web } = await twoTiers('never');
    const moves = async () =>
      (await install.client.history({ namespace })).flatMap(({ target, after }) =>
        target ? `${target.name} ${after.replicas}` : [],
      );
    await apply(namespace, TIERS, [NIGHT]);
    await expect.poll(both(db, web)).toEqual([0, 0]);
    await expect.poll(async () => (await admin.get(db)).status.replicas).toBe(0);
    // An entry is dated by its pass's report, which a wake could otherwise overtake.
    await expect.poll(moves, { interval: 500 }).toEqual(['web 0', 'db 0']);

    const wake =
      how === 'a wake'
        ? await install.client.changes.wake({ namespace, for: '30m' })
        : await apply(namespace, TIERS, [NOT_YET]);
    const status = async () =>
      wake.holdId ? wake.targets : (await install.client.policies.status(namespace)).attention;
    await expect
      .poll(status)
      .toContainEqual(expect.objectContaining({ name: 'web', outcome: 'waiting', note: 'until order 1 is Ready' }));
    expect(await both(db, web)()).toEqual([1, 0]);

    const pod = `/api/v1/namespaces/${namespace}/pods/db-0`;
    await expect.poll(() => admin.tryGet(pod)).toBeDefined();
    await admin.patch(pod, { metadata: { annotations: { 'sandbox.kubetide.dev/ready': null } } });
    await expect.poll(both(db, web)).toEqual([1, 2]);
    const counts = async () =>
      wake.holdId
        ? (await install.client.changes.status(wake.holdId)).counts
        : (await install.client.policies.status(namespace)).clusters[0].counts;
    await expect.poll(counts).toMatchObject({ changed: 2, waiting: 0 });
    await (wake.holdId ? install.client.changes.revert(wake.holdId) : apply(namespace, TIERS, [NIGHT]));
    await expect.poll(moves, { interval: 1000 }).toEqual(['web 0', 'db 0', 'db 1', 'web 2', 'web 0', 'db 0']);
  });

  test('a group that never gets Ready is reported, and holds up only its namespace, for a set time', async ({
    expect,
  }) => {
    const [broken, sound] = await Promise.all([twoTiers('never'), twoTiers()]);
    const targets = [broken, sound].flatMap(({ namespace }) => TIERS.map((tier) => ({ ...tier, namespace })));
    const spec = { orderTimeout: '12s' };
    await apply(broken.namespace, targets, [NIGHT], spec);
    await expect.poll(both(broken.db, sound.db)).toEqual([0, 0]);
    await apply(broken.namespace, targets, [NOT_YET], spec);
    await expect.poll(both(sound.web, broken.web)).toEqual([2, 0]);
    await expect.poll(replicas(broken.web)).toBe(2);
    await expect
      .poll(async () => (await events(broken.namespace)()).join())
      .toContain('OrderTimedOut: went ahead: order 1 was not Ready after 12s');
    await recordHistory(install.client, 'policy-order', `policy/${broken.namespace}`);
  });
});

describe.concurrent('other targets', () => {
  test('a CronJob is suspended, with a warning if it will run its missed job; one that was suspended stays so', async ({
    expect,
  }) => {
    const namespace = await newNamespace();
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'example/job:1' }] } };
    const cronJob = (name, spec) => ({
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { namespace, name },
      spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: { template } }, ...spec },
    });
    const jobs = [cronJob('report', {}), cronJob('retired', { suspend: true, startingDeadlineSeconds: 60 })];
    for (const job of jobs) await admin.create(job);
    const suspended = () => Promise.all(jobs.map(async (job) => (await admin.get(job)).spec.suspend));

    await apply(namespace, [{ kind: 'CronJob' }], [NIGHT]);
    await expect.poll(suspended).toEqual([true, true]);
    await expect
      .poll(async () => (await install.client.policies.status(namespace)).attention)
      .toMatchObject([{ name: 'report', note: expect.stringContaining('missed job') }]);
    await install.client.changes.wake({ namespace, for: '1h' });
    expect(await suspended()).toEqual([false, true]);
  });

  test.for([
    [NIGHT, 0],
    [NOT_YET, 4],
  ])('a workload that kube-downscaler left asleep is adopted with its true size', async ([window, now], { expect }) => {
    const namespace = await newNamespace();
    const web = deployment({
      namespace,
      name: 'web',
      replicas: 0,
      annotations: { 'downscaler/original-replicas': '4' },
    });
    await admin.create(web);
    await apply(namespace, [{}], [window]);
    await expect
      .poll(async () => (await admin.get(web)).metadata.annotations)
      .not.toHaveProperty(['downscaler/original-replicas']);
    expect(await replicas(web)()).toBe(now);
    await install.client.policies.delete(namespace);
    expect(await replicas(web)()).toBe(4);
  });

  test("one that it holds above zero by its namespace's annotation is adopted too", async ({ expect }) => {
    const namespace = await newNamespace({ annotations: { 'downscaler/downscale-replicas': '1' } });
    const web = deployment({
      namespace,
      name: 'web',
      replicas: 1,
      annotations: { 'downscaler/original-replicas': '2' },
    });
    await admin.create(web);
    await apply(namespace, [{}], [NOT_YET]);
    await expect.poll(replicas(web)).toBe(2);
  });

  test("kube-downscaler's record stays on a workload that cannot be adopted", async ({ expect }) => {
    const namespace = await newNamespace();
    const annotations = { 'downscaler/original-replicas': '4' };
    const web = deployment({ namespace, name: 'web', replicas: 1, annotations });
    await admin.create(web);
    await apply(namespace, [{}], [NIGHT]);
    await expect.poll(replicas(web)).toBe(0);
    await install.client.policies.delete(namespace);
    expect(await admin.get(web)).toMatchObject({ metadata: { annotations }, spec: { replicas: 1 } });
  });
});
