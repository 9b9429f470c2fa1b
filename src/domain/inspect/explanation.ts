import { calendarAt, type CalendarSpec } from '../calendar/calendar.ts';
import { KubetideError } from '../errors.ts';
import type { Sizes } from '../holds/claim.ts';
import type { FleetInspection, TargetInfo } from './inspection.ts';
import { holdsOfWindows, project } from './projection.ts';
import { describeSizes, toSizes } from '../holds/results.ts';
import { toIso } from '../instant.ts';

export interface Forecast {
  at: string;
  size: Sizes;
  /** The holds that stand from then on, as `policy/NAME WINDOW` or a hold's id. */
  holds: string[];
}

export interface Explanation extends Omit<TargetInfo, 'sizing' | 'ledgerHolds'> {
  /** Null if nothing is due to change it. */
  next: Forecast | null;
}

type Calendars = ReadonlyArray<{ id: string; spec: CalendarSpec }>;

/** Far enough to pass any number of windows that change nothing for this target, in real use. */
const MOST_STEPS = 500;

/** The object in each cluster that has it. If none has, the first problem is thrown. */
export function foundIn({ clusters, problems }: Pick<FleetInspection, 'clusters' | 'problems'>): TargetInfo[] {
  const found = clusters.flatMap(({ targets }) => targets);
  if (found.length > 0) return found;
  const { type = 'NotFound', message = 'not found' } =
    [...problems, ...clusters.flatMap((cluster) => cluster.problems)][0] ?? {};
  throw new KubetideError(type, message.replace(/^spec\.targets\[0\]: /, ''));
}

export function explanationOf(target: TargetInfo, policies: Calendars, now: number): Explanation {
  const { sizing: _sizing, ledgerHolds: _holds, ...info } = target;
  return { ...info, next: nextSizeChange(target, policies, now) };
}

/** When the target's size next changes, given its holds and the calendars of the running policies that select it. */
function nextSizeChange(target: TargetInfo, policies: Calendars, now: number): Forecast | null {
  const others = target.ledgerHolds.filter(({ owner }) => !policies.some(({ id }) => id === owner?.workflow));
  const stateAt = (at: number): Omit<Forecast, 'at'> & { next: number } => {
    const calendars = policies.map(({ id, spec }) => ({ id, ...calendarAt(spec, at) }));
    const lasting = others.filter(({ until }) => until > at);
    const holds = [...lasting, ...calendars.flatMap(({ open }) => holdsOfWindows(open))];
    return {
      size: toSizes(project(target.sizing, holds).values),
      holds: [
        ...lasting.map(({ id }) => id),
        ...calendars.flatMap(({ id, open }) => open.map(({ name }) => `${id} ${name}`)),
      ],
      next: Math.min(
        ...lasting.map(({ until }) => until),
        ...calendars.map(({ nextChange }) => nextChange ?? Infinity),
      ),
    };
  };

  const current = stateAt(now);
  for (let at = current.next, steps = 0; at < Infinity && steps < MOST_STEPS; steps++) {
    const { next, ...state } = stateAt(at);
    if (describeSizes(state.size) !== describeSizes(current.size)) return { at: toIso(at), ...state };
    at = next;
  }
  return null;
}
