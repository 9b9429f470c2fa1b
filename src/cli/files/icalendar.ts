import { runInNewContext } from 'node:vm';
import ICAL from 'ical.js';
import * as z from 'zod';
import { formatDate, parseDate, parseDateTime, startOfDay, type WallTime } from '../../domain/calendar/wall-time.ts';
import { wallTimeAt } from '../../domain/calendar/zone.ts';
import { DAY, SECOND } from '../../domain/duration.ts';
import { messageOf } from '../../domain/errors.ts';
import { POLICY_LIMITS } from '../../domain/policy/limits.ts';
import { plural, truncate } from '../../domain/text.ts';
import { readText, unreadable } from './text-file.ts';

export interface Holidays {
  dates: string[];
  warnings: string[];
}

/** Whole years, so that reading a file twice in a year gives the same dates. */
const YEARS_BACK = 1;
const YEARS_AHEAD = 10;

interface Scope {
  zone: string;
  /** The days into which recurring events are expanded: [first, end). */
  first: WallTime;
  end: WallTime;
}

/** The dates of an iCalendar file's all-day events. `zone` places events that are given in UTC. */
export async function readHolidays(
  path: string,
  zone: string,
  now: number,
  timeLimit: number = 3 * SECOND,
): Promise<Holidays> {
  const text = await readText(path, unfold);
  const year = new Date(now).getUTCFullYear();
  const scope = { zone, first: Date.UTC(year - YEARS_BACK, 0, 1), end: Date.UTC(year + YEARS_AHEAD + 1, 0, 1) };
  try {
    const events = eventsIn(text);
    const { dates, warnings } = withinTime(timeLimit, () => holidaysOf(events, scope));
    if (!dates.some((date) => date >= formatDate(wallTimeAt(now, zone)))) warnings.push('has no dates still to come');
    return { dates, warnings: warnings.map((warning) => `${path} ${warning}`) };
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Exporters fold lines by bytes, even in the middle of a character. */
function unfold(bytes: Buffer): Buffer {
  return Buffer.from(bytes.toString('latin1').replace(/\r?\n[ \t](?=[\x80-\xbf])/g, ''), 'latin1');
}

/** The library searches for ever for the next date of a rule that has none, and only `vm` can interrupt it. */
function withinTime(timeout: number, work: () => Holidays): Holidays {
  let result: Holidays | undefined;
  try {
    runInNewContext('run()', { run: () => (result = work()) }, { timeout });
  } catch (error) {
    if (!z.object({ code: z.literal('ERR_SCRIPT_EXECUTION_TIMEOUT') }).safeParse(error).success) throw error;
  }
  if (result === undefined) throw new Error('takes too long to expand: look for an RRULE that matches no date');
  return result;
}

function eventsIn(text: string): ICAL.Component[] {
  if (!/^\s*BEGIN:VCALENDAR/i.test(text))
    throw new Error('is not an iCalendar file: it must start with BEGIN:VCALENDAR');
  const lines = text.split('\n').filter((line) => line.trim() !== '');
  const tidied = lines
    .join('\n')
    .replace(/\n[ \t]/g, '')
    .split('\n')
    .map((line) => line.trim());
  const cased = tidied.map((line) =>
    /^(RRULE|DT|EXDATE|RDATE|RECURRENCE-ID|DURATION)/i.test(line) ? line.toUpperCase() : line,
  );
  const parsed = z.array(z.unknown()).parse(ICAL.parse(cased.join('\r\n')));
  const calendars = z.array(z.array(z.unknown())).parse(parsed[0] === 'vcalendar' ? [parsed] : parsed);
  return calendars.flatMap((calendar) => new ICAL.Component(calendar).getAllSubcomponents('vevent'));
}

function holidaysOf(events: readonly ICAL.Component[], scope: Scope): Holidays {
  const moved = new Map<string, WallTime[]>();
  for (const event of events.filter((each) => each.hasProperty('recurrence-id'))) {
    const uid = textOf(event, 'uid');
    moved.set(uid, [...(moved.get(uid) ?? []), ...timesOf(event, 'recurrence-id', scope.zone)]);
  }
  const days = new Set<WallTime>();
  const timed: ICAL.Component[] = [];
  const held = events.filter((event) => textOf(event, 'status').toUpperCase() !== 'CANCELLED');
  for (const event of held) {
    try {
      const extent = extentOf(event, scope.zone);
      if (extent === undefined) {
        timed.push(event);
        continue;
      }
      const replaced = event.hasProperty('recurrence-id') ? [] : (moved.get(textOf(event, 'uid')) ?? []);
      const dropped = new Set([...timesOf(event, 'exdate', scope.zone), ...replaced].map(startOfDay));
      for (const start of startsOf(event, extent.start, scope)) {
        for (let day = 0; day < extent.days && !dropped.has(start); day++) {
          if (days.add(start + day * DAY).size > POLICY_LIMITS.dates) {
            throw new Error(`brings the calendar to more than ${POLICY_LIMITS.dates} dates`);
          }
        }
      }
    } catch (error) {
      throw new Error(`event ${titleOf(event)}: ${messageOf(error)}`, { cause: error });
    }
  }
  const observances = held.filter((event) => textOf(event, 'description').startsWith('Observance'));
  const warnings = [
    ...mention(timed, 'event', 'with a time of day', 'only all-day events count'),
    ...mention(observances, 'observance', 'that may be a working day', 'every all-day event counts'),
  ];
  return { dates: [...days].map(formatDate).toSorted(), warnings };
}

function mention(events: readonly ICAL.Component[], noun: string, trait: string, consequence: string): string[] {
  const [first] = events;
  return first ? [`has ${plural(events.length, noun)} ${trait}, such as ${titleOf(first)}: ${consequence}`] : [];
}

/** Nothing for an event that is not whole days. Outlook writes some all-day events as midnight to midnight. */
function extentOf(event: ICAL.Component, zone: string): { start: WallTime; days: number } | undefined {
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

function* startsOf(event: ICAL.Component, start: WallTime, scope: Scope): Generator<WallTime> {
  yield start;
  yield* timesOf(event, 'rdate', scope.zone).map(startOfDay);
  for (const property of event.getAllProperties('rrule')) {
    const rule = property.getFirstValue();
    if (!(rule instanceof ICAL.Recur) || !['DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'].includes(rule.freq)) {
      throw new Error('its RRULE must repeat daily, weekly, monthly or yearly');
    }
    // An end in UTC is the start of the last occurrence, which in the east is on the day before.
    if (rule.until && !rule.until.isDate) {
      rule.until = ICAL.Time.fromDateString(formatDate(localTime(rule.until.toString(), scope.zone)));
    }
    const iterator = rule.iterator(ICAL.Time.fromDateString(formatDate(start)));
    for (let next = iterator.next(); next; next = iterator.next()) {
      const day = Date.UTC(next.year, next.month - 1, next.day);
      if (day >= scope.end) break;
      if (day >= scope.first) yield day;
    }
  }
}

/** The values of a date property, as the clock reads where the event is. */
function timesOf(event: ICAL.Component, name: string, zone: string): WallTime[] {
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
function valuesOf(event: ICAL.Component, name: string): string[] {
  return event
    .getAllProperties(name)
    .flatMap((property) => z.array(z.unknown()).parse(property.toJSON()).slice(3).map(String));
}

function textOf(event: ICAL.Component, name: string): string {
  return valuesOf(event, name)[0] ?? '';
}

function titleOf(event: ICAL.Component): string {
  return JSON.stringify(truncate(textOf(event, 'summary') || textOf(event, 'uid'), 60));
}
