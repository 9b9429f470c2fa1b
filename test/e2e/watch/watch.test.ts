import { describe, test } from 'vitest';
import { watchEndedSignal, rollCallSignal } from '../../../src/workflows/watch/messages.ts';
import { recordHistory } from '../../support/histories.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { admin, newNamespace, temporalCli } from '../../support/sandbox.ts';
import { pendingActivitiesOf, watchersOf } from '../../support/watches.ts';

const install = useInstall();
const { replicas, scale } = readersOf(admin);

/** A policy that holds one Deployment at 3 or more, once its watch has left its activity. */
async function watched(expect, otherTargets: object[] = []) {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 1 });
  await admin.create(web);
  const targets = [{ namespace }, ...otherTargets];
  await install.client.policies.apply(policy(namespace, targets, [open('rush', { atLeast: 3 })]));
  const id = `policy/${namespace}`;
  const isWatched = () => expect.poll(() => watchersOf(install.client, id)).toEqual([expect.any(String)]);
  // Until then the one watch may be that of its pods, which ends once they are Ready.
  await expect.poll(() => install.client.policies.status(namespace)).toMatchObject({ settled: true });
  await isWatched();
  const repairs = async (size: number) => {
    await scale(web, size);
    await expect.poll(replicas(web)).toBe(3);
  };
  return { id, namespace, isWatched, repairs, handle: install.client.workflows.temporal.workflow.getHandle(id) };
}

describe.concurrent('a watch that runs in a worker', () => {
  test('needs no activity to repair drift and to hold a new workload', async ({ expect }) => {
    const { id, namespace, isWatched, repairs } = await watched(expect);
    expect(await pendingActivitiesOf(install.client, id)).toEqual([]);
    await repairs(2);
    await isWatched();
    const api = deployment({ namespace, name: 'api', replicas: 1 });
    await admin.create(api);
    await expect.poll(replicas(api)).toBe(3);
  });

  test.for(['sweep/sandbox', 'watch/sandbox'])('serves %s too', async (id, { expect }) => {
    await expect.poll(() => watchersOf(install.client, id)).toEqual([expect.any(String)]);
    await expect.poll(() => pendingActivitiesOf(install.client, id)).toEqual([]);
    if (id === 'watch/sandbox') await recordHistory(install.client, 'watch-cluster', id);
  });

  test('goes on beside a claim whose targets cannot be read', async ({ expect }) => {
    const [sound] = await Promise.all([
      watched(expect),
      watched(expect, [{ namespace: 'default', kinds: ['nothings.example.com'] }]),
    ]);
    await sound.repairs(2);
  });

  test('starts again when a roll call lacks its worker, and ignores what is not meant for it', async ({ expect }) => {
    const { id, handle, isWatched, repairs } = await watched(expect);
    const passes = async () =>
      (await handle.fetchHistory()).events.filter(
        (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'passHolds',
      ).length;
    const subscriptions = async () => Object.keys(await handle.query('subscriptions'));
    const [before, first] = [await passes(), await subscriptions()];
    await handle.signal(watchEndedSignal, 'an earlier watch', { outcome: 'returned' });
    await handle.signal(rollCallSignal, 'not a list');
    await handle.signal(rollCallSignal, await watchersOf(install.client, id));
    expect(await subscriptions()).toEqual(first);

    await handle.signal(rollCallSignal, ['another worker']);
    await expect.poll(subscriptions).not.toEqual(first);
    await isWatched();
    expect(await passes()).toBe(before);
    await repairs(2);
    await recordHistory(install.client, 'policy-roll-call', id);
  });

  test('is started again for a run that was reset to a watch that has ended', async ({ expect }) => {
    const { id, handle, isWatched, repairs } = await watched(expect);
    const { events } = await handle.fetchHistory();
    const waiting = events.findLast((event) => event.workflowTaskCompletedEventAttributes);
    await repairs(2);
    await isWatched();
    const reset = ['--event-id', String(waiting.eventId), '--reapply-exclude', 'All', '--reason', 'a test'];
    await temporalCli('workflow', 'reset', '-n', install.env.TEMPORAL_NAMESPACE, '-w', id, ...reset);
    await repairs(1);
  });
});
