import {
  ApplicationFailure,
  condition,
  patched,
  proxyActivities,
  setHandler,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.ts';
import { isSubscribed, type Subscribed, type Subscription, type WatchEnd } from '../../domain/watch/subscription.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { watchOptions } from '../support/calls.ts';
import { rollCallSignal, subscriptionsQuery, watchEndedSignal } from './messages.ts';

type InputOf<Name extends keyof Activities> = Parameters<Activities[Name]>[0];
type ResultOf<Name extends keyof Activities> = Exclude<Awaited<ReturnType<Activities[Name]>>, Subscribed>;
type AnyInput = Record<keyof Activities, (input: object) => Promise<unknown>>;

interface Waiting extends Partial<Subscribed> {
  end?: WatchEnd;
  /** The workers of the latest roll call since it began. */
  present?: unknown[];
}

/** By subscription id. Each run has its own copy of this module. */
const waiting = new Map<string, Waiting>();

/**
 * Waits for the result of a watch, which is an activity made by `Watches.activity`. Waiting costs nothing in Temporal.
 * If its worker goes, the watch starts again on another with the same input. A workflow has at most one watch of each
 * name in a cluster: a new one replaces the last.
 */
export function watch<Name extends keyof Activities>(
  cluster: Pick<ClusterRef, 'taskQueue'>,
  summary: string,
  name: Name,
  input: InputOf<Name> & object,
): Promise<ResultOf<Name>> {
  const activities: AnyInput = proxyActivities<AnyInput>(watchOptions(cluster, summary));
  const start = (subscription?: Subscription): Promise<unknown> => activities[name]({ ...input, subscription });
  // This function is not async, so that old histories see their activity's result no later than they did.
  const result = patched('watches-in-workers') ? subscribe(start) : start();
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- a signal carries what the activity would have returned
  return result as Promise<ResultOf<Name>>;
}

async function subscribe(start: (subscription: Subscription) => Promise<unknown>): Promise<unknown> {
  setHandlers();
  for (;;) {
    const end = await subscribeOnce(start);
    if (end?.outcome === 'returned') return end.result;
    if (end?.outcome === 'failed') throw ApplicationFailure.nonRetryable(end.failure.message, end.failure.type);
  }
}

/** Undefined if the worker has gone. */
async function subscribeOnce(start: (subscription: Subscription) => Promise<unknown>): Promise<WatchEnd | undefined> {
  const id = uuid4();
  const state: Waiting = {};
  waiting.set(id, state);
  try {
    const answer = await start({ id, taskQueue: workflowInfo().taskQueue });
    if (!isSubscribed(answer)) return { outcome: 'returned', result: answer };
    state.watchedBy = answer.watchedBy;
    await condition(() => state.end !== undefined || state.present?.includes(answer.watchedBy) === false);
    return state.end;
  } finally {
    waiting.delete(id);
  }
}

function setHandlers(): void {
  const onEnd = (id: unknown, end?: WatchEnd): void => {
    const state = waiting.get(String(id));
    if (state !== undefined) state.end ??= end;
  };
  const onRollCall = (present: unknown): void => {
    if (Array.isArray(present)) for (const state of waiting.values()) state.present = present;
  };
  setHandler(watchEndedSignal, onEnd, { description: 'From a worker: a watch has something to tell' });
  setHandler(rollCallSignal, onRollCall, { description: 'From a worker: only these workers still run their watches' });
  setHandler(
    subscriptionsQuery,
    () => Object.fromEntries([...waiting].map(([id, { watchedBy }]) => [id, { watchedBy }])),
    {
      description: 'The watches that this workflow waits for, and their workers',
    },
  );
}
