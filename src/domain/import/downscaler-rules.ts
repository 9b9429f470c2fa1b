// Which annotations count for a workload, and how. The two downscalers differ in this.
import { KubetideError } from '../errors.ts';
import { ALWAYS, NEVER, parseTimes, timesUntil, type SpanOptions, type Times } from './downscaler-spans.ts';
import { refuse } from './source.ts';
import { latch } from './week.ts';

/** Annotations without their prefix. */
export type Annotations = Readonly<Record<string, string | undefined>>;

/** The workload's, its namespace's, and the downscaler's defaults. */
export type AnnotationLevels = readonly [Annotations, Annotations, Annotations];

/** A workload is down outside `up`, and in any of `down`; but never in any of `spared`. */
export interface Rules {
  up: Times;
  down: Times[];
  spared: Times[];
  /** Downscale periods that no upscale period follows. What they scale down stays so until someone scales it up. */
  oneWay?: Times;
}

type Reader = (level: Annotations | undefined, key: string, fallback?: Times) => Times;

const CLOCKS = ['uptime', 'downtime'];
const PERIODS = ['downscale-period', 'upscale-period'];

export function rulesOf(levels: AnnotationLevels, options: SpanOptions): Rules {
  const read: Reader = (level, key, fallback = NEVER) => {
    const text = level?.[key];
    if (text === undefined) return fallback;
    const warn = (message: string): void => options.warn(`downscaler/${key}: ${message}`);
    try {
      return key === 'exclude-until' ? timesUntil(text) : parseTimes(text, { ...options, warn });
    } catch (error) {
      if (!(error instanceof KubetideError)) throw error;
      return refuse(`downscaler/${key}: ${error.message}`);
    }
  };
  const rules = options.dialect === 'py' ? pythonRules(levels, read) : goRules(levels, read);
  return { ...rules, spared: [...rules.spared, ...levels.map((level) => read(level, 'exclude-until'))] };
}

/** Each annotation is inherited by itself, any exclusion counts, and only a namespace can force. */
function pythonRules(levels: AnnotationLevels, read: Reader): Rules {
  if (levels.some(({ exclude = 'false' }) => exclude.toLowerCase() !== 'false'))
    return { up: ALWAYS, down: [], spared: [] };
  const [own, namespace, defaults] = levels;
  const merged = { ...defaults, ...namespace, ...own };
  const hasPeriods = PERIODS.some((key) => (merged[key] ?? 'never') !== 'never');
  return {
    up: hasPeriods ? ALWAYS : read(merged, 'uptime', ALWAYS),
    down: [hasPeriods ? betweenPeriods(merged, read) : read(merged, 'downtime'), read(namespace, 'force-downtime')],
    oneWay: oneWayPeriods(merged, read),
    spared: [read(namespace, 'force-uptime')],
  };
}

/** The nearest level that has a schedule decides alone. So does the nearest that forces, and that excludes. */
function goRules(levels: AnnotationLevels, read: Reader): Rules {
  const has = (level: Annotations | undefined, keys: string[]): boolean =>
    keys.some((key) => level?.[key] !== undefined);
  const nearest = (...keys: string[]): Annotations | undefined => levels.find((level) => has(level, keys));
  const [schedule, force] = [nearest(...CLOCKS, ...PERIODS), nearest('force-uptime', 'force-downtime')];
  if ([['uptime'], ['downtime'], PERIODS].filter((keys) => has(schedule, keys)).length > 1)
    refuse('GoKubeDownscaler takes only one of uptime, downtime and periods');
  return {
    up: read(schedule, 'uptime', ALWAYS),
    down: [read(schedule, 'downtime'), betweenPeriods(schedule, read), read(force, 'force-downtime')],
    oneWay: oneWayPeriods(schedule, read),
    spared: [read(force, 'force-uptime'), read(nearest('exclude'), 'exclude')],
  };
}

function oneWayPeriods(level: Annotations | undefined, read: Reader): Times | undefined {
  const [down, up] = [read(level, 'downscale-period'), read(level, 'upscale-period')];
  return down.week.includes(true) && !up.week.includes(true) && up.once.length === 0 ? down : undefined;
}

/** From each downscale period to the next upscale period. */
function betweenPeriods(level: Annotations | undefined, read: Reader): Times {
  const [down, up] = [read(level, 'downscale-period'), read(level, 'upscale-period')];
  if (down.once.length === 0 && oneWayPeriods(level, read) !== undefined) return down;
  if ([down, up].some(({ once }) => once.length > 0) && [down, up].some(({ week }) => week.includes(true)))
    refuse('its periods mix dates with days of the week');
  const once = down.once.map(({ from }) => ({
    from,
    until: Math.min(...up.once.map((period) => period.from).filter((start) => start > from)),
  }));
  return { week: latch(down.week, up.week), zones: [...down.zones, ...up.zones], once };
}
