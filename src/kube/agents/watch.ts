import { setTimeout as delay } from 'node:timers/promises';
import { withHashes } from '../../domain/agents/ids.ts';
import { fingerprintOf, hasWork, planFor } from '../../domain/agents/plan.ts';
import { reportOf, withDigest } from '../../domain/agents/report.ts';
import type { WatchResult, WatchTask } from '../../domain/agents/task.ts';
import type { Observer } from '../client/observer.ts';
import { readWatched } from './reads.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Cluster } from '../client/cluster.ts';
import { AGENT_RECORDS } from './record.ts';
import { warnOfBudgets } from './writes.ts';

/** A watch lags behind the pass before it, so what it shows must last this long to count. */
const SETTLE = 200;

/** Resolves when there is work to do, or something new to report. It changes nothing. */
export async function watchAgent(
  cluster: Cluster,
  task: WatchTask,
  cap: number,
  signal: AbortSignal,
): Promise<WatchResult> {
  const { ids, ignore, isBlind } = task;
  // The next pass often comes first, and then this watch has cost nothing.
  await delay(SETTLE, undefined, { signal });
  const wanted = withHashes(ids, task.settings);
  // Each return sends the set through the history again, so a large one reports less often.
  const earliestNews = Date.now() + ids.length;
  return cluster.observe(signal, async (observer) => {
    for (let hasLasted = false; ;) {
      const isUnrecorded = ignore !== 'all' && (await hasLostRecord(observer, task));
      const input = { ...task, wanted, cap, objects: await readWatched(observer, task), now: Date.now() };
      const plan = planFor(input);
      const { report, digest } = withDigest(reportOf(input, plan));
      const hasWorkLeft = hasWork(plan) && ignore !== fingerprintOf(plan);
      const mayDeleteClaims = Boolean(task.claimsToDelete?.length) && report.agrees;
      const hasDrifted = ignore !== 'all' && (hasWorkLeft || isUnrecorded || mayDeleteClaims);
      const isNews = isBlind || digest !== task.digest;
      const matters = hasDrifted || (isNews && input.now >= earliestNews);
      if (matters && hasLasted) {
        warnOfBudgets(cluster, input);
        return { report, digest, hasDrifted, isUnrecorded };
      }
      hasLasted = matters;
      if (!matters) await observer.nextChange(Math.min(plan.dueAt, isNews ? earliestNews : Infinity));
      await delay(SETTLE, undefined, { signal });
    }
  });
}

/** Whether someone has deleted or replaced the record that the workflow wrote. */
async function hasLostRecord(observer: Observer, { namespace, agent, recordDigest }: WatchTask): Promise<boolean> {
  if (recordDigest === undefined) return false;
  try {
    const records = await observer.list(
      AGENT_RECORDS,
      namespace,
      ({ before, after }) => (after ?? before)?.agent === agent,
    );
    return !records.some((record) => record.agent === agent && record.digest === recordDigest && !record.isStopped);
  } catch (error) {
    if (error instanceof KubetideError) return false;
    throw error;
  }
}
