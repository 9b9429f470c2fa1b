// Holds in a cluster where rollouts stall, people edit the same objects, and other controllers have their own ideas.
import { describe, test, vi } from 'vitest';
import { inSeconds, NOT_YET, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import { admin, installCrd, newNamespace } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

const install = useInstall();
const { replicas, bounds, traces, events, ownsSpec, scale } = readersOf(admin);
const NIGHT = open('night', { atMost: 0 });
const NEVER_READY = { 'sandbox.kubetide.dev/ready': 'never' };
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
const until = (test: () => Promise<unknown>) => vi.waitUntil(test, { timeout: 60_000, interval: 100 });
const status = (object) => async () => (await admin.get(object)).status;
const attention = (namespace) => async () => (await install.client.policies.status(namespace)).attention;
const explain = async ({ kind, metadata: { namespace, name } }) =>
  (await install.client.explain({ namespace, kind, name }))[0];
const annotate = (object, annotations) =>
  admin.patch(object, { metadata: { annotations } }, { fieldManager: 'kubectl-annotate' });

async function create(...builders) {
  const namespace = await newNamespace();
  const objects = builders.map((build) => build(namespace));
  for (const object of objects) await admin.create(object);
  return [namespace, ...objects];
}
const webOf = (count) => (namespace) => deployment({ namespace, name: 'web', replicas: count });
const hpaOf = (min, max) => (namespace) => hpa({ namespace, name: 'web', min, max });

async function asleep(spec?) {
  const [namespace, web] = await create(webOf(3));
  await apply(namespace, [{}], [NIGHT], spec);
  await until(async () => (await replicas(web)()) === 0 && !(await ownsSpec(web)()));
  return [namespace, web];
}

describe.concurrent('an unfinished rollout', () => {
  const deploy = (object, annotations, spec = {}) =>
    admin.patch(object, { spec: { ...spec, template: { metadata: { annotations } } } });
  async function stalled(build, spec = {}) {
    const [namespace, web] = await create((namespace) => build({ namespace, name: 'web', replicas: 3, spec }));
    await until(async () => (await status(web)()).readyReplicas === 3);
    await deploy(web, NEVER_READY);
    await until(async () => (await status(web)()).updatedReplicas === 1);
    return [namespace, web];
  }

  test.for([
    ['Deployment', deployment],
    ['StatefulSet', statefulSet],
  ])('keeps a %s awake and says why, until it is done', async ([kind, build], { expect }) => {
    const [namespace, web] = await stalled(build, kind === 'StatefulSet' ? { podManagementPolicy: 'Parallel' } : {});
    await apply(namespace, [{}], [NIGHT]);
    const why = expect.stringContaining('it stays awake until its rollout is done');
    await expect.poll(attention(namespace)).toMatchObject([{ outcome: 'waiting', note: why }]);
    await expect.poll(events(namespace)).toContainEqual(expect.stringMatching(/^SleepPostponed: it stays awake/));
    expect([await replicas(web)(), (await explain(web)).notes]).toEqual([3, [why]]);

    await deploy(web, { 'sandbox.kubetide.dev/ready': null, version: '3' });
    if (kind === 'StatefulSet') await admin.delete(`/api/v1/namespaces/${namespace}/pods/web-2`);
    await expect.poll(replicas(web), { timeout: 60_000 }).toBe(0);
    await install.client.policies.delete(namespace);
    await expect.poll(status(web)).toMatchObject({ readyReplicas: 3 });
  });

  test('that is paused shows in plan, and sleeps with the opt-in', async ({ expect }) => {
    const [namespace, web] = await stalled(deployment);
    await admin.patch(web, { spec: { paused: true } });
    const { stdout } = await runCli(
      install.env,
      ['plan', '-f', '-'],
      JSON.stringify(policy(namespace, [{ namespace }], [NIGHT])),
    );
    expect(stdout.replace(/\s+/g, ' ')).toContain('it stays awake until its rollout is done');
    await apply(namespace, [{ allow: ['unfinished-rollout'] }], [NIGHT]);
    await expect.poll(replicas(web)).toBe(0);
  });

  test('includes a canary by partition, since a StatefulSet at 0 forgets its old revision', async ({ expect }) => {
    const [namespace] = await stalled(statefulSet, { updateStrategy: { rollingUpdate: { partition: 2 } } });
    await apply(namespace, [{}], [NIGHT]);
    await expect.poll(attention(namespace)).toMatchObject([{ outcome: 'waiting', after: { replicas: 3 } }]);
  });

  test('of an Argo Rollout lasts until the new revision is promoted', async ({ expect }) => {
    await installCrd(scalableCrd({ group: 'argoproj.io', kind: 'Rollout' }));
    const [namespace, web] = await create((namespace) => ({
      apiVersion: 'argoproj.io/v1',
      kind: 'Rollout',
      metadata: { namespace, name: 'web' },
      spec: { replicas: 3 },
    }));
    const report = (stableRS) =>
      admin.patch(
        web,
        { status: { replicas: 4, updatedReplicas: 1, stableRS, currentPodHash: 'new' } },
        { subresource: 'status' },
      );
    await report('old');
    await apply(namespace, [{ kind: 'rollouts.argoproj.io' }], [NIGHT]);
    await expect.poll(attention(namespace)).toMatchObject([{ outcome: 'waiting' }]);
    await report('new');
    await expect.poll(replicas(web)).toBe(0);
  });
});

describe.concurrent('kubectl during a sleep', () => {
  test.for([
    ['a wake', (namespace) => install.client.changes.wake({ namespace, for: '1h' })],
    ['an annotation', (_, web) => annotate(web, { [WAKE_UNTIL]: inSeconds(3000) })],
    [
      'a resize',
      (namespace) =>
        install.client.changes.scaleTarget({ namespace, kind: 'deploy', name: 'web', replicas: 3, for: '1h' }),
    ],
  ])('a scale to 0 ends %s for that workload, which has its size in the morning', async ([, wake], { expect }) => {
    const [namespace, web] = await asleep();
    await wake(namespace, web);
    await expect.poll(replicas(web)).toBe(3);
    await scale(web, 0);
    await expect.poll(async () => (await admin.get(web)).metadata.labels['kubetide.dev/held']).toMatch(/^\d_3_0_/);
    await apply(namespace, [{}], [NOT_YET]);
    await expect.poll(replicas(web)).toBe(3);
  });

  test('a paused policy honours a new wake-until, and explain knows when that ends', async ({ expect }) => {
    const [namespace, web] = await asleep();
    await install.client.policies.pause(namespace);
    const end = inSeconds(600).replace(/\.\d+/, '.000');
    await annotate(`/api/v1/namespaces/${namespace}`, { [WAKE_UNTIL]: end });
    await expect.poll(replicas(web)).toBe(3);
    expect((await explain(web)).next).toMatchObject({ at: end, size: { replicas: 0 } });
    await install.client.policies.resume(namespace);
    expect((await explain(web)).next).toMatchObject({ at: end, size: { replicas: 0 } });
    await expect
      .poll(events(namespace))
      .toContainEqual(expect.stringContaining(`0 → 3 by the annotation ${WAKE_UNTIL}`));
  });

  test('another annotation does not start maxWake again', async ({ expect }) => {
    const [namespace, web] = await asleep({ maxWake: '10s' });
    const path = `/api/v1/namespaces/${namespace}`;
    await annotate(path, { [WAKE_UNTIL]: inSeconds(3000) });
    await expect.poll(replicas(web)).toBe(3);
    await expect.poll(replicas(web)).toBe(0);
    await annotate(path, { team: 'shop' });
    // A pass that holds this one has seen the namespace as it is now.
    const late = deployment({ namespace, name: 'late', replicas: 1 });
    await admin.create(late);
    await expect.poll(traces(late)).toContain('kubetide.dev/held');
    expect([await replicas(late)(), await replicas(web)()]).toEqual([0, 0]);
  });

  test('a wake that waits for pods says so if a resize holds the workload at 0', async ({ expect }) => {
    const [namespace] = await asleep();
    const { holdId } = await install.client.changes.scaleTarget({
      namespace,
      kind: 'deploy',
      name: 'web',
      replicas: 0,
      for: '1h',
    });
    const { targets } = await install.client.changes.wake({ namespace, for: '1h', wait: '10m' });
    expect(targets).toMatchObject([
      { outcome: 'notReady', error: { message: expect.stringContaining(`${holdId} holds it at 0`) } },
    ]);
  });
});

describe.concurrent('an HPA', () => {
  const resize = (namespace, wanted) =>
    install.client.changes.resizeHpa({ namespace, name: 'web', for: '2h', ...wanted });

  test.for([
    [{ max: 20 }, { maxReplicas: 50 }, [2, 50]],
    [{ min: 4, max: 20 }, { minReplicas: 5, maxReplicas: 50 }, [5, 50]],
  ])(
    'that is resized to %j keeps the patch %j, which ends the resize',
    async ([wanted, spec, expected], { expect }) => {
      const [namespace, web, scaler] = await create(webOf(2), hpaOf(2, 12));
      const { holdId } = await resize(namespace, wanted);
      await admin.patch(scaler, { spec }, { fieldManager: 'kubectl-patch' });
      expect(await install.client.changes.ended(holdId)).toMatchObject({ ended: { how: 'overridden' } });
      expect([await bounds(scaler)(), await traces(scaler)(), await traces(web)()]).toEqual([expected, [], []]);
    },
  );

  test('stays as it is when the later of two resizes is kept', async ({ expect }) => {
    const [namespace, , scaler] = await create(webOf(2), hpaOf(2, 12));
    const [first, second] = [await resize(namespace, { min: 4 }), await resize(namespace, { min: 8 })];
    await install.client.changes.keep(second.holdId);
    expect(await bounds(scaler)()).toEqual([8, 12]);
    expect(await install.client.changes.ended(first.holdId)).toMatchObject({ ended: { how: 'overridden' } });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[8, 12], []]);
  });

  test('that is pointed elsewhere under a floor leaves its workload the size that it had before', async ({
    expect,
  }) => {
    const [namespace, blue, scaler] = await create(webOf(2), hpaOf(2, 12), (namespace) =>
      deployment({ namespace, name: 'green', replicas: 2 }),
    );
    await apply(namespace, [{}], [open('rush', { atLeast: 9 })]);
    await expect.poll(replicas(blue)).toBe(9);
    await admin.patch(scaler, { spec: { scaleTargetRef: { name: 'green' } } });
    await install.client.policies.delete(namespace);
    expect([await replicas(blue)(), await bounds(scaler)()]).toEqual([2, [2, 12]]);
  });

  test('that comes and goes under a floor does too', async ({ expect }) => {
    const [namespace, web] = await create(webOf(2));
    await apply(namespace, [{}], [open('rush', { atLeast: 9 })]);
    await expect.poll(replicas(web)).toBe(9);
    const scaler = hpaOf(2, 12)(namespace);
    await admin.create(scaler);
    await expect
      .poll(async () => (await admin.get(web)).metadata.annotations['kubetide.dev/ledger'])
      .toContain('underHpa');
    await admin.delete(scaler);
    await install.client.policies.delete(namespace);
    expect(await replicas(web)()).toBe(2);
  });
});

