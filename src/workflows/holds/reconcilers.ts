import { condition } from '@temporalio/workflow';
import type { Failure } from '../../domain/errors.ts';
import type { Claim, Counts, PassMemory, PassReport, Scope, TargetResult } from '../../domain/holds/claim.ts';
import { addCounts, countOutcomes, NO_MEMORY, shareOf } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { Reconciler } from './reconciler.ts';

/** What continue-as-new carries of one cluster. */
export interface CarriedCluster {
  cluster: ClusterRef;
  memory: PassMemory;
}

/** How the passes for the present claim went in one cluster. */
export interface ClusterProgress {
  cluster: string;
  settled: boolean;
  held: number;
  counts: Counts;
  targets: TargetResult[];
  truncated: boolean;
  problems: Failure[];
}

/** One reconciler for each cluster that a workflow has holds in. They run side by side, so none waits for another. */
export class Reconcilers {
  readonly #reconcilers = new Map<string, { reconciler: Reconciler; isRunning: boolean; changed: number }>();
  readonly #onReport: (report: PassReport) => void;

  constructor(onReport: (report: PassReport) => void) {
    this.#onReport = onReport;
  }

  get clusters(): ClusterRef[] {
    return [...this.#reconcilers.values()].map(({ reconciler }) => reconciler.cluster);
  }

  /** No reconciler has anything left to do, now or later. */
  get isFinished(): boolean {
    return [...this.#reconcilers.values()].every(({ isRunning }) => !isRunning);
  }

  get isSettled(): boolean {
    return [...this.#reconcilers.values()].every(({ reconciler }) => reconciler.isSettled);
  }

  get progress(): ClusterProgress[] {
    return [...this.#reconcilers].map(([cluster, { reconciler, changed }]) => {
      const {
        held = 0,
        counts = countOutcomes([]),
        targets = [],
        truncated = false,
        problems = [],
      } = reconciler.report ?? {};
      // What an earlier batch changed, the latest found unchanged.
      const earlier = Math.max(0, Math.min(changed - counts.changed, counts.unchanged));
      const total = addCounts([counts, { ...countOutcomes([]), changed: earlier, unchanged: -earlier }]);
      return { cluster, settled: reconciler.isSettled, held, counts: total, targets, truncated, problems };
    });
  }

  /** Gives a cluster its claim. `memory` and `report` are for one that has no reconciler yet; `scopes` are to be revisited. */
  pursue(
    cluster: ClusterRef,
    claim: Claim,
    start: { memory?: PassMemory; report?: PassReport; scopes?: Scope[] } = {},
  ): void {
    const { memory = NO_MEMORY, report, scopes = [] } = start;
    const entry = this.#reconcilers.get(cluster.context) ?? {
      reconciler: new Reconciler(cluster, claim, memory, report),
      isRunning: false,
      changed: 0,
    };
    this.#reconcilers.set(cluster.context, entry);
    entry.reconciler.pursue(cluster, claim);
    entry.reconciler.revisit(...scopes);
    if (entry.isRunning) return;
    entry.isRunning = true;
    const record = (latest: PassReport, isNewClaim: boolean): void => {
      entry.changed = (isNewClaim ? 0 : entry.changed) + latest.counts.changed;
      this.#onReport(latest);
    };
    // Only a bug rejects, and left unhandled it fails the workflow's task.
    void entry.reconciler.run(record).then(() => (entry.isRunning = false));
  }

  /** Drops the clusters whose holds are all released. */
  prune(): void {
    for (const [context, { isRunning }] of this.#reconcilers) if (!isRunning) this.#reconcilers.delete(context);
  }

  /** Lets running passes end, and returns what the next run needs. */
  async handOver(): Promise<CarriedCluster[]> {
    for (const { reconciler } of this.#reconcilers.values()) reconciler.stop();
    await condition(() => this.isFinished);
    return [...this.#reconcilers.values()].map(({ reconciler }) => ({
      cluster: reconciler.cluster,
      memory: shareOf(reconciler.legacy, this.#reconcilers.size),
    }));
  }
}
