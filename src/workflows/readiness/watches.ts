import { condition } from '@temporalio/workflow';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import type { Placement } from '../../domain/policies/placement.ts';
import type { Policy } from '../../domain/policies/schema.ts';
import type { Evaluation, PolicyState } from '../../domain/policies/state.ts';
import { maxLeadOf, type Lead } from '../../domain/readiness/leads.ts';
import {
  leadsIn,
  NOTHING_KNOWN,
  risingSpecOf,
  type ReadinessState,
  type RisingSpec,
} from '../../domain/readiness/state.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { watch } from '../watch/watch.ts';

/** What continue-as-new carries: each cluster's state, by context. */
export type CarriedReadiness = Array<[string, ReadinessState]>;

interface Subject extends Placement {
  spec: RisingSpec;
  since: number;
}

interface Watched {
  /** None while the policy is paused or being deleted, or has no targets there. */
  subject?: Subject;
  state: ReadinessState;
}

/** A cluster that does not answer keeps a policy's first sleep waiting no longer than this. */
const FIRST_LOOK = 10 * SECOND;

/** One watch of a policy's pods for each cluster, and what each has found. */
export class ReadinessWatches {
  readonly #clusters = new Map<string, Watched>();
  readonly #onNews: (cluster: ClusterRef, state: ReadinessState) => void;

  constructor(onNews: (cluster: ClusterRef, state: ReadinessState) => void) {
    this.#onNews = onNews;
  }

  get states(): CarriedReadiness {
    return [...this.#clusters].map(([context, { state }]) => [context, state]);
  }

  inherit(states: CarriedReadiness): void {
    for (const [context, state] of states) this.#clusters.set(context, { state });
  }

  /** How early each of a cluster's namespaces starts. */
  leadsIn(context: string, { spec }: Policy): Lead[] {
    return leadsIn(context, this.#clusters.get(context)?.state ?? NOTHING_KNOWN, maxLeadOf(spec));
  }

  /**
   * Watches where the policy has targets, unless it is paused or being deleted. If it is about to put targets to sleep
   * with `lead: auto`, this waits for a first look, since the pods that give the first lead will then be gone.
   */
  async follow(
    { policy, applied, resumedAt = 0, paused, removing }: PolicyState,
    evaluation: Evaluation,
  ): Promise<void> {
    const placements = (paused ?? removing) === undefined ? evaluation.placements : [];
    const [spec, since] = [risingSpecOf(policy.spec), Math.max(Date.parse(applied.at), resumedAt)];
    const isAboutToSleep = evaluation.autoRises?.some(({ opens }) => opens === undefined);
    const awaited = new Set<Watched>();
    for (const [context, watched] of this.#clusters) {
      if (placements.some(({ cluster }) => cluster.context === context)) continue;
      watched.subject = undefined;
      watched.state = { ...NOTHING_KNOWN, startUps: watched.state.startUps };
    }
    for (const placement of placements) {
      const watched = this.#clusters.get(placement.cluster.context) ?? { state: NOTHING_KNOWN };
      this.#clusters.set(placement.cluster.context, watched);
      const subject = { ...placement, spec, since };
      if (JSON.stringify(subject) === JSON.stringify(watched.subject)) continue;
      watched.subject = subject;
      if (isAboutToSleep && watched.state.seenUntil < since) awaited.add(watched);
      // Only a bug rejects, and left unhandled it fails the workflow's task.
      void unless(
        () => watched.subject !== subject,
        () => this.#watch(watched, subject, awaited),
      );
    }
    if (awaited.size > 0)
      await condition(() => awaited.size === 0, FIRST_LOOK, { summary: "Read the pods' start-up times" });
  }

  async #watch(watched: Watched, subject: Subject, awaited: Set<Watched>): Promise<void> {
    const { cluster, ...rest } = subject;
    const { context } = cluster;
    for (;;) {
      const input = {
        context,
        ...rest,
        state: { ...watched.state, isOver: undefined },
        isAwaited: awaited.has(watched),
      };
      const answer = await watch(cluster, `Watch the pods in ${context}`, 'watchReadiness', input).catch(failureOf);
      awaited.delete(watched);
      if (watched.subject !== subject) return;
      if ('message' in answer) {
        await condition(() => false, 10 * MINUTE, { summary: 'The pods cannot be watched' });
        continue;
      }
      watched.state = answer;
      this.#onNews(cluster, answer);
      if (answer.isOver) return;
    }
  }
}
