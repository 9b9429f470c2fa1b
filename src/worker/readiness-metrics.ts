import { Gauge, Histogram, type Registry } from 'prom-client';
import { SECOND } from '../domain/duration.ts';
import { CAUSES } from '../domain/readiness/causes.ts';
import type { ReadinessState } from '../domain/readiness/state.ts';

type Known = Pick<ReadinessState, 'late' | 'shortfalls'>;

/** The metrics about pods that should be Ready. */
export class ReadinessMetrics {
  readonly #known = new Set<Known & { cluster: string }>();
  readonly #zeroed = new Set<string>();
  readonly #notReady: Gauge<'cluster' | 'cause'>;
  readonly #unfit: Gauge<'cluster'>;
  readonly #lateness: Histogram<'cluster'>;

  constructor(registry: Registry) {
    const registers = [registry];
    this.#notReady = new Gauge({
      name: 'kubetide_not_ready_targets',
      help: "Targets that are not Ready although their window's deadline has passed.",
      labelNames: ['cluster', 'cause'],
      registers,
    });
    this.#unfit = new Gauge({
      name: 'kubetide_unfit_windows',
      help: 'Windows whose next rise would pass a ResourceQuota or a LimitRange.',
      labelNames: ['cluster'],
      registers,
    });
    this.#lateness = new Histogram({
      name: 'kubetide_ready_lateness_seconds',
      help: "From a window's edge until its pods were Ready, for each namespace. On time is 0.",
      labelNames: ['cluster'],
      buckets: [0, 5, 15, 30, 60, 120, 300, 600, 1800, 3600],
      registers,
    });
  }

  /** It is counted until the returned function is called. */
  know(cluster: string, { late, shortfalls }: Known): () => void {
    const entry = { cluster, late, shortfalls };
    this.#known.add(entry);
    return () => void this.#known.delete(entry);
  }

  observe(cluster: string, lateness: number): void {
    this.zero(cluster);
    this.#lateness.observe({ cluster }, lateness / SECOND);
  }

  /** Starts the cluster's series, once. */
  zero(cluster: string): void {
    if (!this.#zeroed.has(cluster)) this.#lateness.zero({ cluster });
    this.#zeroed.add(cluster);
  }

  /** Before a scrape. */
  update(): void {
    this.#notReady.reset();
    this.#unfit.reset();
    for (const { cluster, late, shortfalls } of this.#known) {
      for (const cause of CAUSES) this.#notReady.inc({ cluster, cause }, 0);
      for (const { cause } of late) this.#notReady.inc({ cluster, cause });
      this.#unfit.inc({ cluster }, new Set(shortfalls.map(({ window }) => window)).size);
    }
  }
}
