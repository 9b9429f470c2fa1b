import { allHandlersFinished, condition, continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import type { ResolvedRollout } from '../../activities/agents/rollout.ts';
import { nameIds } from '../../domain/agents/audit.ts';
import type { RolloutInput } from '../../domain/agents/input.ts';
import { rolloutDetails, type RolloutStatus } from '../../domain/agents/rollout.ts';
import { MINUTE } from '../../domain/duration.ts';
import { markdownText } from '../../domain/text.ts';
import { locally, persistently, promptly } from '../support/calls.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { workflow } from '../support/failures.ts';
import { onStatus, onUpdate } from '../support/messages.ts';
import { rolloutStatusQuery, rolloutUpdates } from './messages.ts';

interface Rollout extends ResolvedRollout {
  status: RolloutStatus;
}

/** Replaces an agent's pods of an older template, a few at a time, and stops at the first new one that fails. */
export const rollOutAgent = workflow(async (input: RolloutInput, carried?: Rollout): Promise<RolloutStatus> => {
  const rollout = carried ?? (await begin(input));
  const { status } = rollout;
  const isOver = (): boolean => status.state === 'complete' || status.state === 'failed';
  const update = (news: Partial<RolloutStatus>): RolloutStatus => {
    if (!isOver()) setCurrentDetails(rolloutDetails(Object.assign(status, news)));
    return status;
  };
  onStatus(rolloutStatusQuery, () => status);
  onUpdate(rolloutUpdates.pause, { description: 'Begins no more batches', handle: () => update({ state: 'paused' }) });
  onUpdate(rolloutUpdates.resume, { description: 'Goes on', handle: () => update({ state: 'progressing' }) });

  while (!isOver()) {
    await condition(() => status.state !== 'paused');
    if (shouldContinueAsNew()) return continueAsNew<typeof rollOutAgent>(input, rollout);
    await step(rollout, update);
  }
  await condition(allHandlersFinished);
  return status;
});

async function begin(input: RolloutInput): Promise<Rollout> {
  const resolved = await locally('Check the input').resolveRollout(input);
  const { context: cluster, ...agent } = resolved.place;
  const progress = { startedAt: new Date().toISOString(), replaced: 0, outdated: 0, replacing: [] };
  return { ...resolved, status: { cluster, ...agent, state: 'progressing', ...resolved.who, ...progress } };
}

/** Each step reads the cluster anew, so it follows changes to the set and to the template. */
async function step(rollout: Rollout, update: (news: Partial<RolloutStatus>) => void): Promise<void> {
  const { cluster, place, who, batchSize, minReady, readyTimeout, status } = rollout;
  // A dead cluster fails the start, where someone waits, but only delays a rollout that is under way.
  const { planRollout } = (status.replaced === 0 ? promptly : persistently)(
    cluster,
    'Find the pods of an older template',
  );
  const { batch, outdated } = await planRollout({ ...place, batchSize });
  update({ outdated, ...(batch.length === 0 && { state: 'complete' }) });
  if (status.state !== 'progressing') return;

  const replacing = batch.map(({ id }) => id);
  update({ replacing });
  const longest = readyTimeout + minReady;
  const { replaceAgentPods } = persistently(cluster, `Replace ${markdownText(nameIds(replacing))}`, {
    startToCloseTimeout: longest + MINUTE,
  });
  const { problem } = await replaceAgentPods({ ...place, ...who, batch, minReady, deadline: Date.now() + longest });
  const progress = { replacing: [], replaced: status.replaced + batch.length, outdated: outdated - batch.length };
  update(problem === undefined ? progress : { ...progress, state: 'failed', problem });
}
