import { setTimeout as delay } from 'node:timers/promises';
import { withHashes, without, type Ids } from '../../domain/agents/ids.ts';
import { progressOf, type WaitResult, type WaitTask } from '../../domain/agents/wait.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { readLive, readWatched } from './reads.ts';

/** Asks an agent's workflow which of these ids are in its set, and what holds it up. Undefined if it is not running. */
export type AskAgent = (ids: Ids) => Promise<{ inSet: Ids; problem?: string } | undefined>;

/** Only the workflow knows whether an id without a pod is still wanted. It is asked this often, about this many. */
export const ASK_INTERVAL = 3000;
const MOST_ASKED = 100;
const PAUSE = 100;

/** Resolves when the change is complete, when one of its ids has left the set, or at the deadline. */
export function waitForChange(
  cluster: Cluster,
  task: WaitTask,
  ask: AskAgent,
  call: Call & { signal: AbortSignal },
): Promise<WaitResult> {
  let wanted = withHashes(task.ids);
  let askAt = Date.now() + ASK_INTERVAL;
  let cause: string | undefined;
  return cluster.observe(call.signal, async (observer) => {
    const look = async (): Promise<WaitResult> => {
      const objects = await readWatched(observer, task);
      let { missing, ...progress } = progressOf(task, wanted, objects);
      // The cache may still show the pod that the change has replaced.
      if (!progress.problem)
        ({ missing, ...progress } = progressOf(task, wanted, await readLive(cluster.api, task, call)));
      if (!progress.problem) return { outcome: 'agreed', ...progress };
      if (Date.now() < askAt) return { outcome: 'pending', ...progress };
      askAt = Date.now() + ASK_INTERVAL;
      const asked = missing.slice(0, MOST_ASKED);
      const answer = await ask(asked);
      cause = answer === undefined ? 'the agent is not running' : answer.problem;
      const left = without(asked, answer?.inSet ?? asked);
      if (left.length > 0 && !objects.templates[0]?.runsOnce) return { outcome: 'superseded', ...progress };
      // These have run once and gone before they were seen.
      wanted = wanted.filter(({ id }) => !left.includes(id));
      return { outcome: 'pending', ...progress };
    };
    for (;;) {
      const result = await look().catch((error: unknown): WaitResult => {
        if (!(error instanceof KubetideError)) throw error;
        return { outcome: 'pending', instances: [], problem: error.message };
      });
      if (result.outcome !== 'pending') return result;
      if (Date.now() >= task.deadline)
        return { ...result, problem: [result.problem, cause].filter(Boolean).join(': ') };
      await observer.nextChange(Math.min(task.deadline, Date.now() + ASK_INTERVAL));
      await delay(PAUSE + wanted.length / 20, undefined, { signal: call.signal });
    }
  });
}
