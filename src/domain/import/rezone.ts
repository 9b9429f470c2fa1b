import { clockChanges, offsetAt, wallTimeAt } from '../calendar/zone.ts';
import { DAY, MINUTE } from '../duration.ts';
import { minuteOfWeek, weekOf, WEEK_MINUTES, type Week } from './week.ts';

/** Zones' rules repeat each year, so two years show every way in which their clocks differ. */
const HORIZON = 2 * 366 * DAY;

/**
 * A week of the zone `from`, on the clocks of the zone `to`. Undefined if no week there holds at the same instants,
 * as when only one of the two has summer time.
 */
export function rezone(week: Week, from: string, to: string, now: number): Week | undefined {
  const leadAt = (at: number): number => (offsetAt(at, from) - offsetAt(at, to)) / MINUTE;
  const changes = [from, to].flatMap((zone) => clockChanges(now, now + HORIZON, zone).map(({ at }) => at));
  const starts = [now, ...changes].toSorted((a, b) => a - b);
  const stretches = starts.map((start, index) => ({ start, length: (starts[index + 1] ?? now + HORIZON) - start }));
  const moved = (lead: number): Week => weekOf((minute) => week.at((minute + lead) % WEEK_MINUTES));

  const longest = stretches.reduce((one, other) => (other.length > one.length ? other : one));
  const usual = moved(leadAt(longest.start));
  // New York changes its clocks three hours before Los Angeles, which matters only to a span with an edge nearby.
  const isSame = stretches.every(({ start, length }) => {
    const [actual, first] = [moved(leadAt(start)), minuteOfWeek(wallTimeAt(start, to))];
    const isInStretch = (minute: number): boolean => (minute - first + WEEK_MINUTES) % WEEK_MINUTES < length / MINUTE;
    return usual.every((holds, minute) => holds === actual[minute] || !isInStretch(minute));
  });
  return isSame ? usual : undefined;
}
