import { startOfDay, weekdayOf, type WallTime } from '../calendar/wall-time.ts';
import { instantOf, wallTimeAt } from '../calendar/zone.ts';
import { DAY } from '../duration.ts';
import type { Entry, Occurrence, RepeatingEntry } from './schedule.ts';

/**
 * The occurrences that can decide an entry's value at `at`: the last that has started, and the next.
 * All have the same value, so however long they and their ramps are, no other is higher than these two.
 */
export function occurrencesAround(entry: Entry, at: number): Occurrence[] {
  if (entry.type === 'OneTime') return [entry];
  if (entry.weekdays.length === 0) return [];
  const today = startOfDay(wallTimeAt(at, entry.zone));
  // A change of the clocks around midnight can put a start on the other side of it.
  return [
    firstFrom(entry, today + DAY, -DAY, ({ start }) => start <= at),
    firstFrom(entry, today - DAY, DAY, ({ start }) => start > at),
  ];
}

function firstFrom(
  entry: RepeatingEntry,
  from: WallTime,
  step: number,
  fits: (one: Occurrence) => boolean,
): Occurrence {
  const { weekdays, zone, startTime, endTime, duration, value } = entry;
  for (let midnight = from; ; midnight += step) {
    if (!weekdays.includes(weekdayOf(midnight))) continue;
    const start = instantOf(midnight + startTime, zone);
    const occurrence = { start, end: Math.max(instantOf(midnight + endTime, zone), start + duration), value };
    if (fits(occurrence)) return occurrence;
  }
}
