// A Saturday or Sunday that is a working day, as in exchange for a holiday, looks like a Wednesday.
import { DAY } from '../duration.ts';
import type { Span } from './span.ts';
import { weekdayOf, type WallTime } from './wall-time.ts';
import { instantOf } from './zone.ts';

export const A_WEDNESDAY = Date.UTC(2024, 0, 3);
const SATURDAY = 5;

export function isWeekend(midnight: WallTime): boolean {
  return weekdayOf(midnight) >= SATURDAY;
}

/** What a rule covers of a Wednesday, counted from its midnight. A night that starts on it keeps its morning. */
export function wednesdayOf(spansInUtc: Iterable<Span>): Span[] {
  const found: Span[] = [];
  for (const span of spansInUtc) {
    const [start, end] = [span.start - A_WEDNESDAY, span.end - A_WEDNESDAY];
    if (start >= DAY) break;
    found.push({ start: Math.max(0, start), end: end - start < DAY ? end : Math.min(end, DAY) });
  }
  return found;
}

/** `spans` with each of `days` cut out, and `pattern` in its place. All come sorted, and `spans` do not overlap. */
export function* withDaysReplaced(
  spans: Iterable<Span>,
  days: readonly WallTime[],
  pattern: readonly Span[],
  zone: string,
): Generator<Span> {
  const on = (day: WallTime, { start, end }: Span): Span => ({
    start: instantOf(day + start, zone),
    end: instantOf(day + end, zone),
  });
  const coming = [...days];
  let cutUntil = -Infinity;
  for (const { start, end } of spans) {
    for (let day = coming[0]; day !== undefined && instantOf(day, zone) < end; day = coming[0]) {
      const whole = on(day, { start: 0, end: DAY });
      if (Math.max(start, cutUntil) < whole.start) yield { start: Math.max(start, cutUntil), end: whole.start };
      yield* pattern.map((span) => on(day, span));
      cutUntil = whole.end;
      coming.shift();
    }
    if (Math.max(start, cutUntil) < end) yield { start: Math.max(start, cutUntil), end };
  }
  for (const day of coming) yield* pattern.map((span) => on(day, span));
}
