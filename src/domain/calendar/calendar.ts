import { KubetideError } from '../errors.ts';
import type { OpenWindow } from './ask.ts';
import type { Exceptions } from '../policies/except.ts';
import type { Policy } from '../policies/schema.ts';
import type { PolicyWindow } from '../policies/window.ts';
import { phasesOf, type Phase } from './phases.ts';

export type CalendarSpec = Pick<Policy['spec'], 'timeZone' | 'windows' | 'except'>;

interface CalendarState {
  /** In the order of the policy's windows. */
  open: OpenWindow[];
  /** The next instant at which `open` differs, or null if it never does. */
  nextChange: number | null;
}

export interface Transition {
  at: number;
  open: OpenWindow[];
}

const MAX_TRANSITIONS = 25_000;

/** What holds at `now`. All instants are epoch milliseconds. */
export function calendarAt(spec: CalendarSpec, now: number): CalendarState {
  return reader(spec, now)(now);
}

/** The state at `from`, then each change before `to`. */
export function transitions(spec: CalendarSpec, from: number, to: number): Transition[] {
  const stateAt = reader(spec, from);
  const found: Transition[] = [];
  let at: number | null = from;
  do {
    if (found.length === MAX_TRANSITIONS) {
      throw new KubetideError('LimitExceeded', `more than ${MAX_TRANSITIONS} changes: ask for a shorter period`);
    }
    const { open, nextChange }: CalendarState = stateAt(at);
    found.push({ at, open });
    at = nextChange;
  } while (at !== null && at < to);
  return found;
}

/** The local dates on which the window's recurring spans do not start, and those that are worked all the same. */
export function exceptionsOf(spec: CalendarSpec, window: PolicyWindow): Required<Exceptions> {
  const both = (key: keyof Exceptions): string[] => [...(spec.except?.[key] ?? []), ...(window.except?.[key] ?? [])];
  const workdays = new Set(both('workdays'));
  return { dates: both('dates').filter((date) => !workdays.has(date)), workdays: [...workdays] };
}

/** Answers for instants from `from` on, which must be asked for in order. */
function reader(spec: CalendarSpec, from: number): (at: number) => CalendarState {
  const cursors = spec.windows.map((window) =>
    cursor(phasesOf(window, spec.timeZone, exceptionsOf(spec, window), from)),
  );
  return (at) => {
    const phases = cursors.flatMap((currentOrNext) => currentOrNext(at) ?? []);
    const edges = phases.map(({ start, end }) => (start > at ? start : end));
    return {
      open: phases.filter(({ start }) => start <= at).map(({ open }) => open),
      nextChange: edges.length > 0 ? Math.min(...edges) : null,
    };
  };
}

function cursor(phases: Iterator<Phase>): (at: number) => Phase | undefined {
  let head = phases.next();
  return (at) => {
    while (!head.done && head.value.end <= at) head = phases.next();
    return head.done ? undefined : head.value;
  };
}
