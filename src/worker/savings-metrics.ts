import { Gauge, type Registry } from 'prom-client';
import {
  BRIDGED_GAP,
  COMPLETE_METRIC,
  EFFECTS,
  metricOf,
  noEffect,
  RESOURCES,
  SERIES_LABELS,
  type Share,
} from '../domain/savings/metrics.ts';
import { MOST_SHARES, shareKey, sharesOf } from '../domain/savings/shares.ts';
import type { Held } from '../kube/holds/held.ts';

const NOUNS = { pods: 'Pods', cpu: 'Requested cores', memory: 'Requested memory' } as const;
const VERBS = { saved: 'that holds have taken away', added: 'that holds have added' } as const;

/**
 * What holds save and add now. These are gauges, worked out from the ledgers, so a new worker needs nothing from the
 * last one, and two workers agree.
 */
export class SavingsMetrics {
  readonly #labelKeys: readonly string[];
  readonly #complete: Gauge<'cluster'>;
  readonly #gauges;
  readonly #shares = new WeakMap<Held, Share[]>();
  /** By cluster and key: the shares that were reported lately, and when last. */
  readonly #recent = new Map<string, Map<string, { share: Share; at: number }>>();

  constructor(registry: Registry, labelKeys: readonly string[]) {
    const registers = [registry];
    this.#labelKeys = labelKeys.toSorted();
    this.#complete = new Gauge({
      name: COMPLETE_METRIC,
      help: '1 while this worker sees all that is held in the cluster.',
      labelNames: ['cluster'],
      registers,
    });
    this.#gauges = EFFECTS.flatMap((effect) =>
      RESOURCES.map((resource) => {
        const [name, help] = [metricOf(effect, resource), `${NOUNS[resource]} ${VERBS[effect]}.`];
        return { effect, resource, gauge: new Gauge({ name, help, labelNames: SERIES_LABELS, registers }) };
      }),
    );
  }

  /** Sets the gauges anew, from the clusters that this worker watches now. */
  update(watched: ReadonlyMap<string, Held>, now: number): void {
    this.#complete.reset();
    for (const { gauge } of this.#gauges) gauge.reset();
    for (const [cluster, held] of watched) {
      const isComplete = held.problems.length === 0;
      this.#complete.set({ cluster }, Number(isComplete));
      const shares = this.#shares.get(held) ?? sharesOf(held.groups, held.namespaces ?? [], this.#labelKeys, now);
      this.#shares.set(held, shares);
      const ended = this.#endedLately(cluster, shares, now);
      // What could not be read is unknown, and not zero.
      for (const share of isComplete ? [...shares, ...ended] : shares) {
        const labels = { cluster, target_namespace: share.namespace, labels: share.labels };
        for (const { effect, resource, gauge } of this.#gauges) gauge.set(labels, share[effect][resource]);
      }
    }
  }

  /** A series that ends stays at zero for a while, so that its last value does not stand in for a restart soon after. */
  #endedLately(cluster: string, shares: readonly Share[], now: number): Share[] {
    const current = new Map(shares.map((share) => [shareKey(share), { share, at: now }]));
    const ended = [...(this.#recent.get(cluster) ?? [])]
      .filter(([key, { at }]) => !current.has(key) && now - at < BRIDGED_GAP)
      .slice(0, MOST_SHARES - shares.length);
    this.#recent.set(cluster, new Map([...current, ...ended]));
    return ended.map(([, { share }]) => ({ ...share, ...noEffect() }));
  }
}
