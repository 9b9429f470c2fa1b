import { setTimeout as delay } from 'node:timers/promises';
import { describe, test } from 'vitest';
import { clampReplicas } from '../../support/clamp.ts';
import { recordHistory, recordLatest } from '../../support/histories.ts';
import { inSeconds, NOT_YET, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import { admin, installCrd, newNamespace, temporalCli, uniqueName } from '../../support/sandbox.ts';
import { watchersOf } from '../../support/watches.ts';

const install = useInstall({ KUBETIDE_MAX_REPLICAS: '100' });
const { replicas, bounds, traces, events, scale, ownsSpec } = readersOf(admin);
const GROUP = 'policy.example.com';

async function shop(count = 3) {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: count });
  await admin.create(web);
  const apply = (windows, targets = [{ namespace }]) =>
    install.client.policies.apply(policy(namespace, targets, windows));
  return { namespace, web, apply, status: () => install.client.policies.status(namespace) };
}

describe.concurrent('a policy', () => {
  test('has its pass ready before an edge, writes nothing early, and a pause still stops it', async ({ expect }) => {
    const [going, paused] = await Promise.all([shop(), shop()]);
    // So far ahead, the pass starts a whole 10 seconds early, which leaves a busy machine time for the pause.
    const night = { name: 'night', from: inSeconds(85), until: inSeconds(3600), atMost: 0 };
    await Promise.all([going.apply([night]), paused.apply([night])]);
    const edge = Date.parse(night.from);
    await delay(edge - Date.now() - 11_000);
    await expect.poll(paused.status, { interval: 100 }).toMatchObject({ settled: false, open: [] });
    await install.client.policies.pause(paused.namespace);

    await expect.poll(replicas(going.web), { interval: 50 }).toBe(0);
    expect(Date.now()).toBeGreaterThanOrEqual(edge);
    expect(await going.status()).toMatchObject({ open: [{ name: 'night' }] });
    await expect.poll(paused.status).toMatchObject({ state: 'paused', settled: true, open: [] });
    expect((await admin.get(paused.web)).metadata.generation).toBe(1);
  });

  test('raises, puts to sleep and restores each kind of target, and leaves no trace', async ({ expect }) => {
    const namespace = await newNamespace({ annotations: { 'sandbox.kubetide.dev/cpu': '50m' } });
    await installCrd(scalableCrd({ group: GROUP, kind: 'Worker', specReplicasPath: '.spec.pool.size' }));
    const [web, db, api] = [
      deployment({ namespace, name: 'web', replicas: 2 }),
      statefulSet({ namespace, name: 'db', replicas: 1 }),
      deployment({ namespace, name: 'api', replicas: 2 }),
    ];
    const scaler = hpa({ namespace, name: 'api', min: 2, max: 6 });
    const worker = {
      apiVersion: `${GROUP}/v1`,
      kind: 'Worker',
      metadata: { namespace, name: 'jobs' },
      spec: { pool: { size: 3 } },
    };
    const unset = {
      apiVersion: `${GROUP}/v1`,
      kind: 'Worker',
      metadata: { namespace, name: 'unset' },
      spec: { image: 'x' },
    };
    const all = [web, db, api, scaler, worker, unset];
    for (const object of all) await admin.create(object);
    const pool = (object) => async () => (await admin.get(object)).spec.pool?.size;
    const sizes = () =>
      Promise.all(
        [replicas(web), replicas(db), pool(worker), pool(unset), replicas(api), bounds(scaler)].map((read) => read()),
      );
    const apply = (windows) =>
      install.client.policies.apply(
        policy(namespace, [{ namespace, kinds: ['deploy', 'StatefulSet', `workers.${GROUP}`] }], windows),
      );

    await apply([open('rush', { atLeast: 4 })]);
    // The real HPA controller follows the raised min.
    await expect.poll(sizes).toEqual([4, 4, 4, 4, 4, [4, 6]]);
    await apply([open('night', { atMost: 0 })]);
    await expect.poll(sizes).toEqual([0, 0, 0, 0, 0, [2, 6]]);
    await apply([open('night', { atMost: 0 }, 2)]);
    // The 4 that the HPA chose came from the floor, so the workload wakes at its own 2.
    await expect.poll(sizes).toEqual([2, 1, 3, undefined, 2, [2, 6]]);

    for (const object of all) await expect.poll(traces(object)).toEqual([]);
    const replicaSets = () =>
      admin.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { namespace } }).then(JSON.stringify);
    await expect.poll(replicaSets).not.toContain('kubetide.dev/ledger');
    await expect.poll(events(namespace)).toContain(`Restored: 0 → 2 by policy/${namespace}`);
  });

  test('follows its calendar by itself, through a ramp and into the next window without a dip', async ({ expect }) => {
    const { namespace, web, apply } = await shop(2);
    const [start, change, end] = [30, 37, 44].map(inSeconds);
    await apply([
      { name: 'first', from: start, until: change, atLeast: 6, lead: '14s', ramp: { steps: 2 } },
      { name: 'second', from: change, until: end, atLeast: 5 },
    ]);
    const moves = async () =>
      (await install.client.history({ namespace })).filter(({ target }) => target).map(({ after }) => after.replicas);
    await expect.poll(moves, { timeout: 85_000, interval: 1000 }).toEqual([4, 6, 5, 2]);
    expect(await replicas(web)()).toBe(2);
  });

  test('holds what appears or enters its selection, and gives back what leaves', async ({ expect }) => {
    const team = uniqueName('team');
    const { namespace, web, apply } = await shop();
    await apply([open('night', { atMost: 0 })], [{ namespaceSelector: `team=${team}`, selector: '!keep-awake' }]);
    await admin.patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels: { team } } });
    await expect.poll(replicas(web)).toBe(0);

    const late = deployment({ namespace, name: 'late', replicas: 2 });
    await admin.create(late);
    await expect.poll(replicas(late)).toBe(0);
    await admin.patch(web, { metadata: { labels: { 'keep-awake': 'yes' } } });
    await expect.poll(replicas(web)).toBe(3);
    await admin.patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels: { team: null } } });
    await expect.poll(replicas(late)).toBe(2);
  });

  test('gives back what an edit of its targets drops, and notices a kind that appears later', async ({ expect }) => {
    const { namespace, web, apply, status } = await shop();
    const night = open('night', { atMost: 0 });
    await apply([night], [{ namespace, kinds: ['Deployment', 'absentees.example.com'] }]);
    await expect.poll(replicas(web)).toBe(0);
    await expect.poll(async () => (await status()).clusters[0].problems).toMatchObject([{ type: 'NotFound' }]);

    const other = await newNamespace();
    await apply([night], [{ namespace: other, kind: 'Latecomer', apiVersion: `${GROUP}/v1` }]);
    await expect.poll(replicas(web)).toBe(3);
    await expect.poll(async () => (await status()).clusters[0].problems).toMatchObject([{ type: 'NotFound' }]);
    await installCrd(scalableCrd({ group: GROUP, kind: 'Latecomer' }));
    const late = {
      apiVersion: `${GROUP}/v1`,
      kind: 'Latecomer',
      metadata: { namespace: other, name: namespace },
      spec: { replicas: 2 },
    };
    await admin.create(late);
    await expect.poll(replicas(late)).toBe(0);
  });

  test('paused, places nothing new and lets its holds run out; deleted, gives everything back', async ({ expect }) => {
    const { namespace, web, apply, status } = await shop();
    const { policies } = install.client;
    await apply([open('night', { atMost: 0 }, 15)]);
    await expect.poll(replicas(web)).toBe(0);
    await policies.pause(namespace, { by: 'on-call' });

    const late = deployment({ namespace, name: 'late', replicas: 2 });
    await expect.poll(async () => (await status()).settled).toBe(true);
    await admin.create(late);
    expect(await apply([open('rush', { atLeast: 5 })])).toMatchObject({ state: 'paused', paused: { by: 'on-call' } });
    await expect.poll(replicas(web)).toBe(3);
    expect((await admin.get(late)).metadata.generation).toBe(1);

    await policies.resume(namespace);
    await expect.poll(replicas(late)).toBe(5);
    await policies.delete(namespace);
    expect(await Promise.all([replicas(web)(), replicas(late)(), traces(web)()])).toEqual([3, 2, []]);
    await expect(status()).rejects.toMatchObject({ type: 'NotFound' });
    await recordHistory(install.client, 'policy-messages', `policy/${namespace}`);
  });

  test('gives everything back when its workflow is cancelled', async ({ expect }) => {
    const { namespace, web, apply } = await shop();
    await apply([open('night', { atMost: 0 })]);
    await expect.poll(replicas(web)).toBe(0);
    const handle = install.client.workflows.temporal.workflow.getHandle(`policy/${namespace}`);
    await handle.cancel();
    await expect(handle.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
    expect(await replicas(web)()).toBe(3);
  });

  test('is silent while nothing changes that concerns it', async ({ expect }) => {
    const { namespace, web, apply, status } = await shop();
    await apply([open('rush', { atLeast: 4 })]);
    await expect
      .poll(async () => [await replicas(web)(), await ownsSpec(web)(), (await status()).settled])
      .toEqual([4, false, true]);
    const handle = install.client.workflows.temporal.workflow.getHandle(`policy/${namespace}`);
    await expect.poll(() => watchersOf(install.client, `policy/${namespace}`)).toEqual([expect.any(String)]);

    await admin.patch(web, { spec: { minReadySeconds: 1 } });
    const marks = async () => [(await handle.describe()).historyLength, (await admin.get(web)).metadata.generation];
    const before = await marks();
    // Past a renewal of the watch, and a heartbeat's timeout.
    await delay(22_000);
    expect(await marks()).toEqual(before);
  });

  test('continues as new without losing a message or a hold', async ({ expect }) => {
    const { namespace, web, apply, status } = await shop();
    const handle = install.client.workflows.temporal.workflow.getHandle(`policy/${namespace}`);
    await apply([open('night', { atMost: 0 })]);
    await expect.poll(replicas(web)).toBe(0);
    await install.client.policies.pause(namespace, { reason: 'carried over' });
    const { runId } = await handle.describe();

    // The server suggests it once the history is large.
    const padding = { padding: 'x'.repeat(200_000) };
    for (let edit = 0; (await handle.describe()).runId === runId; edit++) {
      const manifest = policy(namespace, [{ namespace }], [open('rush', { atLeast: 4 })]);
      await install.client.policies.apply({
        ...manifest,
        metadata: { name: namespace, annotations: { ...padding, edit: String(edit) } },
      });
    }
    await expect
      .poll(status)
      .toMatchObject({ state: 'paused', paused: { reason: 'carried over' }, settled: true, clusters: [{ held: 1 }] });
    await install.client.policies.resume(namespace);
    await expect.poll(replicas(web)).toBe(4);
    // The first run is past the 4 MB that one gRPC message may have.
    expect((await install.client.history({ workflow: `policy/${namespace}` })).map(({ action }) => action)).toContain(
      'pause',
    );
  });

  test.for([
    ['an unknown key', { windows: [{ ...NOT_YET, atLest: 1 }] }, 'InvalidInput', 'Did you mean "atLeast"?'],
    ['a misspelt zone', { timeZone: 'Europe/Berln' }, 'InvalidInput', 'Europe/Berlin'],
    ['a fraction', { windows: [open('w', { atLeast: 1.5 })] }, 'InvalidInput', 'spec.windows[0].atLeast'],
    [
      'a window that never closes',
      { windows: [{ name: 'w', during: '00:00-24:00', atMost: 0 }] },
      'InvalidInput',
      'never',
    ],
    ['a size past the cap', { windows: [open('w', { atLeast: 101 })] }, 'LimitExceeded', '--max-replicas'],
    [
      'a window past the longest hold',
      { windows: [open('w', { atMost: 0 }, 100 * 86_400)] },
      'LimitExceeded',
      '--max-hold',
    ],
    ['an unknown cluster', { targets: [{ cluster: 'mars', namespace: 'a' }] }, 'NotFound', 'the contexts are sandbox'],
  ])('started directly with %s, fails', async ([, spec, type, message], { expect }) => {
    const input = { policy: policy('bad', [{ namespace: 'nowhere' }], [NOT_YET], spec) };
    const run = install.client.workflows.temporal.workflow.execute('scalingPolicy', {
      taskQueue: 'kubetide',
      workflowId: uniqueName('bad'),
      args: [input],
    });
    await expect(run).rejects.toMatchObject({ cause: { type, message: expect.stringContaining(message) } });
  });

  test('takes no state from its caller', async ({ expect }) => {
    const state = {
      policy: policy('bad', [{ namespace: 'nowhere' }], [open('w', { atLeast: 101 })]),
      applied: { at: inSeconds(0) },
    };
    const run = install.client.workflows.temporal.workflow.execute('scalingPolicy', {
      taskQueue: 'kubetide',
      workflowId: uniqueName('bad'),
      args: [null, { state, clusters: [] }],
    });
    await expect(run).rejects.toMatchObject({ cause: { type: 'InvalidInput' } });
  });

  test('keeps running as it was when an edit is refused', async ({ expect }) => {
    const { apply, status } = await shop();
    await apply([open('rush', { atLeast: 4 })]);
    await expect(apply([open('rush', { atLeast: 101 })])).rejects.toMatchObject({ type: 'LimitExceeded' });
    expect((await status()).open).toMatchObject([{ ask: { atLeast: 4 } }]);
  });

  test('starts from the temporal command, and skips what is unsafe', async ({ expect }) => {
    const { namespace, web, status } = await shop();
    const retention = { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } };
    const volatile = statefulSet({ namespace, name: 'volatile', replicas: 1, spec: retention });
    const {
      metadata: { uid },
    } = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'operator' } });
    const owned = deployment({ namespace, name: 'owned', replicas: 1 });
    Object.assign(owned.metadata, {
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'operator', uid, controller: true }],
    });
    for (const object of [volatile, owned]) await admin.create(object);
    await expect.poll(async () => (await install.client.inspect([{ namespace }])).clusters[0].totals.skipped).toBe(2);

    const input = JSON.stringify({ policy: policy(namespace, [{ namespace }], [open('night', { atMost: 0 })]) });
    const start = [
      '--type',
      'scalingPolicy',
      '--task-queue',
      'kubetide',
      '--workflow-id',
      `policy/${namespace}`,
      '--input',
      input,
    ];
    await temporalCli('workflow', 'start', '--namespace', install.env.TEMPORAL_NAMESPACE, ...start);
    await expect.poll(replicas(web)).toBe(0);
    await expect
      .poll(async () => (await status()).attention.map(({ note }) => note).join())
      .toMatch(/(?=.*ConfigMap\/operator controls it)(?=.*delete volumes)/);
    expect([await replicas(volatile)(), await replicas(owned)()]).toEqual([1, 1]);
    await recordLatest(install.client, 'inspectTargets');
  });
});

