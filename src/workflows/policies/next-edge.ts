import { condition } from '@temporalio/workflow';
import { headStartAt, nextEdge, type Evaluation, type PolicyState } from '../../domain/policies/state.ts';
import { short } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { watch } from '../watch/watch.ts';

/**
 * Waits until a policy's next edge is close, and returns it. Undefined if interrupted, or if the contexts change.
 * Where namespaces start early it waits for the edge itself, since no other pass is made during a head start.
 */
export async function untilNextEdge(
  state: PolicyState,
  evaluation: Evaluation,
  { now, startsEarly }: { now: number; startsEarly: boolean },
  isInterrupted: () => boolean,
): Promise<number | undefined> {
  const edge = nextEdge(state, evaluation, now);
  const { directoryHash: hash } = evaluation;
  let isOver = false;
  const shouldStop = (): boolean => isOver || isInterrupted();

  const wait = async (): Promise<number | undefined> => {
    if (edge === undefined) return condition(shouldStop).then(() => undefined);
    const timeout = Math.max(1, (startsEarly ? edge : headStartAt(edge, now)) - Date.now());
    return (await condition(shouldStop, timeout, { summary: summaryOf(state, evaluation) })) ? undefined : edge;
  };
  const watchContexts = async (known: string): Promise<void> => {
    await watch({}, 'Watch for new clusters', 'watchDirectory', { hash: known }).catch(failureOf);
    isOver = true;
  };
  const [reached] = await Promise.all([
    wait().finally(() => (isOver = true)),
    hash === undefined ? undefined : unless(shouldStop, () => watchContexts(hash)),
  ]);
  return reached;
}

function summaryOf({ paused }: PolicyState, { next }: Evaluation): string {
  if (paused !== undefined || next === null) return 'Until a hold runs out';
  return short(`Until ${next.localTime}, then ${next.windows.join(', ') || 'own sizes'}`);
}
