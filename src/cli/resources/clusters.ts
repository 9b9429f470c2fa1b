import pLimit, { type LimitFunction } from 'p-limit';
import type { TargetResults } from '../../domain/changes/change.ts';
import { toFailure } from '../../domain/errors.ts';
import { countOutcomes } from '../../domain/holds/results.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { withOwnClusters } from '../support/own-clusters.ts';
import { whereFrom } from '../support/where.ts';

/** For questions on the terminal, while several clusters are worked on. */
export const oneAtATime: LimitFunction = pLimit(1);

/** Runs `work` in each cluster. One that fails stops no other, and becomes a target that failed. Throws if all fail. */
export async function inEachCluster<T>(
  flags: { context?: string },
  work: (cluster: Cluster) => Promise<T>,
): Promise<{ values: T[]; failed: TargetResults }> {
  const failures: Array<{ cluster: string; error: unknown }> = [];
  const values = await withOwnClusters(whereFrom(flags), async (cluster): Promise<T[]> => {
    try {
      return [await work(cluster)];
    } catch (error) {
      failures.push({ cluster: cluster.context, error });
      return [];
    }
  });
  if (failures.length === values.length) throw failures[0]?.error;
  const targets = failures.map(({ cluster, error }) => {
    const nameless = { cluster, namespace: '', kind: '', name: '', before: {}, after: {} };
    return { ...nameless, outcome: 'failed' as const, error: toFailure(error) };
  });
  return { values: values.flat(), failed: { targets, counts: countOutcomes(targets), truncated: false } };
}
