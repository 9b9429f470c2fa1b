// A learnt lead ends a sleep early, but by no more than the policy's `maxLead`.
import { type History, isDown } from './history.ts';

export const MAX_LEAD = 3000;

/**
 * Judges each sleep that the workload was seen to begin, by the wake that followed. Only what was seen before `until`
 * counts, since the sweeper wakes the workloads of a lost policy. `slack` is how wrong a worker's clock may be.
 */
export function leadsOf(
  name: string,
  sleeps: Array<{ from: number; until: number }>,
  history: History,
  { until, slack }: { until: number; slack: number },
) {
  const moves = history
    .changes(name)
    .filter(({ before, after }) => isDown(before) !== isDown(after) && after.at < until)
    .map(({ after }) => after);
  const leads = sleeps.flatMap((sleep) => {
    const stop = moves.findIndex((move) => isDown(move) && sleep.from <= move.at && move.at < sleep.until);
    const wake = stop === -1 ? undefined : moves[stop + 1];
    return wake === undefined ? [] : sleep.until - wake.at;
  });
  const wrong = leads
    .filter((lead) => lead > MAX_LEAD + slack)
    .map((lead) => ({ name, problem: `woke ${lead} ms before the end of its sleep` }));
  return { checked: leads.length, early: leads.filter((lead) => lead > 0).length, wrong };
}
