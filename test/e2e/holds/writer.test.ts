import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { begin } from '../../../src/domain/holds/progress.ts';
import { planTask } from '../../../src/domain/holds/task.ts';
import { readLedger } from '../../../src/domain/holds/ledger-format.ts';
import { SILENT } from '../../../src/domain/log.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { Clusters } from '../../../src/kube/client/clusters.ts';
import { kindsNamed } from '../../../src/kube/holds/kinds.ts';
import { toStored } from '../../../src/kube/holds/stored.ts';
import { Writer } from '../../../src/kube/holds/writer.ts';
import { scaledObject, serveScaledObjects } from '../../support/keda.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { admin, newNamespace, sandbox } from '../../support/sandbox.ts';

const clusters = new Clusters(settingsSchema.parse({}), SILENT, { KUBECONFIG: sandbox.cluster.kubeconfig });
afterAll(() => clusters.close());
const cluster = clusters.get(sandbox.cluster.name);
const owner = { install: 'writer-test', workflow: 'policy/night' };

const newWriter = () => new Writer(cluster, { call: {}, cause: 'a test' });
const read = async (manifest) => toStored((await kindsNamed(cluster, manifest.kind))[0]!, await admin.get(manifest));

/** Replaces the owner's holds by one for each ask. */
function taskFor(group, ...asks) {
  const edit = {
    owner,
    holds: asks.map((ask, index) => ({ id: `window-${index}`, ask, until: Date.now() + 3_600_000 })),
  };
  const planned = { group, subject: group.workload ?? group.scaler, intent: { type: 'edit', edit } };
  return begin({ ...planned, ...planTask(planned, Date.now()) }, owner);
}

/** A Deployment that is Ready, under an HPA or a ScaledObject whose max is 9. */
async function newPair(scalerOf, { replicas = 3, min = 1 } = {}) {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas });
  const autoscaler = scalerOf({ namespace, name: 'web', min, max: 9 });
  await Promise.all([admin.create(web), admin.create(autoscaler)]);
  await expect.poll(async () => (await admin.get(web)).status.readyReplicas).toBe(replicas);
  const group = async () => ({ workload: await read(web), scaler: await read(autoscaler) });
  return { web, autoscaler, group };
}

test('a change stays in the report when someone moves the size again before it is tidied up', async () => {
  const web = deployment({ namespace: await newNamespace(), name: 'web', replicas: 3 });
  await admin.create(web);
  const planned = taskFor({ workload: await read(web) }, { atMost: 0 });
  const writer = newWriter();

  const written = await writer.write([planned]);
  await admin.patch(web, { spec: { replicas: 3 } }, { fieldManager: 'kubectl', subresource: 'scale' });
  const [task] = await writer.tidy(written);

  expect((await admin.get(web)).spec.replicas).toBe(3);
  expect([task.before, task.after, task.error]).toEqual([{ replicas: 3 }, { replicas: 0 }, undefined]);
});

test.each([
  ['has been deleted, the baseline comes back', (it) => admin.delete(it), 5],
  [
    'has been retargeted, the baseline comes back',
    (it) => admin.patch(it, { spec: { scaleTargetRef: { name: 'other' } } }),
    5,
  ],
  ['is new, the size is left to it', () => undefined, 7],
])('when a floor ends under an HPA that %s', async (_, meanwhile, replicas) => {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 5 });
  const autoscaler = hpa({ namespace, name: 'web', min: 1, max: 9 });
  await admin.create(web);
  await newWriter().write([taskFor({ workload: await read(web) }, { atLeast: 7 })]);
  await admin.create(autoscaler);
  const scaler = await read(autoscaler);
  await meanwhile(autoscaler);

  const release = taskFor({ workload: await read(web), scaler });
  const writer = newWriter();
  await writer.tidy(await writer.write([release]));

  const { spec, metadata } = await admin.get(web);
  expect([spec.replicas, metadata.labels?.['kubetide.dev/held']]).toEqual([replicas, undefined]);
});

test.each([
  ['while its own hold is on', false],
  ['after its own hold has come off', true],
])('a floor under an HPA ends at the baseline if a stale cache misses a retargeting %s', async (_, isReleased) => {
  const { web, autoscaler, group } = await newPair(hpa, { min: 2 });
  const writer = newWriter();
  const carryOut = async (task) => writer.tidy(await writer.write([task]));
  await carryOut(taskFor(await group(), { atLeast: 6 }));
  await expect.poll(async () => (await admin.get(web)).status.readyReplicas).toBe(6);
  if (isReleased) await carryOut(taskFor({ scaler: await read(autoscaler) }));
  const release = taskFor(await group());
  await admin.patch(autoscaler, { spec: { scaleTargetRef: { name: 'other' } } });

  await carryOut(release);

  const { workload, scaler } = await group();
  expect([workload.values, workload.ledgerText]).toEqual([{ replicas: 3 }, undefined]);
  expect([scaler.values, scaler.ledgerText]).toEqual([{ min: 2, max: 9 }, undefined]);
});

