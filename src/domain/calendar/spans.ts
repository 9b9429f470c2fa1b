import { DAY, parseDuration } from '../duration.ts';
import type { PolicyWindow } from '../policies/window.ts';
import { parseCron } from './cron.ts';
import { parseDate, startOfDay, weekdayOf, type WallTime } from './wall-time.ts';
import { parseWeeklySpans } from './weekly.ts';
import { instantOf, offsetAt, parseInstant } from './zone.ts';

/** [start, end) in epoch milliseconds. A span that never ends has the end `Infinity`. */
export interface Span {
  start: number;
  end: number;
}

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
  longestSpan: number;
  cycle: number;
}

/** Each span opens `lead` early. `exceptDates` are the local dates on which no recurring span starts. */
export function scheduleOf(window: PolicyWindow, zone: string, exceptDates: readonly string[], lead: number): Schedule {
  if (window.from !== undefined && window.until !== undefined) {
    const span = { start: parseInstant(window.from, zone), end: parseInstant(window.until, zone) };
    return (from) => openedEarly(span.end > Math.max(from, span.start) ? [span] : [], lead);
  }
  const recurrence =
    window.cron !== undefined && window.for !== undefined
      ? cronRecurrence(window.cron, parseDuration(window.for), zone, lead)
      : weeklyRecurrence([window.during ?? window.outside ?? []].flat(), zone);
  const excepted = new Set(exceptDates.map(parseDate));
  const lastExcepted = Math.max(0, ...excepted);
  const endlessAt = (reached: number): number => Math.max(reached, lastExcepted) + recurrence.cycle;
  return (from) => {
    const inside = joined(occurrences(recurrence, excepted, from), endlessAt);
    return joined(openedEarly(window.outside === undefined ? inside : gaps(inside, from), lead), endlessAt);
  };
}

function weeklyRecurrence(texts: readonly string[], zone: string): Recurrence {
  const spans = texts.flatMap(parseWeeklySpans).toSorted((a, b) => a.start - b.start);
  return {
    spansOn: (midnight) =>
      spans
        .filter(({ weekday }) => weekday === weekdayOf(midnight))
        .map(({ start, end }) => ({ start: instantOf(midnight + start, zone), end: instantOf(midnight + end, zone) })),
    longestSpan: Math.max(...spans.map(({ end }) => end)),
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
    longestSpan: length,
    cycle: CRON_CYCLE,
  };
}

function* occurrences(recurrence: Recurrence, excepted: ReadonlySet<WallTime>, from: number): Generator<Span> {
  let lastSeen = from;
  // Two days cover the time of day at which a span starts, and any zone's offset.
  for (let day = startOfDay(from - recurrence.longestSpan) - 2 * DAY; day < lastSeen + LONGEST_WAIT; day += DAY) {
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
    if (run.end > limit) {
      run.end = Infinity;
      break;
    }
  }
  if (run !== undefined) yield run;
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
