import { setImmediate, setTimeout as delay } from 'node:timers/promises';
import {
  targetRefOf,
  unreadTarget,
  withoutRivals,
  type RecordWithTarget,
} from '../../domain/autoscaler/eligibility.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { TargetRef } from '../../domain/autoscaler/spec.ts';
import { bcsTarget, workloadTarget, type Target } from '../../domain/autoscaler/target.ts';
import type { Limits } from '../../domain/limits.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { readWorkload } from '../holds/baseline.ts';
import { cached, readBcsTarget } from './reads.ts';

/** One activity's use of one cluster. */
export interface ClusterAccess {
  cluster: Cluster;
  observer: Observer;
  limits: Limits;
  /** Why this worker must leave the cluster's BCS targets alone at the moment. */
  bcsRefusal: () => string | undefined;
  call: Call & { signal: AbortSignal };
}

/** From the caches. */
export async function readTarget(access: ClusterAccess, namespace: string, ref: TargetRef): Promise<Target> {
  const { cluster, observer } = access;
  const { apiVersion } = ref;
  if (apiVersion !== undefined) {
    return workloadTarget(ref, await readWorkload(cluster, observer, { ...ref, apiVersion, namespace }));
  }
  const { deployment, application } = await readBcsTarget(cached(observer), namespace, ref);
  return bcsTarget(ref, deployment, application);
}

/** Reads that are begun together all outlive a garbage collection, which makes a large pass dearer than its size. */
const AT_ONCE = 50;

/**
 * Each record's target. What goes wrong blocks that one target. With `patience`, the records whose targets take longer
 * than so many milliseconds are left out.
 */
export async function readTargets(
  access: ClusterAccess,
  records: readonly AutoscalerRecord[],
  patience?: number,
): Promise<RecordWithTarget[]> {
  const bcsRefusal = access.bcsRefusal();
  const found: RecordWithTarget[] = [];
  const read = async (record: AutoscalerRecord): Promise<void> => {
    const ref = targetRefOf(record, access.limits, bcsRefusal);
    const target = 'block' in ref ? ref : await readTarget(access, record.namespace, ref).catch(unreadTarget);
    found.push({ record, target });
  };
  const reads: Array<Promise<void>> = [];
  for (const record of records) if (reads.push(read(record)) % AT_ONCE === 0) await setImmediate();
  const all = Promise.all(reads);
  await (patience === undefined ? all : Promise.race([all, delay(patience, undefined, { ref: false })]));
  return withoutRivals(found);
}
