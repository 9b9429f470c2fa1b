// Users and running workflows depend on these names. A release may add one, and must never change or remove one.
import { ApplicationFailure, Client, Connection } from '@temporalio/client';
import { expect, test } from 'vitest';
import { DEFAULT_OPTIONS, rulesOf } from '../../src/domain/autoscaler/options.ts';
import { scheduleOptionsSchema } from '../../src/domain/schedules/options.ts';
import { sandbox } from '../support/sandbox.ts';
import { heartbeatUntil, withScriptedWorker } from '../support/scripted-worker.ts';

const OF_AGENTS = ['addInstances', 'removeInstances', 'setInstances'];
const OF_RESIZES = { updates: ['applied', 'extend', 'keep', 'revert'], signals: [], queries: ['status'] };

const MESSAGES = {
  scalingPolicy: { updates: ['pause', 'remove', 'resume', 'setPolicy'], signals: ['revisit'], queries: ['status'] },
  resizeHpa: OF_RESIZES,
  scaleTarget: OF_RESIZES,
  wake: { updates: ['applied', 'extend', 'revert'], signals: [], queries: ['status'] },
  reconcileAgent: { updates: OF_AGENTS, signals: OF_AGENTS, queries: ['revision', 'status'] },
  rollOutAgent: { updates: ['pause', 'resume'], signals: [], queries: ['status'] },
  followFabric: { updates: ['applied'], signals: ['fabricNews'], queries: ['status'] },
  scalingSchedules: { updates: ['configure'], signals: [], queries: ['status'] },
  autoscaler: { updates: ['configure'], signals: [], queries: ['status'] },
  sweep: { updates: [], signals: [], queries: ['status'] },
};

const cluster = { context: 'one' };
const refuse = () => Promise.reject(ApplicationFailure.nonRetryable('far enough', 'InvalidInput'));
const idle = () => heartbeatUntil(() => false);

// Each workflow gets only as far as it must to have set its handlers. One that has failed still answers.
const activities = {
  admitPolicy: refuse,
  admitChange: refuse,
  resolveCluster: refuse,
  resolveAgent: async () => ({ cluster, namespace: 'shop', agent: 'tenant', cap: 1 }),
  readStoredSet: idle,
  resolveRollout: async () => ({ cluster, place: { ...cluster, namespace: 'shop', agent: 'tenant' } }),
  planRollout: idle,
  resolveFabric: async () => ({ cluster, namespace: 'shop' }),
  streamFabric: idle,
  checkSchedulesInput: async () => ({ cluster, options: scheduleOptionsSchema.parse({}) }),
  followSchedules: idle,
  checkAutoscalerInput: async () => ({ cluster, options: DEFAULT_OPTIONS, rules: rulesOf({}) }),
  watchAutoscalers: idle,
};

const namesOf = (definitions: Array<{ name: string }> = []) =>
  definitions
    .map(({ name }) => name)
    .filter((name) => !name.startsWith('__'))
    .toSorted();

test('each workflow takes the messages that it was released with', async ({ onTestFinished }) => {
  const connection = await Connection.connect({ address: sandbox.temporal.address });
  onTestFinished(() => connection.close());
  const { workflow } = new Client({ connection });

  await withScriptedWorker(sandbox.temporal.address, activities, async (taskQueue) => {
    const options = { taskQueue, args: [{ instances: [] }], workflowExecutionTimeout: '2m' };
    const messagesOf = async (type: string) => {
      const { definition } = await workflow.getHandle(`${taskQueue}/${type}`).query('__temporal_workflow_metadata');
      return {
        updates: namesOf(definition.updateDefinitions),
        signals: namesOf(definition.signalDefinitions),
        queries: namesOf(definition.queryDefinitions),
      };
    };
    for (const type of Object.keys(MESSAGES))
      await workflow.start(type, { ...options, workflowId: `${taskQueue}/${type}` });
    for (const [type, messages] of Object.entries(MESSAGES))
      await expect.poll(() => messagesOf(type), { message: type }).toEqual(messages);
  });
});
