import { parseInstant } from '../calendar/zone.ts';
import { rezone } from './rezone.ts';
import { sourceZone } from './source-zone.ts';
import { refuse } from './source.ts';
import { DAY_MINUTES, DAY_NAMES, weekOf, type Week } from './week.ts';

/** py-kube-downscaler, which reads annotations as the original kube-downscaler did, or GoKubeDownscaler. */
export type Dialect = 'py' | 'go';

/** How to read spans. */
export interface SpanOptions {
  dialect: Dialect;
  defaultTimeZone?: string;
  /** The days of a span that names none, such as Mon-Fri. */
  defaultWeekFrame?: string;
  /** The zone into which every weekly span is moved. Without one, each stays in its own. */
  home?: string;
  now: number;
  /** Told of a span that may not mean what its author thought. */
  warn: (message: string) => void;
}

/** The times that an annotation names: those that recur, and those that come once. */
export interface Times {
  week: Week;
  zones: string[];
  once: Array<{ from: number; until: number }>;
}

export const NEVER: Times = { week: weekOf(() => false), zones: [], once: [] };
export const ALWAYS: Times = { ...NEVER, week: weekOf(() => true) };

const WEEKLY = /^(?:([a-z]{3}-[a-z]{3})\s+)?(\d\d):([0-5]\d)-(\d\d):([0-5]\d)(?:\s+(\S+))?$/i;
const INSTANT = String.raw`\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)`;
const BETWEEN = new RegExp(`^(${INSTANT}) *- *(${INSTANT})$`);
const OPEN_ENDED = new RegExp(`^(from|until)[ -]*(${INSTANT})$`, 'i');

/** The downscaler's DEFAULT_WEEKFRAME. */
export function parseWeekFrame(text: string): string {
  const day = `(${DAY_NAMES.join('|')})`;
  return new RegExp(`^${day}-${day}$`, 'i').test(text.trim()) ? text.trim() : refuse('it must be days such as Mon-Fri');
}

export function parseTimes(text: string, options: SpanOptions): Times {
  const parts = text.split(',').map((part) => parseSpan(part.trim(), options));
  return {
    week: weekOf((minute) => parts.some(({ week }) => week[minute])),
    zones: parts.flatMap(({ zones }) => zones),
    once: parts.flatMap(({ once }) => once),
  };
}

/** A time without an offset is UTC. */
export function timesUntil(text: string): Times {
  return between(-Infinity, parseInstant(text, 'UTC'));
}

function parseSpan(text: string, options: SpanOptions): Times {
  if (/^(always|true)$/i.test(text)) return ALWAYS;
  if (/^(never|false)$/i.test(text)) return NEVER;
  const [, from, until] = BETWEEN.exec(text) ?? [];
  if (from !== undefined && until !== undefined) {
    const [start, end] = [parseInstant(from, 'UTC'), parseInstant(until, 'UTC')];
    if (start >= end) options.warn(`${JSON.stringify(text)} never matches, since it does not end after it starts`);
    return between(start, end);
  }
  const [, direction = '', edge] = OPEN_ENDED.exec(text) ?? [];
  if (edge === undefined) return parseWeekly(text, options);
  return direction.toLowerCase() === 'from' ? between(parseInstant(edge, 'UTC'), Infinity) : timesUntil(edge);
}

function parseWeekly(text: string, options: SpanOptions): Times {
  const { dialect, defaultTimeZone, defaultWeekFrame, home, now, warn } = options;
  const [matched, days = defaultWeekFrame, startHour, startMinute, endHour, endMinute, zone = defaultTimeZone] =
    WEEKLY.exec(text) ?? [];
  if (matched !== undefined && days === undefined)
    refuse(`${JSON.stringify(text)} names no days: pass --default-week-frame`);
  const [firstDay, lastDay] = days?.split('-') ?? [];
  const dayOf = (name = ''): number => DAY_NAMES.findIndex((day) => day.toLowerCase() === name.toLowerCase());
  const [first, last] = [dayOf(firstDay), dayOf(lastDay)];
  const [start, end] = [Number(startHour) * 60 + Number(startMinute), Number(endHour) * 60 + Number(endMinute)];
  if (matched === undefined || first < 0 || last < 0 || Math.max(start, end) > DAY_MINUTES)
    refuse(`${JSON.stringify(text)} is not a span such as Mon-Fri 07:30-20:00 Europe/Berlin`);
  if (zone === undefined) refuse(`${JSON.stringify(text)} names no time zone: pass --default-time-zone`);

  const week = weekOf((minute) => {
    const [day, time] = [Math.floor(minute / DAY_MINUTES), minute % DAY_MINUTES];
    if ((day - first + 7) % 7 > (last - first + 7) % 7) return false;
    // An end before the start: Python never matches it, and Go takes both ends of the same day.
    return start > end && dialect === 'go' ? time >= start || time < end : time >= start && time < end;
  });
  if (!week.includes(true)) {
    const cause = start === end ? 'its ends are equal' : 'py-kube-downscaler reads no span past midnight';
    warn(
      `${JSON.stringify(text)} never matches, since ${cause}, and the policy follows that. To reach midnight, end it at 24:00`,
    );
  }
  const { zone: own, warnings } = sourceZone(zone);
  for (const warning of warnings) warn(warning);
  if (home === undefined || home === own) return { week, zones: [own], once: [] };
  const moved = rezone(week, own, home, now);
  if (moved === undefined)
    refuse(`${JSON.stringify(text)} moves against ${home} when the clocks change, and a policy has one time zone`);
  return { week: moved, zones: [home], once: [] };
}

function between(from: number, until: number): Times {
  return { ...NEVER, once: [{ from, until }] };
}
