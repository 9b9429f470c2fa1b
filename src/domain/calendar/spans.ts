import { DAY, parseDuration } from '../duration.ts';
import type { PolicyWindow } from '../policy/window.ts';
import { parseCron } from './cron.ts';
import { parseDate, startOfDay, weekdayOf, type WallTime } from './wall-time.ts';
import { parseWeeklySpans } from './weekly.ts';
import { instantOf, offsetAt, parseInstant } from './zone.ts';

/** [start, end) in epoch milliseconds. A span that never ends has the end `Infinity`. */
export interface Span {
  start: number;
  end: number;
}

/** When a window holds, without its lead. */
export interface Schedule {
  /** The spans that end after `from`, in order, none touching. The first may have begun earlier than it says. */
  spansAfter: (from: number) => Iterable<Span>;
  /** How far a run of spans that began at `start` must reach to prove that it never ends. */
  endlessAt: (start: number) => number;
}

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

/** `exceptDates` are the local dates on which no recurring span starts. */
export function scheduleOf(window: PolicyWindow, zone: string, exceptDates: readonly string[]): Schedule {
  if (window.from !== undefined && window.until !== undefined) {
    const span = { start: parseInstant(window.from, zone), end: parseInstant(window.until, zone) };
    return { spansAfter: (from) => (span.end > Math.max(from, span.start) ? [span] : []), endlessAt: () => Infinity };
  }
  const recurrence =
    window.cron !== undefined && window.for !== undefined
      ? cronRecurrence(window.cron, parseDuration(window.for), zone)
      : weeklyRecurrence([window.during ?? window.outside ?? []].flat(), zone);
  const excepted = new Set(exceptDates.map(parseDate));
  const lastExcepted = Math.max(0, ...excepted);
  const endlessAt = (start: number): number => Math.max(start, lastExcepted) + recurrence.cycle;
  const inside = (from: number): Iterable<Span> => joined(occurrences(recurrence, excepted, from), endlessAt);
  return { spansAfter: window.outside === undefined ? inside : (from) => gaps(inside(from), from), endlessAt };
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

function cronRecurrence(text: string, length: number, zone: string): Recurrence {
  const { times, firesOn } = parseCron(text);
  const lasting = (start: number): Span => ({ start, end: start + length });
  // Joined once, so that a day of an every-minute rule costs one span.
  const onPlainDay = [...joined(times.map(lasting), () => Infinity)];
  return {
    spansOn: (midnight) => {
      if (!firesOn(midnight)) return [];
      const offset = offsetAt(midnight - DAY, zone);
      if (offset !== offsetAt(midnight + 2 * DAY, zone)) {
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
    const spans = recurrence.spansOn(day);
    if (spans.length > 0) lastSeen = day;
    if (!excepted.has(day)) yield* spans.filter(({ start, end }) => end > Math.max(start, from));
  }
}

/** Joins spans that touch or overlap. They must come in the order of their starts. */
export function* joined(spans: Iterable<Span>, endlessAt: Schedule['endlessAt']): Generator<Span> {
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

function* gaps(spans: Iterable<Span>, from: number): Generator<Span> {
  let start = from;
  for (const span of spans) {
    if (span.start > start) yield { start, end: span.start };
    start = span.end;
  }
  if (start < Infinity) yield { start, end: Infinity };
}
