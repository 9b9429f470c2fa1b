import { DAY, parseDuration } from '../duration.ts';
import type { Exceptions } from '../policies/except.ts';
import type { PolicyWindow } from '../policies/window.ts';
import { parseCron, type CronRule } from './cron.ts';
import type { Span } from './span.ts';
import { parseDate, startOfDay, weekdayOf, type WallTime } from './wall-time.ts';
import { parseWeeklySpans } from './weekly.ts';
import { A_WEDNESDAY, isWeekend, wednesdayOf, withDaysReplaced } from './workdays.ts';
import { instantOf, offsetAt, parseInstant } from './zone.ts';

/** Gives the spans that end after `from`, in order, none touching. The first may have begun earlier than it says. */
export type Schedule = (from: number) => Iterable<Span>;

/** The rarest cron date, a fifth Monday in February, can be 40 years from the next. */
const LONGEST_WAIT = 41 * 366 * DAY;
/** After so long, a rule has shown every gap that it has, even if a clock change swallowed one. */
const WEEKLY_CYCLE = 22 * DAY;
const CRON_CYCLE = 5 * 366 * DAY;

interface Recurrence {
  /** The spans that start on one local date, in the order of their starts. */
  spansOn: (midnight: WallTime) => Span[];
  /** No span that starts before the result lasts until `instant`. */
  earliestStart: (instant: number) => number;
  cycle: number;
}

/** Each span opens `lead` early. No recurring span starts on the `dates` of `except`. */
export function scheduleOf(window: PolicyWindow, zone: string, except: Exceptions, lead: number): Schedule {
  if (window.from !== undefined && window.until !== undefined) {
    const span = { start: parseInstant(window.from, zone), end: parseInstant(window.until, zone) };
    return (from) => openedEarly(span.end > Math.max(from, span.start) ? [span] : [], lead);
  }
  const recurrence = recurrenceOf(window, zone, lead);
  const excepted = new Set(except.dates?.map(parseDate));
  const worked = followsWeekdays(window) ? (except.workdays ?? []).map(parseDate).filter(isWeekend) : [];
  const lastExcepted = Math.max(0, ...excepted, ...worked);
  const endlessAt = (reached: number): number => Math.max(reached, lastExcepted) + recurrence.cycle;
  const withWorkdays = (spans: Iterable<Span>, from: number): Iterable<Span> => {
    const days = worked.filter((day) => day > from - 3 * DAY).toSorted((a, b) => a - b);
    if (days.length === 0) return spans;
    const pattern = wednesdayOf(occurrences(recurrenceOf(window, 'UTC', lead), new Set(), A_WEDNESDAY));
    return joined(endingAfter(withDaysReplaced(spans, days, pattern, zone), from), endlessAt);
  };
  return (from) => {
    const inside = withWorkdays(joined(occurrences(recurrence, excepted, from), endlessAt), from);
    return joined(openedEarly(window.outside === undefined ? inside : gaps(inside, from), lead), endlessAt);
  };
}

function recurrenceOf(window: PolicyWindow, zone: string, lead: number): Recurrence {
  if (window.cron === undefined) return weeklyRecurrence([window.during ?? window.outside ?? []].flat(), zone);
  return window.untilCron === undefined
    ? cronRecurrence(window.cron, parseDuration(window.for ?? '0'), zone, lead)
    : betweenCrons(parseCron(window.cron), parseCron(window.untilCron), zone, lead);
}

