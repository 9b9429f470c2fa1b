// From the first release to today's worker, and back, as docs/upgrading.md describes it.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, test, vi } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { hashesOf, podHashes, podTemplate } from '../../support/agents.ts';
import { eventually, QUICK, useBcsCrds } from '../../support/autoscaler-cluster.ts';
import { autoscaler } from '../../support/autoscalers.ts';
import { startFabric } from '../../support/fabric.ts';
import { buildFirstRelease } from '../../support/first-release.ts';
import { inSeconds, open, policy, readersOf } from '../../support/holds.ts';
import { newInstall } from '../../support/install.ts';
import { type Keda, PAUSED_REPLICAS, scaledObject, startKeda } from '../../support/keda.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { admin, helm, installCrd, newNamespace, temporalCli } from '../../support/sandbox.ts';
import { entry, schedule, SCHEDULE_CRDS } from '../../support/schedules.ts';
import { runCli, startWorker } from '../../support/worker.ts';

/** Seconds from the first hold to the end of them all. The workers are swapped meanwhile. */
const HOLDS_LAST = 50;
const CPU = 'sandbox.kubetide.dev/cpu';
const { replicas, bounds, traces, scale } = readersOf(admin);

let old: Awaited<ReturnType<typeof buildFirstRelease>>;
let keda: Keda;
useBcsCrds();
beforeAll(async () => {
  [old, keda] = await Promise.all([buildFirstRelease(), startKeda(admin)]);
  await Promise.all(SCHEDULE_CRDS.map((crd) => installCrd(crd)));
});
afterAll(() => keda?.stop());

/** A namespace with a Deployment of 3 for each name, and one under KEDA whose trigger never raises it. */
async function shopWith(...names: string[]) {
  const namespace = keda.serve(await newNamespace({ annotations: { [CPU]: '50m' } }));
  const apps = Object.fromEntries(
    [...names, 'queue'].map((name) => [name, deployment({ namespace, name, replicas: 3 })]),
  );
  const scaled = scaledObject({ namespace, name: 'queue', min: 2, max: 8, trigger: 'failing' });
  for (const object of [...Object.values(apps), scaled]) await admin.create(object);
  const sizes = (...some: string[]) => Promise.all(some.map((name) => replicas(apps[name])()));
  const named = (...some: string[]) => some.map((name) => ({ namespace, kind: 'Deployment', name }));
  return { namespace, apps, scaled, sizes, named };
}

async function outputOf(running: ReturnType<typeof runCli>) {
  const { code, stdout, stderr } = await running;
  if (code !== 0) throw new Error(`exit ${code}: ${stdout}${stderr}`);
  return stdout;
}

