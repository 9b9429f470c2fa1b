import { DAY } from '../duration.ts';
import { KubetideError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { parseTimeOfDay, tidy } from './wall-time.ts';

/** A span that recurs each week. `start` and `end` are on the clock, in milliseconds after the midnight of `weekday`. */
interface WeeklySpan {
  /** 0 for Monday to 6 for Sunday. */
  weekday: number;
  start: number;
  end: number;
}

const DAY_NAMES = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
const DAY_GROUPS = new Map([
  ['', 'mon-sun'],
  ['daily', 'mon-sun'],
  ['weekdays', 'mon-fri'],
  ['weekend', 'sat-sun'],
  ['weekends', 'sat-sun'],
]);

const TIME = String.raw`\d[\d:.]*(?: ?[ap]\.?m\.?)?`;
const DAYS_ONLY = /^[a-z][a-z,. -]*$/;
const ON_DAYS = new RegExp(`^([a-z][a-z,. -]*)?(${TIME})-(${TIME})$`);
const ACROSS_DAYS = new RegExp(`^([a-z]+\\.?) ?(${TIME})-([a-z]+\\.?) ?(${TIME})$`);

/** Reads `Mon-Fri 08:00-18:00`, `22:00-06:00`, `Sat,Sun` or `Fri 20:00 - Mon 08:00`. */
export function parseWeeklySpans(text: string): WeeklySpan[] {
  try {
    return parseTidy(tidy(text).replace(/ ?- ?| to /g, '-'));
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    throw invalid(`${JSON.stringify(text)} is not a span: ${error.message}`);
  }
}

function parseTidy(text: string): WeeklySpan[] {
  if (DAYS_ONLY.test(text)) return parseDays(text).map((weekday) => ({ weekday, start: 0, end: DAY }));
  const onDays = ON_DAYS.exec(text);
  if (onDays) return spansOnDays(parseDays(onDays[1] ?? ''), parseStart(onDays[2]), parseTime(onDays[3]));
  const [, firstDay, start, lastDay, end] = ACROSS_DAYS.exec(text) ?? [];
  if (firstDay !== undefined && lastDay !== undefined) {
    return [spanAcrossDays(parseDay(firstDay), parseStart(start), parseDay(lastDay), parseTime(end))];
  }
  if (/\d[^,;]*[,;].*\d/.test(text)) throw invalid('write several spans as a list');
  if (/\d ([a-z]+\/[a-z]|utc$|gmt$)/.test(text)) throw invalid('the zone belongs in spec.timeZone');
  throw invalid('write it like Mon-Fri 08:00-18:00, 22:00-06:00 or Fri 20:00 - Mon 08:00');
}

function spansOnDays(weekdays: number[], start: number, end: number): WeeklySpan[] {
  if (start === end && end !== 0) throw invalid('it starts and ends at the same time. A whole day is 00:00-24:00');
  return weekdays.map((weekday) => ({ weekday, start, end: end > start ? end : end + DAY }));
}

function spanAcrossDays(weekday: number, start: number, lastDay: number, time: number): WeeklySpan {
  const end = daysFrom(weekday, lastDay) * DAY + time;
  if ((end - start) % (7 * DAY) === 0) throw invalid('it starts and ends at the same time');
  return { weekday, start, end: end > start ? end : end + 7 * DAY };
}

function parseDays(text: string): number[] {
  const list = text.replace(/[, ]+$/, '').split(/ ?, ?| /);
  const weekdays = list.flatMap((item) => {
    if (item === '' && list.length > 1) throw invalid('a day is missing between two commas');
    const [first = '', last = first, ...rest] = (DAY_GROUPS.get(item) ?? item).split('-');
    if (rest.length > 0) throw invalid(`"${item}" is not a range of days such as Mon-Fri`);
    const from = parseDay(first);
    return Array.from({ length: daysFrom(from, parseDay(last)) + 1 }, (_, index) => (from + index) % 7);
  });
  return [...new Set(weekdays)];
}

function parseDay(text: string): number {
  const typed = text.replace(/\.$/, '');
  const weekday = DAY_NAMES.findIndex((name) => typed.length >= 2 && `${name.toLowerCase()}s`.startsWith(typed));
  if (weekday >= 0) return weekday;
  const names = typed.length > 4 ? DAY_NAMES : DAY_NAMES.map((name) => name.slice(0, 3));
  throw invalid(`"${text}" is not a day of the week.${didYouMean(typed, names)}`);
}

function daysFrom(first: number, last: number): number {
  return (last - first + 7) % 7;
}

function parseStart(text: string | undefined): number {
  const time = parseTime(text);
  if (time === DAY) throw invalid('it cannot start at 24:00. Use 00:00 of the next day');
  return time;
}

function parseTime(text: string = ''): number {
  const time = parseTimeOfDay(text);
  if (time === undefined) throw invalid(`"${text}" is not a time of day such as 08:00, 17:30 or 8am`);
  return time;
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}
