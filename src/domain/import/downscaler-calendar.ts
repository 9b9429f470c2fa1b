import { DAY } from '../duration.ts';
import { KubetideError } from '../errors.ts';
import { toIso } from '../instant.ts';
import type { PolicyWindow } from '../policies/schema.ts';
import { rulesOf, type Rules, type AnnotationLevels } from './downscaler-rules.ts';
import { NEVER, type Dialect, type SpanOptions, type Times } from './downscaler-spans.ts';
import { refuse } from './source.ts';
import { during, outside, weekOf, type Week } from './week.ts';

/** Windows that are `awake`, and those of downtime, which do not yet ask for a size. */
export interface Downtime {
  timeZone: string;
  windows: PolicyWindow[];
  warnings: string[];
}

type Calendar = Omit<Downtime, 'warnings'>;

/** Downtime that never ends is a window of this length, and from then on a sleep that a wake ends. */
const STRICT_DAYS = 30;

export interface CalendarOptions {
  /** Without one, annotations must mean the same to each downscaler that accepts them. */
  downscaler?: Dialect;
  defaultTimeZone?: string;
  defaultWeekFrame?: string;
  now: number;
}

export function downtimeOf(levels: AnnotationLevels, options: CalendarOptions): Downtime {
  const { downscaler, defaultTimeZone, defaultWeekFrame, now } = options;
  const warnings = new Set<string>();
  const warn = (message: string): void => void warnings.add(message);
  const read = (dialect: Dialect): Rules | KubetideError =>
    caught(() => rulesInOneZone(levels, { dialect, defaultTimeZone, defaultWeekFrame, now, warn }));
  const byDialect = (downscaler === undefined ? (['py', 'go'] as const) : [downscaler]).map(read);
  const accepted = byDialect.flatMap((rules) => (rules instanceof KubetideError ? [] : [rules]));
  const calendars = accepted.map((rules) => caught(() => calendarOf(rules, now)));
  if (new Set(calendars.map((calendar) => JSON.stringify(calendar))).size > 1)
    refuse('py-kube-downscaler and GoKubeDownscaler read its annotations differently: pass --downscaler py or go');
  const [calendar] = calendars;
  if (calendar === undefined || calendar instanceof KubetideError) throw calendar ?? byDialect[0];
  return { ...calendar, warnings: [...warnings] };
}

/** Spans of further zones are moved into the first one's, unless the workload is spared at all times anyway. */
function rulesInOneZone(levels: AnnotationLevels, options: SpanOptions): Rules {
  const rules = rulesOf(levels, options);
  const [home, other] = zonesOf(rules);
  const isAlwaysSpared = rules.spared.some(({ week, zones }) => zones.length === 0 && !week.includes(false));
  return other === undefined || isAlwaysSpared ? rules : rulesOf(levels, { ...options, home });
}

function zonesOf({ up, down, spared }: Rules): string[] {
  return [...new Set([up, ...down, ...spared].flatMap(({ zones }) => zones))];
}

function caught<T>(work: () => T): T | KubetideError {
  try {
    return work();
  } catch (error) {
    if (error instanceof KubetideError) return error;
    throw error;
  }
}

/** The week that recurs in the end, and a one-off window for each stretch before then that differs from it. */
function calendarOf(rules: Rules, now: number): Calendar {
  const all = [rules.up, ...rules.down, ...rules.spared];
  const today = now - (now % DAY);
  const dates = all.flatMap(({ once }) => once.flatMap(({ from, until }) => [from, until]));
  const edges = [...new Set([today, ...dates.filter((at) => at > today && at < Infinity)])].toSorted((a, b) => a - b);
  const usual = downAt(rules, edges.at(-1) ?? today);
  // Downtime that never ends has no week that recurs, so each stretch of it is a window of its own.
  const isForGood = !usual.includes(false);
  const weekly = isForGood ? NEVER.week : usual;
  if (isForGood) edges.push(Math.max(...edges) + STRICT_DAYS * DAY);

  const windows: PolicyWindow[] = [];
  if (weekly.includes(true))
    windows.push({ name: 'downtime', ...(rules.oneWay ? { ...during(weekly), untilWoken: true } : outside(weekly)) });
  for (const [index, end] of edges.slice(1).entries()) {
    const start = edges[index] ?? today;
    const week = downAt(rules, start);
    if (end <= now || week.every((isDown, minute) => isDown === weekly[minute])) continue;
    const [from, until] = [start, end].map((at) => toIso(at).replace('.000', ''));
    if (week.includes(true) && week.includes(false)) refuse(`it follows another weekly schedule until ${until}`);
    const number = windows.length + 1;
    const isLast = isForGood && end === edges.at(-1);
    windows.push(
      week[0]
        ? { name: `downtime-${number}`, from, until, ...(isLast && { untilWoken: true }) }
        : { name: `uptime-${number}`, from, until, awake: true },
    );
  }
  const [timeZone = 'UTC'] = weekly.includes(true) ? zonesOf(rules) : [];
  return { timeZone, windows };
}

/** The week, with the spans that come once as they stand at this instant. */
function downAt({ up, down, spared }: Rules, at: number): Week {
  const isIn = (minute: number, list: Times[]): boolean =>
    list.some(({ week, once }) => week[minute] || once.some(({ from, until }) => from <= at && at < until));
  return weekOf((minute) => (!isIn(minute, [up]) || isIn(minute, down)) && !isIn(minute, spared));
}
