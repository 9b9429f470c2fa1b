// On a Temporal that suggests continuing as new after a few dozen events, so that every workflow does so again and again.
import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { afterAll, describe, test } from 'vitest';
import { DEFAULT_OPTIONS, rulesOf } from '../../src/domain/autoscaler/options.ts';
import { scheduleOptionsSchema } from '../../src/domain/schedules/options.ts';
import { startTemporal } from '../../src/sandbox/temporal.ts';
import { recordHistory } from '../support/histories.ts';
import { open, policy, readersOf } from '../support/holds.ts';
import { deployment, hpa } from '../support/manifests.ts';
import { admin, newNamespace, sandbox, uniqueName } from '../support/sandbox.ts';
import { heartbeatUntil, withScriptedWorker } from '../support/scripted-worker.ts';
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

const AUTOSCALER_SETUP = { cluster: { context: 'one' }, options: DEFAULT_OPTIONS, rules: rulesOf({}) };
const orderFor = (name) => ({ namespace: 'shop', name, from: 1, to: 2, reason: 'busy', seen: { stamp: '' } });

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

  test('the autoscaler goes on beside a scale that hangs, and a stop that comes meanwhile is not lost', async ({
    expect,
  }) => {
    const toScale = ['stuck', 'second', 'third'];
    const scaled = new Set();
    let isStuck = true;
    const activities = {
      checkAutoscalerInput: async () => AUTOSCALER_SETUP,
      async watchAutoscalers() {
        await heartbeatUntil(() => toScale.length > 0);
        return { orders: [orderFor(toScale.shift())], changes: [] };
      },
      async scaleAutoscalerTarget({ order: { name } }) {
        await heartbeatUntil(() => name !== 'stuck' || !isStuck);
        return { outcome: 'scaled' };
      },
      recordAutoscalerScale: async ({ order }) => void scaled.add(order.name),
    };
    await withScriptedWorker(temporal.address, activities, async (taskQueue) => {
      const { workflow } = install.client.workflows.temporal;
      const handle = await workflow.start('autoscaler', { workflowId: taskQueue, taskQueue });
      const timers = async () => (await handle.fetchHistory()).events.filter((one) => one.timerStartedEventAttributes);
      await expect.poll(timers).not.toEqual([]);
      toScale.splice(0, Infinity, 'late');
      await expect.poll(() => scaled.has('late')).toBe(true);

      await handle.cancel();
      isStuck = false;
      await expect.poll(async () => (await handle.describe()).status.name).toBe('CANCELLED');
      expect([scaled.has('stuck'), (await handle.describe()).runId]).toEqual([true, handle.firstExecutionRunId]);
      await recordHistory(install.client, 'autoscaler-stopped-while-busy', taskQueue);
    });
  });

  test('the autoscaler renews although slow scales always overlap, and counts each', async ({ expect }) => {
    const [ordered, counted] = [[], []];
    // The first ten scales have results so large that they make the history overlong.
    const paddings = Array(10).fill('x'.repeat(1_700_000));
    const runs = new Set();
    const activities = {
      checkAutoscalerInput: async () => AUTOSCALER_SETUP,
      async watchAutoscalers() {
        runs.add(Context.current().info.workflowExecution.runId);
        await heartbeatUntil(() => runs.size === 1);
        // Without a pause, hundreds of scales would pile up before the first has finished.
        await Context.current().sleep(300);
        const names = Array.from({ length: ordered.length === 0 ? 10 : 1 }, (_, at) => `web-${ordered.length + at}`);
        ordered.push(...names);
        return { orders: names.map(orderFor), changes: [] };
      },
      // Longer than a run waits for its scales before it watches again.
      scaleAutoscalerTarget: () =>
        Context.current()
          .sleep(6000)
          .then(() => ({ outcome: 'scaled', padding: paddings.pop() })),
      recordAutoscalerScale: async ({ order }) => void counted.push(order.name),
    };
    await withScriptedWorker(temporal.address, activities, async (taskQueue) => {
      const { workflow } = install.client.workflows.temporal;
      const handle = await workflow.start('autoscaler', { workflowId: taskQueue, taskQueue });
      await expect.poll(() => runs.size, { timeout: 90_000 }).toBe(2);
      expect(new Set(counted)).toEqual(new Set(ordered));
      await handle.terminate();
    });
  });

  test('the autoscaler keeps its options and decisions, on a worker that has lost its context', async ({ expect }) => {
    let wanted = 0;
    let hasContext = true;
    const activities = {
      async checkAutoscalerInput({ tolerance }) {
        if (!hasContext) throw ApplicationFailure.nonRetryable('cluster "one" not found', 'NotFound');
        return { ...AUTOSCALER_SETUP, options: { ...DEFAULT_OPTIONS, tolerance } };
      },
      async watchAutoscalers({ known }) {
        await heartbeatUntil(() => Object.keys(known.rests).length < wanted);
        return { orders: [orderFor(`web-${wanted}`)], changes: [] };
      },
      scaleAutoscalerTarget: async () => ({ outcome: 'scaled' }),
      recordAutoscalerScale: async () => undefined,
    };
    await withScriptedWorker(temporal.address, activities, async (taskQueue) => {
      const { workflow } = install.client.workflows.temporal;
      const handle = await workflow.start('autoscaler', { workflowId: taskQueue, taskQueue });
      await handle.executeUpdate('configure', { args: [{ tolerance: 0.5 }] });
      hasContext = false;
      await acrossRuns('autoscaler-continued', taskQueue, async (count) => {
        wanted = count;
        await expect.poll(async () => (await handle.query('status')).recent).toHaveLength(count);
      });
      expect(await handle.query('status')).toMatchObject({ cluster: 'one', options: { tolerance: 0.5 } });
      await handle.terminate();
    });
  });

  test('a follower goes on if its stream breaks just as it is being closed', async ({ expect }) => {
    let streams = 0;
    const activities = {
      resolveFabric: async () => ({ cluster: { context: 'one' }, namespace: 'shop' }),
      async streamFabric() {
        streams++;
        await heartbeatUntil(() => false).catch(() => Promise.reject(new Error('the stream broke')));
      },
    };
    await withScriptedWorker(temporal.address, activities, async (taskQueue) => {
      const { workflow } = install.client.workflows.temporal;
      const handle = await workflow.start('followFabric', { workflowId: taskQueue, taskQueue });
      await expect.poll(() => streams).toBe(1);
      const agents = [];
      while (agents.length < 24) {
        agents.push(`agent-${agents.length}`);
        await handle.signal('fabricNews', { state: 'following', agents, refused: [] });
      }
      await expect.poll(() => streams).toBeGreaterThan(1);
      expect(await handle.query('status')).toMatchObject({ agents });
      await handle.terminate();
    });
  });

  test('the schedules go on, although the worker has lost their context since they began', async ({ expect }) => {
    let [checks, reports] = [0, 0];
    const activities = {
      async checkSchedulesInput() {
        if (++checks > 1) throw ApplicationFailure.nonRetryable('cluster "one" not found', 'NotFound');
        return { cluster: { context: 'one' }, options: scheduleOptionsSchema.parse({}), who: { by: 'ops' } };
      },
      async followSchedules() {
        await heartbeatUntil(() => reports < 12);
        const overview = { schedules: ++reports, active: 0, hpas: 0, partial: false, problemCount: 0, problems: [] };
        return { overview, digest: String(reports), changeCount: 0, changes: [] };
      },
    };
    await withScriptedWorker(temporal.address, activities, async (taskQueue) => {
      const { workflow } = install.client.workflows.temporal;
      const handle = await workflow.start('scalingSchedules', { workflowId: taskQueue, taskQueue });
      await expect
        .poll(() => handle.query('status'))
        .toMatchObject({ configured: { by: 'ops' }, overview: { schedules: 12 } });
      const first = await workflow.getHandle(taskQueue, handle.firstExecutionRunId).fetchHistory();
      const { newExecutionRunId } = first.events.at(-1).workflowExecutionContinuedAsNewEventAttributes;
      await recordHistory(install.client, 'scaling-schedules-continued', taskQueue, newExecutionRunId);
      await handle.terminate();
    });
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
      await expect.poll(() => workflows.query('sweep/sandbox', 'status')).toMatchObject({ restored: swept });
    }
    expect(await replicas(web)()).toBe(1);
    await recordHistory(install.client, 'sweep-continued', 'sweep/sandbox', firstRun);
  });
});
