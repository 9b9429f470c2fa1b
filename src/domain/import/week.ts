// Other scalers' calendars meet in one form: for each minute of the local week, whether something holds.
import type { CronRule } from '../calendar/cron.ts';
import type { WallTime } from '../calendar/wall-time.ts';
import { DAY, MINUTE } from '../duration.ts';
import type { PolicyWindow } from '../policies/schema.ts';

/** From Monday 00:00. */
export type Week = readonly boolean[];

export const DAY_NAMES = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
export const DAY_MINUTES = 1440;
export const WEEK_MINUTES = 7 * DAY_MINUTES;
const EARLY_MORNING = 6 * 60;
const A_MONDAY = Date.UTC(2024, 0, 1);

export function weekOf(holdsAt: (minute: number) => boolean | undefined): Week {
  return Array.from({ length: WEEK_MINUTES }, (_, minute) => holdsAt(minute) === true);
}

export function minuteOfWeek(wall: WallTime): number {
  return Math.floor((wall - A_MONDAY) / MINUTE) % WEEK_MINUTES;
}

/** The minutes in which a rule fires. It must not depend on the day of the month or the month. */
export function firingsOf({ times, firesOn }: CronRule): Week {
  const days = DAY_NAMES.map((_, day) => firesOn(A_MONDAY + day * DAY));
  const minutes = new Set(times.map((time) => time / MINUTE));
  return weekOf((minute) => days[Math.floor(minute / DAY_MINUTES)] && minutes.has(minute % DAY_MINUTES));
}

/** A switch that `on` and `off` throw, and that stays as it is under both or neither. */
export function latch(on: Week, off: Week): Week {
  let state = false;
  const round = (): Week => weekOf((minute) => (state = on[minute] === off[minute] ? state : on[minute] === true));
  // The first round finds the state in which the week begins.
  round();
  return round();
}

/** For a floor, which a holiday then drops. The week must be neither empty nor full. */
export function during(week: Week): Pick<PolicyWindow, 'during'> {
  return { during: spansOf(week) };
}

/** For a sleep or another ceiling, which a holiday then prolongs. */
export function outside(week: Week): Pick<PolicyWindow, 'outside'> {
  return { outside: spansOf(week.map((holds) => !holds)) };
}

function spansOf(week: Week): string | string[] {
  const daysByHours = new Map<string, number[]>();
  for (let start = 0; start < WEEK_MINUTES; start++) {
    if (!week[start] || week.at(start - 1)) continue;
    let end = start;
    while (week[end % WEEK_MINUTES]) end++;
    for (const [from, to] of byDay(start, end)) {
      const hours = `${clock(from)}-${to % DAY_MINUTES === 0 ? '24:00' : clock(to)}`;
      daysByHours.set(hours, [...(daysByHours.get(hours) ?? []), Math.floor(from / DAY_MINUTES) % 7]);
    }
  }
  const spans = [...daysByHours].map(([hours, days]) => `${describeDays(days.toSorted((a, b) => a - b))} ${hours}`);
  return spans.length === 1 ? spans.join() : spans;
}

/** A holiday drops the spans that start on it, so each day has its own. Only an evening or a night runs into the next. */
function byDay(start: number, end: number): Array<[number, number]> {
  const midnight = start - (start % DAY_MINUTES) + DAY_MINUTES;
  const isNight = end - start < DAY_MINUTES && (end - midnight <= EARLY_MORNING || end - start <= DAY_MINUTES / 2);
  return end <= midnight || isNight ? [[start, end]] : [[start, midnight], ...byDay(midnight, end)];
}

/** `Mon-Wed,Fri` */
function describeDays(days: readonly number[]): string {
  const firsts = days.filter((day) => !days.includes(day - 1));
  const lasts = days.filter((day) => !days.includes(day + 1));
  return firsts.map((day, run) => [...new Set([DAY_NAMES[day], DAY_NAMES[lasts[run] ?? day]])].join('-')).join(',');
}

function clock(minute: number): string {
  return new Date(minute * MINUTE).toISOString().slice(11, 16);
}
