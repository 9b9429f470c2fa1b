import { condition } from '@temporalio/workflow';
import type { Failure } from '../../domain/errors.ts';
import type { Claim, Counts, PassMemory, PassReport, Scope, TargetResult } from '../../domain/holds/claim.ts';
import { addCounts, countOutcomes, NO_MEMORY, shareOf } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { Keeper } from './keeper.ts';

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

/** One keeper for each cluster that a workflow has holds in. They run side by side, so none waits for another. */
export class Fleet {
  readonly #keepers = new Map<string, { keeper: Keeper; isRunning: boolean; changed: number }>();
  readonly #onReport: (report: PassReport) => void;

  constructor(onReport: (report: PassReport) => void) {
    this.#onReport = onReport;
  }

  get clusters(): ClusterRef[] {
    return [...this.#keepers.values()].map(({ keeper }) => keeper.cluster);
  }

  /** No keeper has anything left to do, now or later. */
  get isFinished(): boolean {
    return [...this.#keepers.values()].every(({ isRunning }) => !isRunning);
  }

  get isSettled(): boolean {
    return [...this.#keepers.values()].every(({ keeper }) => keeper.isSettled);
  }

  get progress(): ClusterProgress[] {
    return [...this.#keepers].map(([cluster, { keeper, changed }]) => {
      const {
        held = 0,
        counts = countOutcomes([]),
        targets = [],
        truncated = false,
        problems = [],
      } = keeper.report ?? {};
      // What an earlier batch changed, the latest found unchanged.
      const earlier = Math.max(0, Math.min(changed - counts.changed, counts.unchanged));
      const total = addCounts([counts, { ...countOutcomes([]), changed: earlier, unchanged: -earlier }]);
      return { cluster, settled: keeper.isSettled, held, counts: total, targets, truncated, problems };
    });
  }

  /** Gives a cluster its claim. `memory` and `report` are for one that has no keeper yet; `scopes` are to be revisited. */
  pursue(
    cluster: ClusterRef,
    claim: Claim,
    start: { memory?: PassMemory; report?: PassReport; scopes?: Scope[] } = {},
  ): void {
    const { memory = NO_MEMORY, report, scopes = [] } = start;
    const entry = this.#keepers.get(cluster.context) ?? {
      keeper: new Keeper(cluster, claim, memory, report),
      isRunning: false,
      changed: 0,
    };
    this.#keepers.set(cluster.context, entry);
    entry.keeper.pursue(cluster, claim);
    entry.keeper.revisit(...scopes);
    if (entry.isRunning) return;
    entry.isRunning = true;
    const record = (latest: PassReport, isNewClaim: boolean): void => {
      entry.changed = (isNewClaim ? 0 : entry.changed) + latest.counts.changed;
      this.#onReport(latest);
    };
    // Only a bug rejects, and left unhandled it fails the workflow's task.
    void entry.keeper.run(record).then(() => (entry.isRunning = false));
  }

  /** Drops the clusters whose holds are all released. */
  prune(): void {
    for (const [context, { isRunning }] of this.#keepers) if (!isRunning) this.#keepers.delete(context);
  }

  /** Lets running passes end, and returns what the next run needs. */
  async handOver(): Promise<CarriedCluster[]> {
    for (const { keeper } of this.#keepers.values()) keeper.stop();
    await condition(() => this.isFinished);
    return [...this.#keepers.values()].map(({ keeper }) => ({
      cluster: keeper.cluster,
      memory: shareOf(keeper.legacy, this.#keepers.size),
    }));
  }
}
