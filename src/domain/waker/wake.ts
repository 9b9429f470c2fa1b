// When a waker's wake is placed and extended.
import { MINUTE } from '../duration.ts';
import type { ChangeResource } from '../resources/resource.ts';
import { TIMES } from './limits.ts';
import type { PlacedWake, Sleep, Workload } from './workload.ts';

export interface WakeRequest {
  namespace: string;
  until: number;
  reason: string;
}

/** Places wakes, as Wake resources or through Temporal. Both calls are safe to repeat, also from several wakers. */
export interface Wakes {
  /** Does nothing if the wakers have a wake running in that namespace. Throws if that cannot run. */
  start: (request: WakeRequest) => Promise<void>;
  extend: (workflow: string, request: WakeRequest) => Promise<void>;
}

export interface RunningWake {
  wake: PlacedWake;
  sleep: Sleep;
}

/** The wakers' wake among the workloads of one namespace, with the sleep that allows it the least time. */
export function runningWake(workloads: readonly Workload[]): RunningWake | undefined {
  const woken = workloads.flatMap(({ wake, sleep }) => (wake && sleep ? { wake, sleep } : []));
  return woken.toSorted((a, b) => b.wake.until - a.wake.until || a.sleep.rule.maxWake - b.sleep.rule.maxWake)[0];
}

/** Shortly before its end, a wake is extended if the namespace is in use. */
export function reviewAt({ wake, sleep }: RunningWake): number {
  return wake.until - Math.min(MINUTE, sleep.rule.for / 2);
}

/** Where its end moves to, unless it has had all the time that the policy allows. */
export function extendedEnd({ wake, sleep }: RunningWake, now: number): number | undefined {
  const end = Math.min(now + sleep.rule.for, wake.since + sleep.rule.maxWake);
  return end > wake.until && now < wake.until && !sleep.isSpent ? end : undefined;
}

/**
 * Whether callers rely on this Wake, so that no other is made. One that has just failed counts too, until its own end, or
 * a steady stream of callers would fill the namespace with failed Wakes.
 */
export function isCurrentWake(wake: ChangeResource, now: number): boolean {
  const { finished } = wake.status;
  const isLive =
    finished === undefined
      ? wake.paused === undefined && !wake.isDeleted
      : finished.how === 'Failed' && now - Date.parse(finished.at) < TIMES.failedWake;
  return isLive && endOfWake(wake) > now;
}

export function endOfWake({ spec, status }: ChangeResource): number {
  return Date.parse(typeof spec['until'] === 'string' ? spec['until'] : (status.accepted?.until ?? ''));
}

/** A namespace's name has only letters, digits and dashes, so it cannot change what the query means. */
export function queryFor(busy: string, namespace: string): string {
  return busy.replaceAll('$namespace', namespace);
}