describe.concurrent('the first release', () => {
  test("has every workflow go on with today's worker, first beside it and then alone", async ({
    expect,
    onTestFinished,
  }) => {
    const shop = await shopWith('sleeper', 'woken', 'busy', 'batch', 'search', 'orphan', 'measured');
    const { namespace, apps, sizes, named } = shop;
    const search = await admin.create(hpa({ namespace, name: 'search', min: 2, max: 6 }));
    for (const agent of ['tenant', 'followed']) await admin.create(podTemplate(namespace, agent));
    const fabric = await startFabric();
    onTestFinished(fabric.close);
    const env = await newInstall({ KUBETIDE_ALLOWED_NAMESPACES: namespace, KUBETIDE_FABRIC_ADDRESS: fabric.address });
    const [oldWorker, client] = await Promise.all([old.startWorker(env), old.connect(env)]);
    onTestFinished(() => Promise.all([oldWorker.kill(), client.close()]).then(() => undefined));
    const oldCli = (...args: string[]) => outputOf(old.runCli(env, args));

    fabric.start('followed', 'x');
    await client.agents.set({ namespace, agent: 'tenant', instances: ['a', 'b'] });
    await client.agents.follow({ namespace });
    await client.schedules.start({});
    await client.autoscalers.start({ ...QUICK, scaleUpDelay: '0', scaleDownDelay: '1h' });
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'measured' };
    await client.autoscalers.store({
      document: autoscaler({ namespace, name: 'measured' }, { scaleTargetRef, maxInstance: 5 }),
    });

    const until = inSeconds(HOLDS_LAST);
    const window = (name: string, ask: object) => [{ ...open(name, ask), until }];
    await client.policies.apply(policy('nights', named('sleeper', 'woken', 'queue'), window('night', { atMost: 0 })));
    await client.policies.apply(policy('rush', named('busy'), window('rush', { atLeast: 5 })));
    const resize = (name: string) =>
      client.changes.scaleTarget({ namespace, kind: 'Deployment', name, replicas: 4, until });
    const [orphaned, ...changes] = await Promise.all([
      resize('orphan'),
      resize('batch'),
      client.changes.resizeHpa({ namespace, name: 'search', max: 9, until }),
      client.changes.wake({ namespace, kind: 'Deployment', name: 'woken', until }),
    ]);
    // The sweeper must put this one back.
    await temporalCli('workflow', 'terminate', '-n', env.TEMPORAL_NAMESPACE, '-w', orphaned.holdId);
    const held = () => sizes('sleeper', 'queue', 'woken', 'busy', 'batch', 'orphan');
    await eventually(held, [0, 0, 3, 5, 4, 4]);
    await eventually(() => podHashes(namespace, 'followed'), hashesOf('x'));
    const uidsOfPods = async () =>
      (await admin.list(`/api/v1/namespaces/${namespace}/pods`, { labelSelector: 'perper.obecto.com/agent' })).map(
        ({ metadata }) => metadata.uid,
      );
    const agentPods = await uidsOfPods();
    const hasMoved = async () => String(await sizes('sleeper', 'queue', 'batch', 'orphan')) !== '0,0,4,4';
    const firstMove = vi.waitUntil(hasMoved, { timeout: 120_000, interval: 250 }).then(Date.now);

    const worker = await startWorker(env);
    onTestFinished(() => worker.kill().then(() => undefined));
    await scale(apps.busy, 2);
    await oldCli('agents', 'add', 'tenant', 'c', '-n', namespace);
    await eventually(() => podHashes(namespace, 'tenant'), hashesOf('a', 'b', 'c'));
    await vi.waitUntil(async () => (await replicas(apps.busy)()) === 5 || Date.now() > Date.parse(until), {
      timeout: 60_000,
      interval: 250,
    });
    expect(await replicas(apps.busy)()).toBe(5);
    expect(await oldWorker.stop()).toBe(0);

    fabric.start('followed', 'y');
    const sale = await admin.create(schedule(namespace, 'sale', [entry(10)]));
    await admin.patch(`/api/v1/namespaces/${namespace}`, { metadata: { annotations: { [CPU]: '400m' } } });
    await eventually(() => podHashes(namespace, 'followed'), hashesOf('x', 'y'));
    await eventually(async () => (await admin.get(sale)).status, { active: true });
    await eventually(replicas(apps.measured), 5);
    expect(await uidsOfPods()).toEqual(expect.arrayContaining(agentPods));

    expect(await firstMove).toBeGreaterThanOrEqual(Date.parse(until));
    // The first release kept no size for a workload under KEDA, so that one gets its minimum. 2 is what a person set.
    await eventually(held, [3, 2, 3, 2, 3, 3]);
    await eventually(bounds(search), [2, 6]);
    for (const { holdId } of changes)
      expect(await client.changes.ended(holdId)).toMatchObject({ ended: { how: 'expired' }, counts: { failed: 0 } });
    for (const object of [...Object.values(apps), search, shop.scaled]) await eventually(traces(object), []);

    expect(await oldCli('status')).toMatch(/nights[^]*rush/);
    expect(await oldCli('history', '-n', namespace)).toMatch(
      /Deployment\/sleeper.*3 → 0[^]*Deployment\/sleeper.*0 → 3/,
    );
    await oldCli('scale', 'deploy/batch', '-n', namespace, '--replicas', '6', '--for', '1h');
    expect(await oldCli('explain', 'deploy/batch', '-n', namespace)).toContain('scale/batch/');
    await oldCli('revert', 'deploy/batch', '-n', namespace);
    expect([await replicas(apps.batch)(), await traces(apps.batch)()]).toEqual([3, []]);
    for (const name of ['nights', 'rush']) await client.policies.delete(name);
    expect(worker.log()).not.toMatch(/nondeterminism/i);
  });

  test('takes over again after a rollback', async ({ expect, onTestFinished }) => {
    const { namespace, apps, scaled, sizes, named } = await shopWith('sleeper', 'batch');
    const env = await newInstall({ KUBETIDE_ALLOWED_NAMESPACES: namespace });
    const [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env })]);
    onTestFinished(() => Promise.all([worker.kill(), client.close()]).then(() => undefined));
    const cli = (...args: string[]) => outputOf(runCli(env, args));
    await client.policies.apply(policy('nights', named('sleeper', 'queue'), [open('night', { atMost: 0 })]));
    await client.changes.scaleTarget({ namespace, kind: 'Deployment', name: 'batch', replicas: 4, for: '30s' });
    await eventually(() => sizes('sleeper', 'queue', 'batch'), [0, 0, 4]);

    const exported = await cli('export');
    const { targets } = JSON.parse(await cli('holds', '-n', namespace, '-o', 'json'));
    const newer = targets.filter(({ ledgerFormat }) => ledgerFormat > 1);
    expect(newer).toMatchObject([{ name: 'queue' }]);
    for (const { kind, name } of newer) await cli('restore', `${kind}/${name}`, '-n', namespace);
    expect(await sizes('sleeper', 'queue')).toEqual([0, 3]);
    await worker.stop();
    const running = "TaskQueue = 'kubetide' AND ExecutionStatus = 'Running'";
    await temporalCli(
      'workflow',
      'terminate',
      '-n',
      env.TEMPORAL_NAMESPACE,
      '--query',
      running,
      '--reason',
      'rollback',
      '--yes',
    );
    await eventually(() => client.workflows.running(), []);

    const oldWorker = await old.startWorker(env);
    onTestFinished(() => oldWorker.kill().then(() => undefined));
    await outputOf(old.runCli(env, ['apply', '-f', '-'], exported));
    await eventually(async () => (await admin.get(scaled)).metadata.annotations, { [PAUSED_REPLICAS]: '0' });
    expect(await replicas(apps.sleeper)()).toBe(0);
    await eventually(replicas(apps.batch), 3);
    await outputOf(old.runCli(env, ['delete', 'nights']));
    expect(await replicas(apps.sleeper)()).toBe(3);
    for (const object of [...Object.values(apps), scaled]) await eventually(traces(object), []);
  });

  test("has values that today's chart installs", async ({ expect }) => {
    const features = ['hpaDeletion', 'cronJobs', 'keda', 'agents', 'schedules', 'autoscaler'];
    const values = [
      'image.repository=example/kubetide',
      'temporal.address=temporal:7233',
      'agents.namespaces={default}',
    ];
    const flags = [...values, ...features.map((feature) => `${feature}.enabled=true`)].flatMap((one) => ['--set', one]);
    const install = ['install', 'kubetide', 'deploy/helm/kubetide', '-n', await newNamespace(), '--dry-run=server'];
    expect(await helm(...install, '-f', join(old.chart, 'values.yaml'), ...flags)).toContain('kind: Deployment');
  });
});
