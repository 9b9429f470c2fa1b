// The calls that a resize or a wake makes in one cluster before a reconciler takes over.
import { withUnready, type Change, type TargetResults } from '../../domain/changes/change.ts';
import { MINUTE } from '../../domain/duration.ts';
import type { Claim, PassMemory, PassReport } from '../../domain/holds/claim.ts';
import { blindReport, describeRule, NO_MEMORY } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { promptly } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';

/** A cluster that fails gives a report that says so. */
export function firstPass(cluster: ClusterRef, { rule, asks, dryRun }: Change, claim: Claim): Promise<PassReport> {
  const { context } = cluster;
  return promptly(cluster, `Set ${describeRule(rule)} to ${asks} in ${context}`)
    .passHolds({ context, claim, memory: NO_MEMORY, live: true, dryRun })
    .catch((error: unknown) => blindReport(failureOf(error), NO_MEMORY));
}

interface Waiting {
  claim: Claim;
  memory: PassMemory;
  /** Milliseconds. */
  wait: number;
  isCalledOff: () => boolean;
}

/** Waits for Ready pods, and marks the targets in `results` that did not get them. */
export async function awaitPods(cluster: ClusterRef, results: TargetResults, waiting: Waiting): Promise<TargetResults> {
  const { context } = cluster;
  const { claim, memory, wait, isCalledOff } = waiting;
  const { awaitReady } = promptly(cluster, `Wait for Ready pods in ${context}`, { startToCloseTimeout: wait + MINUTE });
  const deadline = Date.now() + wait;
  const unready = await unless(isCalledOff, () => awaitReady({ context, claim, memory, deadline })).catch(failureOf);
  return unready === undefined ? results : withUnready(context, results, unready);
}
