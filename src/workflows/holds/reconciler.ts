import { condition } from '@temporalio/workflow';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { scopesOf, type Claim, type PassMemory, type PassReport, type Scope } from '../../domain/holds/claim.ts';
import { shortTime, toIso } from '../../domain/instant.ts';
import { blindReport, describeClaim } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { persistently } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { watch } from '../watch/watch.ts';
import { backOff } from '../../domain/back-off.ts';

/** More passes than this in a minute, for one claim, are spaced out: something is undoing each. */
const FREE_PASSES = 30;
const SPACING = 2 * SECOND;
const LONGEST_RETRY = { soon: 5 * SECOND, later: 5 * MINUTE };

/** Keeps one cluster in line with a claim: a pass, then a watch that returns when another is due. */
export class Reconciler {
  cluster: ClusterRef;
  /** Of the latest pass. */
  report?: PassReport;
  #claim: Claim;
  #passedClaim?: Claim;
  /** The cluster has changed since the claim had its pass. */
  #hasDrifted = false;
  #memory: PassMemory;
  #newScopes: Scope[] = [];
  #recentPasses: number[] = [];
  #failures = 0;
  #isStopped = false;

  /** With `report`, a pass for this claim has just been made. */
  constructor(cluster: ClusterRef, claim: Claim, memory: PassMemory, report?: PassReport) {
    this.cluster = cluster;
    this.report = report;
    this.#claim = claim;
    this.#memory = memory;
    if (report !== undefined) this.#passedClaim = claim;
  }

  /** The present claim has had its pass. */
  get isSettled(): boolean {
    const isDue = this.#passedClaim !== this.#claim || this.#hasDrifted || this.#newScopes.length > 0;
    return !isDue && this.report?.more === false;
  }

  get memory(): PassMemory {
    return { ...this.#memory, scopes: [...this.#memory.scopes, ...this.#newScopes] };
  }

  /** For a later run, whose targets may differ. */
  get legacy(): PassMemory {
    return { ...this.#memory, scopes: [...this.memory.scopes, ...scopesOf(this.#claim)] };
  }

  /** `cluster` differs only if another worker has come to serve it. */
  pursue(cluster: ClusterRef, claim: Claim): void {
    if (cluster.taskQueue === this.cluster.taskQueue && JSON.stringify(claim) === JSON.stringify(this.#claim)) return;
    this.cluster = cluster;
    if (JSON.stringify(claim.targets) !== JSON.stringify(this.#claim.targets)) this.revisit(...scopesOf(this.#claim));
    this.#claim = claim;
    this.#recentPasses = [];
    this.#failures = 0;
  }

  /** Has the next pass look for the owner's holds there too. */
  revisit(...scopes: Scope[]): void {
    this.#newScopes.push(...scopes);
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** Returns once it is stopped, or has done all that it can for a claim that ends the holds. */
  async run(onReport: (report: PassReport, isNewClaim: boolean) => void): Promise<void> {
    while (!this.#isStopped) {
      const claim = this.#claim;
      const isReplaced = (): boolean => this.#isStopped || this.#claim !== claim;
      const isFinal = claim.mode === 'release' || claim.mode === 'keep';
      if (!this.isSettled) {
        const isNewClaim = this.#passedClaim !== claim;
        const report = await unless(isReplaced, () => this.#pass(claim, isFinal));
        if (report === undefined) continue;
        onReport(report, isNewClaim);
        // A worker whose clock is ahead finds the claim outdated before its timer has fired.
        if (report.more && report.counts.changed === 0)
          await condition(isReplaced, 100, { summary: 'Before the next batch' });
      } else if (isFinal && !this.report?.pending && this.report?.retry !== 'soon') {
        return;
      } else {
        await unless(
          () => isReplaced() || this.#newScopes.length > 0,
          () => this.#watch(claim),
        );
      }
    }
  }

  /** A last pass reads the API server itself: no watch follows to make up for a cache that was behind. */
  async #pass(claim: Claim, live: boolean): Promise<PassReport> {
    const { context } = this.cluster;
    const { memory } = this;
    const revisited = this.#newScopes.length;
    const isAhead = claim.edge !== undefined && claim.edge > Date.now();
    // A later pass repairs drift, and is not late for any edge.
    const edge = isAhead || this.#recentPasses.length === 0 ? claim.edge : undefined;
    const when = isAhead ? `, at ${shortTime(toIso(edge ?? 0))}` : '';
    const report = await persistently(this.cluster, `${describeClaim(claim)} in ${context}${when}`)
      .passHolds({ context, claim: { ...claim, edge }, memory, live })
      .catch((error: unknown): PassReport => ({ ...blindReport(failureOf(error), memory), retry: 'later' }));
    this.#newScopes.splice(0, revisited);
    this.#passedClaim = claim;
    this.#hasDrifted = false;
    this.#memory = report.memory;
    this.report = report;
    return report;
  }

  async #watch(claim: Claim): Promise<void> {
    const { context } = this.cluster;
    const { report } = this;
    if (report === undefined) return;
    this.#failures = report.retry === undefined ? 0 : this.#failures + 1;
    const retryAfter =
      report.retry && backOff({ first: SECOND, longest: LONGEST_RETRY[report.retry] }, this.#failures - 1);
    const trouble = { failed: report.counts.failed, problems: report.problems.length };
    const input = { context, claim, memory: this.#memory, fingerprint: report.fingerprint, retryAfter, trouble };
    await watch(this.cluster, `Watch ${context} for changes`, 'watchHolds', input).catch(failureOf);

    this.#recentPasses = [...this.#recentPasses.filter((at) => at > Date.now() - MINUTE), Date.now()];
    if (this.#recentPasses.length > FREE_PASSES)
      await condition(() => false, SPACING, { summary: 'The cluster keeps changing' });
    this.#hasDrifted = true;
  }
}