describe.concurrent("other people's changes", () => {
  test.for([
    ['asleep, kubectl scale to 1', { atMost: 0 }, 0, (web) => scale(web, 1), 1, 10],
    [
      'asleep, 12 from Git',
      { atMost: 0 },
      0,
      (web) => admin.patch(web, { spec: { replicas: 12 } }, { fieldManager: 'git' }),
      0,
      12,
    ],
    ['a floor of 12, someone sets 14', { atLeast: 12 }, 12, (web) => scale(web, 14), 14, 14],
    ['a floor of 12, kubectl scale to 0', { atLeast: 12 }, 12, (web) => scale(web, 0), 12, 0],
  ])('baseline 10, %s', async ([, ask, held, change, now, afterwards], { expect }) => {
    const { namespace, web, apply } = await shop(10);
    const ledger = async () => (await admin.get(web)).metadata.labels?.['kubetide.dev/held'];
    await apply([open('window', ask)]);
    await expect.poll(replicas(web)).toBe(held);
    const before = await ledger();
    await change(web);
    await expect.poll(ledger).not.toBe(before);
    expect(await replicas(web)()).toBe(now);
    await install.client.policies.delete(namespace);
    expect([await replicas(web)(), await traces(web)()]).toEqual([afterwards, []]);
  });

  test('a sleeper whose replicas nobody owns is woken by kubectl scale all the same', async ({ expect }) => {
    const { namespace, web, apply } = await shop();
    const owners = async () =>
      (await admin.get(web)).metadata.managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec']?.['f:replicas']);
    for (const size of [0, 4]) await scale(web, size);
    await apply([open('night', { atMost: 0 })]);
    await expect.poll(replicas(web)).toBe(0);
    await expect.poll(owners).toEqual([]);
    await scale(web, 1);
    await expect.poll(async () => (await admin.get(web)).metadata.labels['kubetide.dev/held']).toMatch(/^1_4_1_/);
    await install.client.policies.delete(namespace);
    expect(await replicas(web)()).toBe(4);
  });

  test('a sleep that a webhook clamps is contested, and the baseline comes back', async ({
    expect,
    onTestFinished,
  }) => {
    const { namespace, web, apply, status } = await shop(4);
    onTestFinished(await clampReplicas(namespace, 2));
    await expect.poll(async () => (await admin.patch(web, { spec: { replicas: 1 } })).spec.replicas).toBe(2);
    await admin.patch(web, { spec: { replicas: 4 } });

    // The second window changes no size, as the first has left it at 2.
    await apply([open('evening', { atMost: 2 })]);
    await expect.poll(replicas(web)).toBe(2);
    await apply([open('night', { atMost: 0 })]);
    await expect
      .poll(async () => (await status()).attention)
      .toMatchObject([{ outcome: 'contested', note: expect.stringContaining('an admission webhook') }]);
    await install.client.policies.delete(namespace);
    expect([await replicas(web)(), await traces(web)()]).toEqual([4, []]);
  });

  test('an HPA of 2 to 10 under a floor of 8, someone sets max 20', async ({ expect }) => {
    const { namespace, apply } = await shop(2);
    const scaler = hpa({ namespace, name: 'web', min: 2, max: 10 });
    await admin.create(scaler);
    await expect
      .poll(async () => (await install.client.inspect([{ namespace }])).clusters[0].targets[0]?.partner)
      .toBeDefined();
    await apply([open('rush', { atLeast: 8 })]);
    await expect.poll(bounds(scaler)).toEqual([8, 10]);
    await admin.patch(scaler, { spec: { maxReplicas: 20 } });
    await expect
      .poll(async () => (await admin.get(scaler)).metadata.labels['kubetide.dev/held'])
      .toMatch(/^1_2-20_8-20_/);
    await install.client.policies.delete(namespace);
    expect(await bounds(scaler)()).toEqual([2, 20]);
  });

  test('a controller that keeps undoing the size wins after three rounds, and is named', async ({ expect }) => {
    const { namespace, web, apply, status } = await shop();
    await apply([open('night', { atMost: 0 })]);
    for (let round = 0; round < 4; round++) {
      await expect.poll(replicas(web)).toBe(0);
      await admin.apply(web, { fieldManager: 'argocd-controller', force: true });
    }
    await expect
      .poll(async () => (await status()).attention)
      .toMatchObject([
        { outcome: 'contested', note: expect.stringMatching(/argocd-controller.*RespectIgnoreDifferences/) },
      ]);
    expect(await replicas(web)()).toBe(3);
    await expect.poll(async () => (await events(namespace)()).join()).toContain('Contested: argocd-controller');
  });
});