test.concurrent('a wake keeps to the order of what was asleep, and says what it waits for', async ({ expect }) => {
  const [namespace, db, web] = await create(
    (namespace) => statefulSet({ namespace, name: 'db', replicas: 1, podAnnotations: NEVER_READY }),
    webOf(2),
    (namespace) => deployment({ namespace, name: 'broken', replicas: 1, podAnnotations: NEVER_READY }),
  );
  await apply(
    namespace,
    [
      { kind: 'sts', name: 'db', order: 1 },
      { kind: 'deploy', name: 'web', order: 2 },
    ],
    [NIGHT],
    { orderTimeout: '30m' },
  );
  await expect.poll(status(db)).toMatchObject({ replicas: 0, observedGeneration: 2 });
  const { targets } = await install.client.changes.wake({ namespace, for: '1h' });
  expect(targets).toContainEqual(expect.objectContaining({ name: 'db', outcome: 'changed' }));
  expect(targets).toContainEqual(
    expect.objectContaining({ name: 'web', outcome: 'waiting', planned: { replicas: 2 } }),
  );
  expect((await explain(web)).notes).toEqual([expect.stringContaining('it waits until order 1 is Ready')]);

  const pod = `/api/v1/namespaces/${namespace}/pods/db-0`;
  await expect.poll(() => admin.tryGet(pod)).toBeDefined();
  await annotate(pod, { 'sandbox.kubetide.dev/ready': null });
  await expect.poll(replicas(web)).toBe(2);
});

