import type { ScheduleRef } from './schedule.ts';

/** An HPA with at least one metric that names a schedule. */
export interface ScheduledHpa {
  namespace: string;
  name: string;
  uid: string;
  target: { apiVersion?: string; kind: string; name: string };
  maxReplicas: number;
  /** From its status, which lags behind the target. */
  currentReplicas: number;
  /** Its own tolerance for scaling up, if it has one. */
  tolerance: number | undefined;
  scalesUp: boolean;
  /** A metric whose target is of the type `Value` has no `averageValue`. */
  metrics: Array<{ schedule: ScheduleRef; averageValue: number | undefined }>;
}

/** What the highest of an HPA's schedules asks for. */
export interface Demand {
  schedule: ScheduleRef;
  value: number;
  averageValue: number;
  /** Within the HPA's maximum. */
  replicas: number;
}

const MILLION = 1_000_000;

/** `valueOf` gives the value that the HPA sees now, ramps included; undefined for a schedule that has none. */
export function demandOf(
  hpa: ScheduledHpa,
  valueOf: (schedule: ScheduleRef) => number | undefined,
): Demand | undefined {
  let highest: Demand | undefined;
  for (const { schedule, averageValue = 0 } of hpa.metrics) {
    const value = valueOf(schedule);
    if (value === undefined || averageValue <= 0) continue;
    const replicas = replicasFor(value, averageValue);
    if (replicas > (highest?.replicas ?? 0)) highest = { schedule, value, averageValue, replicas };
  }
  return highest && { ...highest, replicas: Math.min(highest.replicas, hpa.maxReplicas) };
}

export function replicasFor(value: number, averageValue: number): number {
  return Number((thousandths(value) + thousandths(averageValue) - 1n) / thousandths(averageValue));
}

/**
 * Whether a target of `replicas` is short of the demand by so little that its HPA does nothing.
 * Never for a target at 0, which sleeps. The arithmetic is in integers, so that a gap of exactly the tolerance counts.
 */
export function isIgnoredGap(demand: Demand, replicas: number, tolerance: number): boolean {
  if (replicas <= 0 || demand.replicas <= replicas) return false;
  const supplied = thousandths(demand.averageValue) * BigInt(replicas);
  const missing = thousandths(demand.value) - supplied;
  // An HPA's own tolerance may be any quantity, and its millionths must not overflow.
  return missing * BigInt(MILLION) <= supplied * BigInt(Math.round(Math.min(tolerance, MILLION) * MILLION));
}

/** As the HPA controller reads a quantity: in thousandths, rounded up. */
function thousandths(amount: number): bigint {
  if (Number.isInteger(amount)) return BigInt(amount) * 1000n;
  const nearest = Math.round(amount * 1000);
  return BigInt(nearest / 1000 < amount ? nearest + 1 : nearest);
}
