import { formatDate, startOfDay, type WallTime } from '../../../domain/calendar/wall-time.ts';
import { clockChanges, formatInstant, instantOf, wallTimeAt } from '../../../domain/calendar/zone.ts';
import { DAY, formatDuration } from '../../../domain/duration.ts';

/** A period to draw, in the terminal or as a picture. Instants are epoch milliseconds. */
export interface Chart {
  title: string;
  zone: string;
  from: number;
  to: number;
  lanes: Lane[];
  /** Local dates such as `2027-01-01`. */
  holidays: ReadonlySet<string>;
  /** Only the picture shows these. */
  series: Series[];
}

/** From the effect that prevails to the one that gives way. */
export const EFFECTS = ['floor', 'awake', 'sleep', 'ceiling', 'bounds'] as const;

/** When one window is open. */
export interface Lane {
  name: string;
  asks: string;
  effect: (typeof EFFECTS)[number];
  /** In order. `level` is 1, or less on a ramp. */
  spans: Array<{ start: number; end: number; level: number }>;
}

/** One target's size. Each point holds until the next; `min` and `max` differ under an autoscaler. */
export interface Series {
  label: string;
  points: Array<{ at: number; min: number; max: number }>;
}

export interface ChartDay {
  midnight: WallTime;
  /** The part of the day that is in the period. */
  start: number;
  end: number;
  /** `Mon 01-04`. */
  label: string;
  holiday: boolean;
  clockChange: { at: number; label: string } | undefined;
}

export function daysOf({ zone, from, to, holidays }: Chart): ChartDay[] {
  const changes = clockChanges(from - 1, to - 1, zone).map(({ at, shift }) => ({
    at,
    label: `clocks ${shift > 0 ? '+' : '-'}${formatDuration(Math.abs(shift))}`,
  }));
  const days: ChartDay[] = [];
  for (let midnight = startOfDay(wallTimeAt(from, zone)); instantOf(midnight, zone) < to; midnight += DAY) {
    const start = Math.max(from, instantOf(midnight, zone));
    const end = Math.min(to, instantOf(midnight + DAY, zone));
    if (end <= start) continue;
    days.push({
      midnight,
      start,
      end,
      label: `${formatInstant(midnight, 'UTC').slice(0, 3)} ${formatDate(midnight).slice(5)}`,
      holiday: holidays.has(formatDate(midnight)),
      clockChange: changes.find(({ at }) => at >= start && at < end),
    });
  }
  return days;
}

export function describePeriod({ zone, from, to }: Chart): string {
  return `${formatInstant(from, zone)} to ${formatInstant(to, zone)}, ${zone}`;
}
