import pLimit from 'p-limit';
import { HOUR } from '../../domain/duration.ts';
import { EFFECTS, metricOf, noEffect, RESOURCES } from '../../domain/savings/metrics.ts';
import { coverageQuery, slicesOf, sumQuery, type Slice } from '../../domain/savings/queries.ts';
import type { Recorded } from '../../domain/savings/report.ts';
import type { Prometheus } from './prometheus.ts';

const SLICES_AT_ONCE = 3;

/** What the workers' gauges add up to over a period. It fails as a whole if any query does. */
export async function readSavings(prometheus: Prometheus, from: number, to: number): Promise<Recorded> {
  const shares = new Map<string, Recorded['shares'][number]>();
  const coverage = new Map<string, number>();
  const slices = slicesOf(from, to);
  const allSteps = slices.reduce((sum, { steps }) => sum + steps, 0);

  const read = async (slice: Slice): Promise<void> => {
    for (const { labels, value } of await prometheus.series(coverageQuery(slice), slice.at)) {
      const { cluster = '' } = labels;
      coverage.set(cluster, (coverage.get(cluster) ?? 0) + value);
    }
    for (const effect of EFFECTS) {
      for (const resource of RESOURCES) {
        for (const series of await prometheus.series(sumQuery(metricOf(effect, resource), slice), slice.at)) {
          const { cluster = '', target_namespace: namespace = '', labels = '' } = series.labels;
          const key = JSON.stringify([cluster, namespace, labels]);
          const share = shares.get(key) ?? { cluster, namespace, labels, ...noEffect() };
          shares.set(key, share);
          share[effect][resource] += (series.value * slice.step) / HOUR;
        }
      }
    }
  };
  const limit = pLimit(SLICES_AT_ONCE);
  await limit.map(slices, read).finally(limit.clearQueue);
  return {
    from,
    to,
    shares: [...shares.values()],
    coverage: new Map([...coverage].map(([cluster, steps]) => [cluster, steps / allSteps])),
  };
}
