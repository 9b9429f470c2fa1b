import { condition } from '@temporalio/workflow';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import type { Claim, PassMemory, PassReport, Scope } from '../../domain/holds/claim.ts';
import { blindReport, describeClaim } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { persistently, watching } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';

/** More passes than this in a minute, for one claim, are spaced out: something is undoing each. */
const FREE_PASSES = 30;
const SPACING = 2 * SECOND;
const LONGEST_RETRY = { soon: 5 * SECOND, later: 5 * MINUTE };

/** Keeps one cluster in line with a claim: a pass, then a watch that returns when another is due. */
export class Keeper {
  cluster: ClusterRef;
  /** Of the latest pass. */
  report?: PassReport;
  #claim: Claim;
  #passedClaim?: Claim;
  #memory: PassMemory;
  #newScopes: Scope[] = [];
  #recentPasses: number[] = [];
  #failures = 0;
  #isStopped = false;

  /** With `report`, a pass for this claim has just been made. */
  constructor(cluster: ClusterRef, claim: Claim, memory: PassMemory, report?: PassReport) {
    [this.cluster, this.#claim, this.#memory, this.report] = [cluster, claim, memory, report];
    if (report !== undefined) this.#passedClaim = claim;
  }

  /** The present claim has had its pass. */
  get isSettled(): boolean {
    return this.#passedClaim === this.#claim && this.#newScopes.length === 0 && this.report?.more === false;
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
    [this.#claim, this.#recentPasses, this.#failures] = [claim, [], 0];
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
        const scopes = this.#newScopes.length;
        const report = await unless(isReplaced, () => this.#pass(claim, isFinal));
        if (report === undefined) continue;
        const isNewClaim = this.#passedClaim !== claim;
        this.#newScopes.splice(0, scopes);
        [this.report, this.#memory, this.#passedClaim] = [report, report.memory, claim];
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
    if (this.#recentPasses.length > 0) claim = { ...claim, edge: undefined };
    try {
      return await persistently(this.cluster, `${describeClaim(claim)} in ${context}`).passHolds({
        context,
        claim,
        memory,
        live,
      });
    } catch (error) {
      return { ...blindReport(failureOf(error), memory), retry: 'later' };
    }
  }

  async #watch(claim: Claim): Promise<void> {
    const { context } = this.cluster;
    const { report } = this;
    if (report === undefined) return;
    this.#failures = report.retry === undefined ? 0 : this.#failures + 1;
    const retryAfter = report.retry && Math.min(LONGEST_RETRY[report.retry], SECOND * 2 ** (this.#failures - 1));
    const trouble = { failed: report.counts.failed, problems: report.problems.length };
    const input = { context, claim, memory: this.#memory, fingerprint: report.fingerprint, retryAfter, trouble };
    await watching(this.cluster, `Watch ${context} for changes`).watchHolds(input).catch(failureOf);

    this.#recentPasses = [...this.#recentPasses.filter((at) => at > Date.now() - MINUTE), Date.now()];
    if (this.#recentPasses.length > FREE_PASSES)
      await condition(() => false, SPACING, { summary: 'The cluster keeps changing' });
    this.report = { ...report, more: true };
  }
}

function scopesOf({ targets }: Claim): Scope[] {
  const scopes = targets.map(({ namespace, kinds, apiVersion }) => ({ namespace, kinds, apiVersion }));
  return [...new Map(scopes.map((scope) => [JSON.stringify(scope), scope])).values()];
}