test.concurrent('a database whose operator keeps starting it is left alone, until the policy is applied again', async ({
  expect,
}) => {
  const [namespace, db] = await create((namespace) => statefulSet({ namespace, name: 'pg', replicas: 2 }));
  await apply(namespace, [{}], [NIGHT]);
  for (let stops = 0; stops < 4; stops++) {
    await expect.poll(replicas(db)).toBe(0);
    await admin.patch(db, { spec: { replicas: 2 } }, { fieldManager: 'postgres-operator' });
  }
  await expect
    .poll(attention(namespace))
    .toMatchObject([
      { outcome: 'contested', note: expect.stringMatching(/^postgres-operator .* if it is an operator/) },
    ]);
  expect([await replicas(db)(), (await explain(db)).next]).toEqual([2, null]);
  await apply(namespace, [{}], [NIGHT]);
  await expect.poll(replicas(db)).toBe(0);
});

test('of 50 resizes of one HPA at once, only those past the limit on holds are refused', async ({ expect }) => {
  const [namespace, , scaler] = await create(webOf(1), hpaOf(1, 5));
  const resizes = Array.from({ length: 50 }, (_, index) =>
    install.client.changes.resizeHpa({ namespace, name: 'web', max: 10 + index, for: '1h' }),
  );
  const outcomes = await Promise.allSettled(resizes);
  const refusals = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? outcome.reason.message : []));
  expect(refusals).toEqual(Array(18).fill(expect.stringContaining('--max-holds-per-object')));
  await Promise.all(
    outcomes.flatMap((one) => (one.status === 'fulfilled' ? install.client.changes.revert(one.value.holdId) : [])),
  );
  await expect.poll(traces(scaler)).toEqual([]);
  expect(await bounds(scaler)()).toEqual([1, 5]);
});
