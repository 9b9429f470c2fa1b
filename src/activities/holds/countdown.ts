import { setTimeout as delay } from 'node:timers/promises';
import { activityInfo, CancelledFailure, getClient } from '@temporalio/activity';
import { ActivityCancelledError } from '@temporalio/client';
import { KubetideError } from '../../domain/errors.ts';
import { now } from '../../kube/clock.ts';
import type { PassOptions } from '../../kube/holds/pass.ts';

/** Long enough to plan for some thousands of objects. A message that comes later than this cannot stop the writes. */
const LAST_CALL = 1000;
const ANSWER_TIME = 5000;

/** Inside a pass that was scheduled ahead of its edge: when it may plan, and when it may write. */
export function countdownTo(
  edge: number | undefined,
  signal: AbortSignal,
): Pick<PassOptions, 'planAfter' | 'notBefore'> {
  if (edge === undefined) return {};
  // The task's own time bounds the wait, should the clock not have been measured.
  const wait = edge - Math.max(now(), activityInfo().currentAttemptScheduledTimestampMs);
  if (wait <= 0) return {};
  const notBefore = delay(wait + 1, undefined, { signal });
  const planAfter = wait > LAST_CALL ? delay(wait - LAST_CALL, undefined, { signal }).then(confirm) : undefined;
  // A pass that fails early never waits for them.
  void Promise.allSettled([notBefore, planAfter]);
  return { planAfter, notBefore };
}

/** Asks Temporal whether the pass is still wanted. Ordinary heartbeats would bring that news seconds late. */
async function confirm(): Promise<void> {
  const client = getClient();
  try {
    await client.withDeadline(Date.now() + ANSWER_TIME, () => client.activity.heartbeat(activityInfo().taskToken));
  } catch (error) {
    if (error instanceof ActivityCancelledError) throw new CancelledFailure('cancelled');
    throw new KubetideError('Unavailable', 'Temporal did not confirm that the pass is still wanted');
  }
}
