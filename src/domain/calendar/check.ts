import { DAY } from '../duration.ts';
import { messageOf } from '../errors.ts';
import type { PolicyWindow } from '../policies/window.ts';
import { InvalidFields, type Problem } from '../validate.ts';
import { exceptionsOf, type CalendarSpec } from './calendar.ts';
import { leadOf } from './phases.ts';
import { scheduleOf } from './spans.ts';
import { parseDate } from './wall-time.ts';
import { findZone, parseInstant } from './zone.ts';

/** Recurring rules are judged from a fixed date and in UTC, so that neither today nor a clock change decides. */
const REFERENCE = Date.UTC(2024, 0, 1);

/** The checks that `parsePolicy` leaves out, because they need zone data. Throws `InvalidFields`. */
export function checkCalendar({ spec }: { spec: CalendarSpec }): void {
  try {
    findZone(spec.timeZone);
  } catch (error) {
    throw new InvalidFields([{ path: ['spec', 'timeZone'], message: messageOf(error) }]);
  }
  for (const [index, window] of spec.windows.entries()) {
    const problem = problemOf(spec, window);
    if (problem) throw new InvalidFields([{ ...problem, path: ['spec', 'windows', index, ...problem.path] }]);
  }
}

function problemOf(spec: CalendarSpec, window: PolicyWindow): Problem | undefined {
  if (window.from !== undefined && window.until !== undefined) {
    if (parseInstant(window.from, spec.timeZone) < parseInstant(window.until, spec.timeZone)) return undefined;
    return { path: ['until'], message: `must be later than from (${window.from}) in ${spec.timeZone}` };
  }
  const path = (['during', 'outside', 'cron'] as const).filter((key) => window[key] !== undefined);
  const [first] = scheduleOf(window, 'UTC', {}, leadOf(window))(REFERENCE);
  if (first?.end === Infinity) {
    if (window.untilCron !== undefined)
      return {
        path: ['untilCron'],
        message: 'the window never closes: no date matches, or cron opens it again at once',
      };
    const spans = window.lead === undefined ? 'its spans leave' : 'with their lead, its spans leave';
    return { path, message: `the window never closes: ${spans} no gap` };
  }
  if (first !== undefined || opensOnExceptedDates(spec, window)) return undefined;
  const cause = window.cron === undefined ? 'its spans cover the whole week' : 'no date matches';
  return { path, message: `the window never opens: ${cause}` };
}

/** `outside: Mon-Sun` with `except` is open on the holidays alone. */
function opensOnExceptedDates(spec: CalendarSpec, window: PolicyWindow): boolean {
  const { dates } = exceptionsOf(spec, window);
  if (window.outside === undefined || dates.length === 0) return false;
  const [first] = scheduleOf(window, 'UTC', { dates }, 0)(Math.min(...dates.map(parseDate)) - DAY);
  return first !== undefined;
}
