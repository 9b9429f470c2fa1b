import { DAY } from '../duration.ts';
import { occurrencesAround } from './occurrences.ts';
import type { Occurrence, Schedule } from './schedule.ts';

interface ScheduleState {
  value: number;
  /** Whether an entry or one of its ramps is under way, even at a value of 0. */
  active: boolean;
}

export interface Transition extends ScheduleState {
  at: number;
}

/** The state at an instant. It holds at least until `until`, which is Infinity if it does for ever. */
export interface CurrentState extends ScheduleState {
  until: number;
}

export function stateAt(schedule: Schedule, at: number): CurrentState {
  return stateOf(
    schedule,
    schedule.entries.flatMap((entry) => occurrencesAround(entry, at)),
    at,
  );
}

/** The state at `from`, then each change before `to`. */
export function* changesOf(schedule: Schedule, from: number, to: number): Generator<Transition, undefined> {
  // Zone arithmetic is the costly part, and an entry's occurrences stay the same until the next one starts.
  const known = schedule.entries.map((entry) => ({ entry, around: occurrencesAround(entry, from) }));
  let last: ScheduleState | undefined;
  for (let at = from; at < to;) {
    for (const each of known) {
      if ((each.around[1]?.start ?? Infinity) <= at) each.around = occurrencesAround(each.entry, at);
    }
    const occurrences = known.flatMap(({ around }) => around);
    const { value, active, until } = stateOf(schedule, occurrences, at);
    if (value !== last?.value || active !== last.active) yield { at, value, active };
    last = { value, active };
    at = until;
  }
}

/** When the schedule next becomes active or inactive. */
export function nextSwitchOf(schedule: Schedule, now: number): Transition | undefined {
  const { active } = stateAt(schedule, now);
  return firstChange(schedule, now, (change) => change.active !== active);
}

/** When the schedule next has another value, or becomes active or inactive. */
export function nextChangeOf(schedule: Schedule, now: number): Transition | undefined {
  const { value, active } = stateAt(schedule, now);
  return firstChange(schedule, now, (change) => change.value !== value || change.active !== active);
}

/**
 * What repeats does so every week, so it is enough to search the days after now, and after each edge of a one-time
 * entry. A gap that only a change of the clocks opens is seen once it is that close.
 */
export function firstChange(
  schedule: Schedule,
  now: number,
  counts: (change: Transition) => boolean,
): Transition | undefined {
  const { entries, window } = schedule;
  const edges = entries.flatMap((entry) => (entry.type === 'OneTime' ? [entry.start - window, entry.end] : []));
  let searched = now;
  for (const from of [now, ...edges.toSorted((a, b) => a - b)]) {
    const to = from + window + 8 * DAY;
    if (to <= searched) continue;
    for (const change of changesOf(schedule, Math.max(from, searched), to)) if (counts(change)) return change;
    searched = to;
  }
  return undefined;
}

function stateOf(schedule: Schedule, occurrences: readonly Occurrence[], at: number): CurrentState {
  const { window } = schedule;
  const value = Math.max(0, ...occurrences.map((each) => valueOf(schedule, each, at)));
  const active = occurrences.some(({ start, end }) => start - window <= at && at < end + window);
  // While one occurrence holds the value whole, the steps of those that are no higher change nothing.
  const holder = occurrences.find((each) => each.value === value && each.start <= at && at < each.end);
  const rivals = holder ? occurrences.filter((each) => each === holder || each.value > value) : occurrences;
  return { value, active, until: Math.min(...rivals.map((each) => nextStep(schedule, each, at))) };
}

/** The order of the floating-point operations is part of the format: the top of 7 steps to 61 is 60. */
function valueOf(schedule: Schedule, occurrence: Occurrence, at: number): number {
  const { start, end, value } = occurrence;
  if (start <= at && at < end) return value;
  return Math.trunc(stepOf(schedule, occurrence, at) * (value / schedule.steps));
}

/** How many steps high a ramp is. The ramp down is still at the top at the very instant of the end. */
function stepOf({ window, steps }: Schedule, { start, end }: Occurrence, at: number): number {
  if (at < start - window || at >= end + window) return 0;
  return Math.floor(((at < start ? at - start + window : end + window - at) / window) * steps);
}

/** The first millisecond after `at` at which the occurrence is on another step, or in another phase. */
function nextStep(schedule: Schedule, occurrence: Occurrence, at: number): number {
  const { start, end } = occurrence;
  const phaseEnd = [start - schedule.window, start, end, end + schedule.window].find((edge) => edge > at) ?? Infinity;
  const isOnRamp = at >= start - schedule.window && phaseEnd !== Infinity && (at < start || at >= end);
  if (!isOnRamp) return phaseEnd;
  // A search agrees with `stepOf` to the millisecond, where a division would round differently.
  const step = stepOf(schedule, occurrence, at);
  let [same, other] = [at, phaseEnd];
  while (other - same > 1) {
    const middle = Math.floor((same + other) / 2);
    if (stepOf(schedule, occurrence, middle) === step) same = middle;
    else other = middle;
  }
  return other;
}