test.each([
  ['a ceiling', [{ max: 3 }]],
  ['a sleep that begins with it', [{ max: 3 }, { atMost: 0 }]],
])('a workload has %s on record before a window moves the bounds of its HPA', async (_, asks) => {
  const { web, autoscaler, group } = await newPair(hpa, { replicas: 8 });
  const task = taskFor(await group(), ...asks);

  let requests = 0;
  await new Writer(cluster, { call: {}, cause: 'a test', shouldStop: () => ++requests > 1 }).write([task]);

  expect((await read(autoscaler)).values).toEqual({ min: 1, max: 9 });
  expect(readLedger(await read(web)).ledger).toMatchObject({
    baseline: { replicas: 8 },
    holds: asks.map((ask) => ({ ask })),
  });
});

test.each([
  [{ min: 6 }, 6],
  [{ max: 2 }, 2],
])('a size that a resize to %o forces before the workload has its hold is no baseline', async (resize, forced) => {
  const { web, autoscaler, group } = await newPair(hpa);
  await newWriter().write([taskFor(await group(), { awake: true })]);
  await newWriter().write([taskFor({ scaler: await read(autoscaler) }, { awake: true }, { resize })]);
  await expect.poll(async () => (await admin.get(web)).spec.replicas).toBe(forced);

  await newWriter().write([taskFor(await group(), { awake: true }, { resize })]);

  expect(readLedger(await read(web)).ledger).toMatchObject({
    baseline: { replicas: 3 },
    written: { replicas: forced },
  });
});

describe('under a ScaledObject', () => {
  beforeAll(() => serveScaledObjects(admin));

  test('a sleep does not pause one that has been pointed at another workload since it was read', async () => {
    const { web, autoscaler, group } = await newPair(scaledObject);
    const task = taskFor(await group(), { atMost: 0 });
    await admin.patch(autoscaler, { spec: { scaleTargetRef: { name: 'other' } } });

    const [done] = await newWriter().write([task]);

    const { values, ledgerText } = await read(autoscaler);
    expect([values, ledgerText, done.error]).toEqual([{ min: 1, max: 9 }, undefined, undefined]);
    expect((await admin.get(web)).spec.replicas).toBe(0);
  });

  test('a hold comes off one that has been pointed at another workload since it was read', async () => {
    const { autoscaler, group } = await newPair(scaledObject);
    await newWriter().write([taskFor(await group(), { atMost: 0 })]);
    const release = taskFor(await group());
    await admin.patch(autoscaler, { spec: { scaleTargetRef: { name: 'other' } } });

    await newWriter().write([release]);

    expect((await read(autoscaler)).values).toEqual({ min: 1, max: 9 });
  });

  test('the pause stays when another owner plans with a workload that was read before it slept', async () => {
    const { autoscaler, group } = await newPair(scaledObject);
    await newWriter().write([taskFor(await group(), { max: 8 })]);
    const { workload } = await group();
    await newWriter().write([taskFor(await group(), { max: 8 }, { atMost: 0 })]);
    const edit = { owner: { ...owner, workflow: 'policy/other' }, holds: [] };
    const task = {
      group: { workload, scaler: await read(autoscaler) },
      subject: workload,
      intent: { type: 'edit', edit },
    };
    const planned = planTask(task, Date.now());
    expect(planned.plan.after.paused).toBeUndefined();
    const paused = await admin.get(autoscaler);

    await newWriter().write([begin({ ...task, ...planned }, edit.owner)]);

    expect((await read(autoscaler)).values.paused).toBe(0);
    expect((await admin.get(autoscaler)).metadata.resourceVersion).toBe(paused.metadata.resourceVersion);
  });
});

test('a wake by hand is planned again if a deploy has since come to the same size by way of another', async () => {
  const web = deployment({ namespace: await newNamespace(), name: 'web', replicas: 3 });
  await admin.create(web);
  await expect.poll(async () => (await admin.get(web)).status.readyReplicas).toBe(3);
  await newWriter().write([taskFor({ workload: await read(web) }, { atMost: 0 })]);
  await admin.patch(web, { spec: { replicas: 1 } }, { fieldManager: 'kubectl', subresource: 'scale' });
  const task = taskFor({ workload: await read(web) }, { atMost: 0 });
  for (const replicas of [3, 1]) await admin.patch(web, { spec: { replicas } }, { fieldManager: 'git' });

  await newWriter().write([task]);

  expect(readLedger(await read(web)).ledger).toMatchObject({ baseline: { replicas: 1 }, written: { replicas: 0 } });
});

test('a sleep that was planned before the status showed a rollout is planned again', async () => {
  const web = deployment({ namespace: await newNamespace(), name: 'web', replicas: 2 });
  await admin.create(web);
  await expect.poll(async () => (await admin.get(web)).status.readyReplicas).toBe(2);
  const { status } = await admin.get(web);
  await admin.patch(web, { spec: { paused: true, template: { metadata: { annotations: { version: '2' } } } } });
  await expect.poll(async () => (await admin.get(web)).status.observedGeneration).toBe(2);
  const stale = toStored((await kindsNamed(cluster, 'Deployment'))[0]!, { ...(await admin.get(web)), status });

  const [task] = await newWriter().write([taskFor({ workload: stale }, { atMost: 0 })]);

  expect([(await admin.get(web)).spec.replicas, task.plan.members[0].ledger.keptAwake]).toEqual([2, true]);
});
