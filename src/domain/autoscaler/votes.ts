import { isFailure, messageOf } from '../errors.ts';
import { redact } from '../redact.ts';
import type { Rules } from './options.ts';
import { isTotal, sourceOf, type AutoscalerSpec, type Metric } from './spec.ts';
import type { ScalableTarget } from './target.ts';

export interface MetricReading {
  value: number;
  at: number;
  /** How many pods it covers, where that may be fewer than all. */
  pods?: number;
  /** How many of a BCS application's task groups it covers. */
  taskGroups?: number;
}

/** What is known of one metric. */
export interface Measurement {
  /** The latest, which may be from an earlier sample. */
  reading?: MetricReading;
  /** Why the latest sample gave nothing, or may be too low. The reading can then only vote up. */
  problem?: string;
  /** The problem is the query's own, and not an outage. */
  badQuery?: boolean;
}

/** One for each metric of a spec; undefined until it has been sampled. */
export type Measurements = ReadonlyArray<Measurement | undefined>;

/** A metric whose sample fails keeps its last reading, beside the problem. */
export function afterFailure(metric: Metric, last: Measurement | undefined, error: unknown): Measurement {
  const badQuery = metric.query !== undefined && isFailure(error, 'InvalidInput');
  return { reading: last?.reading, problem: redact(messageOf(error)), badQuery };
}

export interface Vote {
  metric: string;
  /** `abstain` is for want of data, and `pending` for a first reading that is on its way. */
  vote: 'up' | 'down' | 'steady' | 'abstain' | 'pending';
  reason: string;
  reading?: Omit<MetricReading, 'at'> & { at: string };
  /** The size that would put the metric on target. */
  want?: number;
}

interface VoteInput {
  spec: AutoscalerSpec;
  target: ScalableTarget;
  rules: Rules;
  now: number;
}

// BCS computes in float32, which decides the cases at the edges: 60 over 50 is within 20%.
const float32 = Math.fround;

export function voteOf(metric: Metric, measurement: Measurement | undefined, input: VoteInput): Vote {
  const { reading, problem } = measurement ?? {};
  const cast = (vote: Vote['vote'], reason: string, want?: number): Vote => ({
    metric: metric.name,
    vote,
    reason,
    reading: reading && { ...reading, at: new Date(reading.at).toISOString() },
    want,
  });
  const source = sourceOf(metric, input.spec.scaleTargetRef);
  if (source === undefined)
    return cast('abstain', `nothing measures a BCS ${metric.type} metric of type ${metric.target.type}`);
  if (measurement === undefined) return cast('pending', 'the first reading is on its way');
  if (reading === undefined || !Number.isFinite(reading.value))
    return cast('abstain', problem ?? 'there is no reading');
  if (input.now - reading.at > input.rules.metricLifetime) return cast('abstain', problem ?? 'the reading is stale');
  if (reading.value === 0 && source === 'cadvisor') return cast('abstain', 'the reading is 0');

  const { ratio, want } = demandOf(metric, reading, input.target);
  const { vote, why } = judge(metric, ratio, want, input);
  if (vote === 'down' && problem !== undefined) return cast('abstain', problem);
  return cast(vote, `${describe(metric, reading.value)}, ${why}`, want);
}

function demandOf(
  metric: Metric,
  { value, pods, taskGroups }: MetricReading,
  { size, live }: ScalableTarget,
): { ratio: number; want: number } {
  const quotient = Math.min(float32(float32(value) / float32(metric.target.value)), 2 ** 31);
  if (isTotal(metric)) return { ratio: float32(quotient / Math.max(1, size)), want: Math.ceil(quotient) };
  const scaled = (count: number): number => Math.ceil(float32(count * quotient));
  if (quotient >= 1) return { ratio: quotient, want: scaled(pods ?? live) };
  // What was not measured may be busy, so a scale down keeps it.
  const measured = pods ?? Math.min(live, taskGroups ?? live);
  return { ratio: quotient, want: scaled(measured) + Math.max(0, live - measured) };
}

function judge(metric: Metric, ratio: number, want: number, input: VoteInput): { vote: Vote['vote']; why: string } {
  const { spec, target, rules } = input;
  const { size, live } = target;
  const steady = (why: string): { vote: 'steady'; why: string } => ({ vote: 'steady', why });
  if (ratio >= float32(1 - rules.tolerance) && ratio <= float32(1 + rules.tolerance)) return steady('within tolerance');

  const isUp = ratio > 1;
  // Extra pods look idle and too few look busy. That is the hold's doing, so it must not move the baseline.
  const isDueToHold = isUp ? live < size || want <= live : live > size || want >= live;
  if (!isTotal(metric) && live !== size && isDueToHold) return steady(`while a hold keeps the size at ${live}`);
  if (size === (isUp ? spec.maxInstance : spec.minInstance)) return steady(`at the ${isUp ? 'maximum' : 'minimum'}`);
  if (isUp ? want <= size : want >= size) return steady(`which needs no ${isUp ? 'more' : 'fewer'} than ${size}`);
  return { vote: isUp ? 'up' : 'down', why: `which needs ${want}` };
}

function describe(metric: Metric, value: number): string {
  const each = isTotal(metric) ? ' each' : '';
  return `${formatAmount(metric, value)} against a target of ${formatAmount(metric, metric.target.value)}${each}`;
}

export function formatAmount({ type, name, target }: Metric, value: number): string {
  const rounded = (number: number): number => Number(Math.abs(number) < 1 ? number.toPrecision(3) : number.toFixed(2));
  if (target.type === 'AverageUtilization') return `${rounded(value)}%`;
  if (type !== 'Resource') return String(rounded(value));
  return name === 'cpu' ? `${rounded(value * 1000)}m` : `${rounded(value / 2 ** 20)}Mi`;
}
