import { setTimeout as delay } from 'node:timers/promises';
import { withHashes } from '../../domain/agents/ids.ts';
import { fingerprintOf, hasWork, planFor } from '../../domain/agents/plan.ts';
import { reportOf, withDigest } from '../../domain/agents/report.ts';
import type { WatchResult, WatchTask } from '../../domain/agents/task.ts';
import type { Observer } from '../client/observer.ts';
import { readWatched } from './reads.ts';

/** A watch lags behind the pass before it, so what it shows must last this long to count. */
const SETTLE = 200;

/** Resolves when there is work to do, or something new to report. It writes nothing. */
export async function watchAgent(
  observer: Observer,
  task: WatchTask,
  cap: number,
  signal: AbortSignal,
): Promise<WatchResult> {
  const { ids, ignore, isBlind } = task;
  // The next pass often comes first, and then this watch has cost nothing.
  await delay(SETTLE, undefined, { signal });
  const wanted = withHashes(ids);
  // Each return sends the set through the history again, so a large one reports less often.
  const earliestNews = Date.now() + ids.length;
  for (let hasLasted = false; ;) {
    const input = { ...task, wanted, cap, objects: await readWatched(observer, task), now: Date.now() };
    const plan = planFor(input);
    const { report, digest } = withDigest(reportOf(input, plan));
    const hasDrifted = hasWork(plan) && ignore !== 'all' && ignore !== fingerprintOf(plan);
    const isNews = isBlind || digest !== task.digest;
    const matters = hasDrifted || (isNews && input.now >= earliestNews);
    if (matters && hasLasted) return { report, digest, hasDrifted };
    hasLasted = matters;
    if (!matters) await observer.nextChange(Math.min(plan.dueAt, isNews ? earliestNews : Infinity));
    await delay(SETTLE, undefined, { signal });
  }
}
