// The first lead of a namespace, before any rise has been measured there.
import { HOUR, SECOND } from '../duration.ts';
import type { PodFacts } from './causes.ts';

/** One workload that a rise adds pods to. */
export interface Starter {
  pods: readonly PodFacts[];
  /** How many pods start one after another, as those of a StatefulSet do. */
  inSequence: number;
  /** Its order, if it wakes from zero. Nothing else waits for an earlier order. */
  rank?: number;
}

/** A pod that became Ready later than this after its creation has been Ready before, and lost it for a while. */
const LONGEST_START = HOUR;

/** From a rise until all are Ready, by the timestamps of the pods that run now. Undefined if those tell nothing. */
export function estimateStartUp(starters: readonly Starter[], orderTimeout: number): number | undefined {
  const timed = starters.flatMap(({ pods, inSequence, rank }) => {
    const time = usualStartUp(pods);
    return time === undefined ? [] : { rank, time: time * inSequence };
  });
  if (timed.length === 0) return undefined;
  const slowest = (rank?: number): number =>
    timed.reduce((most, one) => (one.rank === rank ? Math.max(most, one.time) : most), 0);
  const ranks = [...new Set(timed.flatMap(({ rank }) => rank ?? []))].toSorted((a, b) => a - b);
  let [start, end] = [0, slowest(undefined)];
  for (const rank of ranks) {
    end = Math.max(end, start + slowest(rank));
    start += Math.min(slowest(rank), orderTimeout);
  }
  return end;
}

function usualStartUp(pods: readonly PodFacts[]): number | undefined {
  const times = pods.flatMap(({ startUp }) => (startUp !== undefined && startUp <= LONGEST_START ? startUp : []));
  const median = times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];
  // The timestamps have whole seconds.
  return median === undefined ? undefined : Math.max(SECOND, median);
}
