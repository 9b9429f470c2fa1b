import * as z from 'zod';
import { durationSchema } from '../duration-schema.ts';
import { formatDuration, parseDuration } from '../duration.ts';
import { InvalidFields } from '../validate.ts';

/** The options of the loop that one autoscaler may replace for itself. */
interface SharedBehavior {
  /** How far a metric may be from its target, as a fraction of it, before it votes. */
  tolerance?: number;
  /** From one scale up to the next. */
  scaleUpDelay?: string;
  /** From any scale to a scale down. */
  scaleDownDelay?: string;
}

/** What one autoscaler may set under `spec.behavior`. The last two are for Kubernetes workloads. */
export interface Behavior extends SharedBehavior {
  /** A scale down goes no lower than the largest size that was needed within this time. Default: `scaleDownDelay`. */
  stabilizationWindow?: string;
  /** Lets the workload go to zero while its queries say that there is no work. */
  scaleToZero?: boolean;
}

export interface AutoscalerOptions extends SharedBehavior {
  /** Between passes. */
  interval?: string;
  sampleInterval?: string;
  /** An older reading does not vote. */
  metricLifetime?: string;
  /** The least time between two saves of one autoscaler's readings. */
  saveInterval?: string;
}

/** The options in force. Durations are milliseconds. */
export type Rules = Record<keyof AutoscalerOptions, number>;

/** The constants of BCS's controller, and `saveInterval`. */
export const DEFAULT_OPTIONS: Required<AutoscalerOptions> = {
  interval: '10s',
  sampleInterval: '30s',
  metricLifetime: '60s',
  saveInterval: '60s',
  tolerance: 0.2,
  scaleUpDelay: '180s',
  scaleDownDelay: '300s',
};

const FRACTION = 'must be a fraction from 0 to below 1, such as 0.2';

const periodSchema = durationSchema.refine((text) => parseDuration(text) >= 100, 'must be at least 100ms');

const sharedFields = {
  tolerance: z.number(FRACTION).min(0, FRACTION).lt(1, FRACTION).optional(),
  scaleUpDelay: durationSchema.optional(),
  scaleDownDelay: durationSchema.optional(),
};

export const behaviorFields = {
  ...sharedFields,
  stabilizationWindow: durationSchema.optional(),
  scaleToZero: z.boolean('must be true or false').optional(),
};

export const optionFields = {
  ...sharedFields,
  interval: periodSchema.refine((text) => parseDuration(text) <= 3_600_000, 'must be at most 1h').optional(),
  sampleInterval: periodSchema.optional(),
  metricLifetime: periodSchema.optional(),
  saveInterval: periodSchema.optional(),
};

export function rulesOf(options: AutoscalerOptions): Rules {
  const duration = (key: Exclude<keyof Rules, 'tolerance'>): number =>
    parseDuration(options[key] ?? DEFAULT_OPTIONS[key]);
  return {
    interval: duration('interval'),
    sampleInterval: duration('sampleInterval'),
    metricLifetime: duration('metricLifetime'),
    saveInterval: duration('saveInterval'),
    tolerance: options.tolerance ?? DEFAULT_OPTIONS.tolerance,
    scaleUpDelay: duration('scaleUpDelay'),
    scaleDownDelay: duration('scaleDownDelay'),
  };
}

export function withBehavior(rules: Rules, { tolerance, scaleUpDelay, scaleDownDelay }: Behavior): Rules {
  return {
    ...rules,
    tolerance: tolerance ?? rules.tolerance,
    scaleUpDelay: scaleUpDelay === undefined ? rules.scaleUpDelay : parseDuration(scaleUpDelay),
    scaleDownDelay: scaleDownDelay === undefined ? rules.scaleDownDelay : parseDuration(scaleDownDelay),
  };
}

/** Refuses a lifetime in which readings would expire before they are renewed and used. */
export function checkTiming(options: AutoscalerOptions): void {
  const { interval, sampleInterval, metricLifetime } = rulesOf(options);
  if (metricLifetime >= sampleInterval + interval) return;
  const message = `must be at least sampleInterval plus interval, ${formatDuration(sampleInterval + interval)}`;
  throw new InvalidFields([{ path: ['metricLifetime'], message }]);
}
