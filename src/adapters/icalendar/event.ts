import ICAL from 'ical.js';
import * as z from 'zod';
import { formatDate, parseDate, parseDateTime, startOfDay, type WallTime } from '../../domain/calendar/wall-time.ts';
import { wallTimeAt } from '../../domain/calendar/zone.ts';
import { DAY, SECOND } from '../../domain/duration.ts';
import { truncate } from '../../domain/text.ts';

export interface DateRange {
  zone: string;
  /** The days into which recurring events are expanded: [first, end). */
  first: WallTime;
  end: WallTime;
}

/** Nothing for an event that is not whole days. Outlook writes some all-day events as midnight to midnight. */
export function extentOf(event: ICAL.Component, zone: string): { start: WallTime; days: number } | undefined {
  const [start] = timesOf(event, 'dtstart', zone);
  if (start === undefined) throw new Error('has no DTSTART');
  const duration = event.getFirstPropertyValue('duration');
  const [end = start + (duration instanceof ICAL.Duration ? duration.toSeconds() * SECOND : 0)] = timesOf(
    event,
    'dtend',
    zone,
  );
  if (end < start) throw new Error('ends before it starts');
  const hasClock = /T\d/.test(valuesOf(event, 'dtstart').join());
  const wholeDays = !hasClock || (end > start && start % DAY === 0 && end % DAY === 0);
  return wholeDays ? { start, days: Math.max(1, Math.ceil((end - start) / DAY)) } : undefined;
}

export function* startsOf(event: ICAL.Component, start: WallTime, range: DateRange): Generator<WallTime> {
  yield start;
  yield* timesOf(event, 'rdate', range.zone).map(startOfDay);
  for (const property of event.getAllProperties('rrule')) {
    const rule = property.getFirstValue();
    if (!(rule instanceof ICAL.Recur) || !['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'].includes(rule.freq)) {
      throw new Error('its RRULE must repeat daily, weekly, monthly or yearly');
    }
    // An end in UTC is the start of the last occurrence, which in the east is on the day before.
    if (rule.until && !rule.until.isDate) {
      rule.until = ICAL.Time.fromDateString(formatDate(localTime(rule.until.toString(), range.zone)));
    }
    const iterator = rule.iterator(ICAL.Time.fromDateString(formatDate(start)));
    for (let next = iterator.next(); next; next = iterator.next()) {
      const day = Date.UTC(next.year, next.month - 1, next.day);
      if (day >= range.end) break;
      if (day >= range.first && !rolledOver(rule, start, next.day)) yield day;
    }
  }
}

/** The library moves a yearly 29 February to 1 March, where the standard skips that year. */
function rolledOver({ freq, parts }: ICAL.Recur, start: WallTime, dayOfMonth: number): boolean {
  if (freq !== 'YEARLY' || parts.BYDAY || parts.BYYEARDAY || parts.BYWEEKNO) return false;
  return (parts.BYMONTHDAY ?? [new Date(start).getUTCDate()]).every((wanted) => wanted > 0 && wanted !== dayOfMonth);
}

/** The values of a date property, as the clock reads where the event is. */
export function timesOf(event: ICAL.Component, name: string, zone: string): WallTime[] {
  const times = valuesOf(event, name).map((value) => localTime(value, zone));
  const allDay = textOf(event, 'x-microsoft-cdo-alldayevent').toUpperCase() === 'TRUE';
  return allDay ? times.map((time) => startOfDay(time + DAY / 2)) : times;
}

function localTime(value: string, zone: string): WallTime {
  if (!/T\d/.test(value)) return parseDate(value.slice(0, 10));
  const { wall, offset } = parseDateTime(value);
  return offset === undefined ? wall : wallTimeAt(wall, zone);
}

/** As text, because the library's own dates turn 30 February into March. */
export function valuesOf(event: ICAL.Component, name: string): string[] {
  return event
    .getAllProperties(name)
    .flatMap((property) => z.array(z.unknown()).parse(property.toJSON()).slice(3).map(String));
}

export function textOf(event: ICAL.Component, name: string): string {
  return valuesOf(event, name)[0] ?? '';
}

export function titleOf(event: ICAL.Component): string {
  return JSON.stringify(truncate(textOf(event, 'summary') || textOf(event, 'uid'), 60));
}
