// On a Temporal that suggests continuing as new after a few dozen events, so that every workflow does so again and again.
import { afterAll, describe, test } from 'vitest';
import { startTemporal } from '../../src/sandbox/temporal.ts';
import { recordHistory } from '../support/histories.ts';
import { open, policy, readersOf } from '../support/holds.ts';
import { deployment, hpa } from '../support/manifests.ts';
import { admin, newNamespace, sandbox, uniqueName } from '../support/sandbox.ts';
import { useWorker } from '../support/worker.ts';

const temporal = await startTemporal({ dynamicConfig: { 'limit.historyCount.suggestContinueAsNew': 24 } });
afterAll(() => temporal.stop());
const install = useWorker(async () => ({
  ...sandbox.env,
  TEMPORAL_ADDRESS: temporal.address,
  KUBETIDE_INSTALL_ID: uniqueName('install'),
}));
const { replicas, bounds, traces } = readersOf(admin);

/** Runs `step` until the workflow has continued as new twice, and records the run in between. */
async function acrossRuns(name, id, step) {
  const runId = async () => (await install.client.workflows.temporal.workflow.getHandle(id).describe()).runId;
  const runs = new Set([await runId()]);
  for (let count = 1; runs.size < 3; count++) runs.add(await step(count).then(runId));
  await recordHistory(install.client, name, id, [...runs][1]);
}

describe.concurrent('continuing as new', () => {
  test('a policy follows each edit, and still finds what its old targets held', async ({ expect }) => {
    const namespaces = await Promise.all([newNamespace(), newNamespace()]);
    const webs = namespaces.map((namespace) => deployment({ namespace, name: 'web', replicas: 1 }));
    for (const web of webs) await admin.create(web);
    const moveTo = async (count) => {
      await install.client.policies.apply(
        policy('moving', [{ namespace: namespaces[count % 2] }], [open('night', { atMost: 0 })]),
      );
      await expect.poll(() => Promise.all(webs.map((web) => replicas(web)()))).toEqual([count % 2, 1 - (count % 2)]);
    };
    await moveTo(0);
    await acrossRuns('policy-continued', 'policy/moving', moveTo);
    await install.client.policies.delete('moving');
    expect(await Promise.all(webs.map((web) => traces(web)()))).toEqual([[], []]);
  });

  test('a resize counts each extension, remembers its first pass, and reverts', async ({ expect }) => {
    const namespace = await newNamespace();
    const scaler = hpa({ namespace, name: 'web', min: 2, max: 10 });
    await admin.create(scaler);
    const { changes } = install.client;
    const first = await changes.resizeHpa({ namespace, name: 'web', min: 5, for: '1h' });
    await acrossRuns('resize-continued', first.holdId, async (count) => {
      const { until } = await changes.extend(first.holdId, { for: '1m' });
      expect(Date.parse(until) - Date.parse(first.until)).toBe(count * 60_000);
    });
    await changes.revert(first.holdId);
    expect(await changes.ended(first.holdId)).toMatchObject({ targets: first.targets, ended: { how: 'reverted' } });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[2, 10], []]);
  });

  test('the sweeper keeps its count', async ({ expect }) => {
    const namespace = await newNamespace();
    const web = deployment({ namespace, name: 'web', replicas: 1 });
    await admin.create(web);
    const { changes, workflows } = install.client;
    const runId = async () => (await workflows.temporal.workflow.getHandle('sweep/sandbox').describe()).runId;
    const firstRun = await expect.poll(runId).toBeDefined().then(runId);
    let swept = 0;
    while ((await runId()) === firstRun) {
      const { holdId } = await changes.scaleTarget({ namespace, kind: 'deploy', name: 'web', replicas: 0, for: '5s' });
      await workflows.terminate(holdId, 'test');
      swept++;
      await expect.poll(() => workflows.status('sweep/sandbox')).toMatchObject({ restored: swept });
    }
    expect(await replicas(web)()).toBe(1);
    await recordHistory(install.client, 'sweep-continued', 'sweep/sandbox', firstRun);
  });
});