/** Whether its weeks are all alike. */
function followsWeekdays({ cron, untilCron }: PolicyWindow): boolean {
  return [cron, untilCron].every((text) => text === undefined || /^\S+\s+\S+\s+[*?]\s+\*\s+[^#L]+$/i.test(text.trim()));
}

function weeklyRecurrence(texts: readonly string[], zone: string): Recurrence {
  const spans = texts.flatMap(parseWeeklySpans).toSorted((a, b) => a.start - b.start);
  return {
    spansOn: (midnight) =>
      spans
        .filter(({ weekday }) => weekday === weekdayOf(midnight))
        .map(({ start, end }) => ({ start: instantOf(midnight + start, zone), end: instantOf(midnight + end, zone) })),
    earliestStart: (instant) => instant - Math.max(...spans.map(({ end }) => end)),
    cycle: WEEKLY_CYCLE,
  };
}

function cronRecurrence(text: string, length: number, zone: string, lead: number): Recurrence {
  const { times, firesOn } = parseCron(text);
  const lasting = (start: number): Span => ({ start, end: start + length });
  // Joined once, over gaps that the lead will close too, so that a day of an every-minute rule costs one span.
  const withLead = joined(openedEarly(times.map(lasting), lead), () => Infinity);
  const onPlainDay = [...openedEarly(withLead, -lead)];
  return {
    spansOn: (midnight) => {
      if (!firesOn(midnight)) return [];
      const dayStart = instantOf(midnight, zone);
      const offset = offsetAt(dayStart - 1, zone);
      if (offset !== offsetAt(dayStart + DAY, zone)) {
        return times.map((time) => lasting(instantOf(midnight + time, zone)));
      }
      return onPlainDay.map(({ start, end }) => ({ start: midnight - offset + start, end: midnight - offset + end }));
    },
    earliestStart: (instant) => instant - length,
    cycle: CRON_CYCLE,
  };
}

/** From each time of `opens` to the next of `closes`, both on the local clock. */
function betweenCrons(opens: CronRule, closes: CronRule, zone: string, lead: number): Recurrence {
  const closingDay = (first: WallTime, step: number): WallTime => {
    for (let day = first; Math.abs(day - first) < LONGEST_WAIT; day += step) if (closes.firesOn(day)) return day;
    return step * Infinity;
  };
  /** The next day with a closing, which is the same for all the days between two. */
  let known = { after: Infinity, day: -Infinity };
  const firstClosingAfter = (midnight: WallTime): WallTime => {
    if (midnight < known.after || midnight >= known.day)
      known = { after: midnight, day: closingDay(midnight + DAY, DAY) };
    return known.day + (closes.times[0] ?? 0);
  };
  const spansOn = (midnight: WallTime): Span[] => {
    if (!opens.firesOn(midnight)) return [];
    const closings = closes.firesOn(midnight) ? closes.times.map((time) => midnight + time) : [];
    const onTheClock: Span[] = [];
    for (const start of opens.times.map((time) => midnight + time)) {
      while ((closings[0] ?? Infinity) <= start) closings.shift();
      const [last, end] = [onTheClock.at(-1), closings[0] ?? firstClosingAfter(midnight)];
      if (last !== undefined && start - lead <= last.end) last.end = end;
      else onTheClock.push({ start, end });
    }
    return onTheClock.map(({ start, end }) => ({
      start: instantOf(start, zone),
      end: end === Infinity ? end : instantOf(end, zone),
    }));
  };
  const earliestStart = (instant: number): number =>
    Math.max(closingDay(startOfDay(instant) - 2 * DAY, -DAY), instant - CRON_CYCLE);
  return { spansOn, earliestStart, cycle: CRON_CYCLE };
}

function* occurrences(recurrence: Recurrence, excepted: ReadonlySet<WallTime>, from: number): Generator<Span> {
  let lastSeen = from;
  // Two days cover the time of day at which a span starts, and any zone's offset.
  for (let day = startOfDay(recurrence.earliestStart(from)) - 2 * DAY; day < lastSeen + LONGEST_WAIT; day += DAY) {
    const spans = excepted.has(day) ? [] : recurrence.spansOn(day);
    if (spans.length > 0 || excepted.has(day)) lastSeen = day;
    yield* spans.filter(({ start, end }) => end > Math.max(start, from));
  }
}

/** Joins spans, sorted by start, that touch or overlap. A run that passes `endlessAt` never ends. */
function* joined(spans: Iterable<Span>, endlessAt: (reached: number) => number): Generator<Span> {
  let run: Span | undefined;
  let limit = Infinity;
  for (const { start, end } of spans) {
    if (run === undefined || start > run.end) {
      if (run !== undefined) yield run;
      run = { start, end };
      limit = endlessAt(end);
    }
    run.end = Math.max(run.end, end);
    if (run.end > limit || run.end === Infinity) {
      run.end = Infinity;
      break;
    }
  }
  if (run !== undefined) yield run;
}

function* endingAfter(spans: Iterable<Span>, from: number): Generator<Span> {
  for (const span of spans) if (span.end > Math.max(span.start, from)) yield span;
}

function* openedEarly(spans: Iterable<Span>, lead: number): Generator<Span> {
  for (const { start, end } of spans) yield { start: start - lead, end };
}

function* gaps(spans: Iterable<Span>, from: number): Generator<Span> {
  let start = from;
  for (const span of spans) {
    if (span.start > start) yield { start, end: span.start };
    start = span.end;
  }
  if (start < Infinity) yield { start, end: Infinity };
}
