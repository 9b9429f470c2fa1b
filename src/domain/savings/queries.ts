// The PromQL that adds the workers' gauges up over a period.
import { MINUTE, SECOND } from '../duration.ts';
import { BRIDGED_GAP, COMPLETE_METRIC, SERIES_LABELS } from './metrics.ts';

/** A part of the period: `steps` instants, `step` milliseconds apart, the last of which is just before `at`. */
export interface Slice {
  at: number;
  step: number;
  steps: number;
}

const STEP = { shortest: 50, longest: MINUTE };
const STEPS_IN_PERIOD = 20_000;
/** With the most series that a few clusters can have, a query stays below Prometheus' limit of 50 million samples. */
const STEPS_IN_QUERY = 4000;

/** Slices that together have each step of the period once. */
export function slicesOf(from: number, to: number): Slice[] {
  const step = Math.min(STEP.longest, Math.max(STEP.shortest, Math.ceil((to - from) / STEPS_IN_PERIOD)));
  const slices: Slice[] = [];
  // A subquery's instants are the multiples of its step. Asking just after one puts none on either end of the range,
  // where Prometheus 2 and 3 differ.
  const last = Math.ceil(to / step) - 1;
  for (let done = Math.ceil(from / step) - 1; done < last; done += STEPS_IN_QUERY) {
    const steps = Math.min(STEPS_IN_QUERY, last - done);
    slices.push({ at: (done + steps) * step + 1, step, steps });
  }
  return slices;
}

const IS_COMPLETE = `max by (cluster) (${COMPLETE_METRIC})`;

/** For each cluster, at how many of the slice's steps a worker saw all of its holds. */
export function coverageQuery(slice: Slice): string {
  return overSlice(IS_COMPLETE, slice);
}

/** For each series, the sum of its values at the slice's steps. */
export function sumQuery(metric: string, slice: Slice): string {
  // Two workers report the same figures while one takes over from the other.
  const reported = `max by (${SERIES_LABELS.join(', ')}) (${metric})`;
  const lastKnown = `last_over_time((${reported})[${BRIDGED_GAP}ms:${Math.max(SECOND, slice.step)}ms])`;
  return overSlice(`${reported} or (${lastKnown} unless on (cluster) (${IS_COMPLETE} == 1))`, slice);
}

function overSlice(expression: string, { step, steps }: Slice): string {
  return `sum_over_time((${expression})[${step * steps}ms:${step}ms])`;
}
