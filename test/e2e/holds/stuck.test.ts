// Workflows that cannot go on, and one way in which they could come to that.
import { setTimeout as delay } from 'node:timers/promises';
import { onTestFinished, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { askAgainIfOvertaken } from '../../../src/domain/overtaken-query.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { newInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { admin, newNamespace } from '../../support/sandbox.ts';
import { startWorker } from '../../support/worker.ts';

const { replicas, traces } = readersOf(admin);

async function start() {
  const [env, namespace] = await Promise.all([newInstall(), newNamespace()]);
  const web = deployment({ namespace, name: 'web', replicas: 3 });
  const [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env }), admin.create(web)]);
  onTestFinished(async () => {
    await Promise.all([worker.kill(), client.close()]);
  });
  return { env, namespace, web, worker, client };
}

test('the sweeper ends the hold of a workflow whose tasks keep failing', async ({ expect }) => {
  const { namespace, web, client } = await start();
  const change = { namespace, kind: 'Deployment', name: 'web', replicas: 0, for: '10s' };
  const { holdId: id } = await client.changes.scaleTarget(change);
  await client.workflows.terminate(id, 'to make way for one that never runs');
  await client.workflows.start({ type: 'ofAnotherVersion', id, input: {}, summary: 'Never runs' });
  expect(await replicas(web)()).toBe(0);

  await expect.poll(traces(web), { timeout: 90_000 }).toEqual([]);

  expect([await replicas(web)(), await client.workflows.isRunning(id)]).toEqual([3, true]);
});

test('events that overtake a query are dealt with at their own time, and the query is answered', async ({ expect }) => {
  const { env, namespace, worker, client } = await start();
  await client.policies.apply(policy('rush', [{ namespace }], [open('rush', { atLeast: 5 })]));
  const handle = client.workflows.temporal.workflow.getHandle('policy/rush');
  const isAtRest = async () => {
    const { raw, historyLength } = await handle.describe();
    await delay(1500);
    const isBusy = raw.pendingWorkflowTask || raw.pendingActivities?.length;
    return !isBusy && historyLength === (await handle.describe()).historyLength;
  };
  await expect.poll(isAtRest).toBe(true);
  await worker.kill();

  // No task is due, so the query gets one of its own. That waits for the next worker, which then finds the signal too.
  const answer = askAgainIfOvertaken(() => handle.query('status'));
  await delay(7000);
  await handle.signal('revisit', { context: 'nowhere', namespace, apiVersion: 'apps/v1', kind: 'Deployment' });
  const next = await startWorker(env);
  onTestFinished(async () => {
    await next.kill();
  });

  expect(await answer).toMatchObject({ state: 'running' });
  const sinceSignal = async () => {
    const { events } = await handle.fetchHistory();
    return events.slice(
      events.findIndex((it) => it.workflowExecutionSignaledEventAttributes?.signalName === 'revisit'),
    );
  };
  const isLocalActivity = (event) => event.markerRecordedEventAttributes?.markerName === 'core_local_activity';
  await expect.poll(async () => (await sinceSignal()).some(isLocalActivity)).toBe(true);
  const events = await sinceSignal();
  const [{ data }] = events.find(isLocalActivity).markerRecordedEventAttributes.details.data.payloads;
  const calendarReadAt = JSON.parse(Buffer.from(data).toString()).complete_time.seconds;
  expect(calendarReadAt).toBeGreaterThanOrEqual(Number(events[0].eventTime.seconds));
});
