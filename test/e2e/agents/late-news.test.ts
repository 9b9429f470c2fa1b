// What an activity learnt earlier must not replace what a later one has reported. The activities are scripted.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, test } from 'vitest';
import { sandbox, uniqueName } from '../../support/sandbox.ts';
import { heartbeatUntil, withScriptedWorker } from '../../support/scripted-worker.ts';

const { address } = sandbox.temporal;
const workflowBundle = { codePath: fileURLToPath(new URL('../../../dist/workflow-bundle.js', import.meta.url)) };

let client: Client;
beforeAll(async () => void (client = new Client({ connection: await Connection.connect({ address }) })));
afterAll(() => client.connection.close());

function sighting(restarts?: number) {
  const memory = { replaced: restarts ? { '86f7e437': restarts } : {}, plans: {} };
  const report = { agrees: true, backEnds: [], statuses: [{ state: 'running', restarts }], statusOf: [0], memory };
  return { report: { ...report, cap: 10 }, digest: `${restarts}` };
}

test.concurrent('a watch that began before a pass, and ends after it, does not undo its count', async ({ expect }) => {
  const started = new Set<string>();
  const released = new Set<string>();
  const hold = (name: string) => (started.add(name), heartbeatUntil(() => released.has(name)));
  let [passes, watches] = [0, 0];
  const activities = {
    readStoredSet: async () => undefined,
    recordAgent: async () => ({ digest: 'recorded' }),
    async reconcileInstances() {
      if (++passes === 1) throw ApplicationFailure.nonRetryable('the cluster is away', 'Unavailable');
      await hold('pass');
      return { ...sighting(1), warnings: [] };
    },
    async watchInstances() {
      await hold(++watches === 1 ? 'watch' : 'later watch');
      return { ...sighting(), hasDrifted: false };
    },
  };
  await withScriptedWorker(address, activities, async (clusterQueue) => {
    const taskQueue = uniqueName('stalling');
    const cluster = { context: 'one', taskQueue: clusterQueue };
    const resolveAgent = async () => ({ cluster, namespace: 'shop', agent: 'tenant', cap: 10 });
    const withWorkflowWorker = async (work: () => Promise<unknown>) => {
      const connection = await NativeConnection.connect({ address });
      const worker = await Worker.create({ connection, taskQueue, workflowBundle, activities: { resolveAgent } });
      await worker.runUntil(work).finally(() => connection.close());
    };
    const args = [{ instances: ['a'] }];
    const handle = await client.workflow.start('reconcileAgent', { workflowId: taskQueue, taskQueue, args });
    const pending = async () => (await handle.describe()).raw.pendingActivities!.length;

    await withWorkflowWorker(() => expect.poll(() => started.size).toBe(2));
    released.add('pass');
    await expect.poll(pending).toBe(1);
    released.add('watch');
    await expect.poll(pending).toBe(0);
    await withWorkflowWorker(async () => {
      await expect.poll(() => started.has('later watch')).toBe(true);
      expect(await handle.query('status')).toMatchObject({ instances: [{ id: 'a', restarts: 1 }] });
      await handle.terminate();
    });
  });
});

test.concurrent("a follower ignores the news of a stream's earlier attempt", async ({ expect }) => {
  const activities = {
    resolveFabric: async () => ({ cluster: { context: 'one' }, namespace: 'shop' }),
    streamFabric: () => heartbeatUntil(() => false),
  };
  await withScriptedWorker(address, activities, async (taskQueue) => {
    const handle = await client.workflow.start('followFabric', { workflowId: taskQueue, taskQueue });
    await handle.signal('fabricNews', { state: 'following', agents: ['a'], refused: [], attempt: 2 });
    await handle.signal('fabricNews', { state: 'retrying', agents: [], refused: [], attempt: 1 });
    await handle.executeUpdate('applied', { args: [{}] });
    expect(await handle.query('status')).toMatchObject({ state: 'following', agents: ['a'] });
    await handle.terminate();
  });
});
