import { once } from 'node:events';
import { ownerOf, isWaiting } from '../../domain/holds/pass.ts';
import { fingerprintOf } from '../../domain/holds/report.ts';
import { now } from '../clock.ts';
import { replanUntil, type ClusterClaim, type CurrentPlan } from './observe.ts';

const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * Returns when a pass would leave something else undone than the last one did, or at `retryAt`. Once the claim's time is
 * over it only waits for `signal`, since the workflow's own timer brings the next claim.
 */
export async function awaitDrift(
  clusterClaim: ClusterClaim,
  fingerprint: string,
  retryAt: number,
  signal: AbortSignal,
): Promise<void> {
  const { claim, install } = clusterClaim;
  const { validUntil = Infinity } = claim;
  const hasDrifted = (plan: CurrentPlan): true | undefined =>
    now() >= Math.min(retryAt, validUntil) ||
    fingerprintOf(plan, claim, ownerOf(claim, install)) !== fingerprint ||
    undefined;

  // At an edge the worker's time belongs to the writes, so the watch stops without planning once more.
  const expiry = new AbortController();
  const left = validUntil - now();
  const timer = left < LONGEST_TIMER ? setTimeout(() => expiry.abort(), Math.max(0, left)) : undefined;
  try {
    const either = AbortSignal.any([signal, expiry.signal]);
    await replanUntil(clusterClaim, either, hasDrifted, retryAt, ({ tasks }) => tasks.some(isWaiting));
    if (now() < validUntil) return;
  } catch (error) {
    if (!expiry.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  if (!signal.aborted) await once(signal, 'abort');
  signal.throwIfAborted();
}
