import { setImmediate, setTimeout as delay } from 'node:timers/promises';
import {
  restoreReason,
  targetRefOf,
  unreadTarget,
  withoutRivals,
  type RecordWithTarget,
} from '../../domain/autoscaler/eligibility.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { TargetRef } from '../../domain/autoscaler/spec.ts';
import { bcsTarget, IDLE, workloadTarget, type Target } from '../../domain/autoscaler/target.ts';
import type { ZeroMark } from '../../domain/autoscaler/zero.ts';
import { namespaceRefusal, type Limits } from '../../domain/limits.ts';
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
export async function readTarget(
  access: ClusterAccess,
  namespace: string,
  ref: TargetRef,
  mark?: ZeroMark,
): Promise<Target> {
  const { cluster, observer } = access;
  const { apiVersion } = ref;
  if (apiVersion !== undefined) {
    return workloadTarget(ref, await readWorkload(cluster, observer, { ...ref, apiVersion, namespace }), mark);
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
    const target = await targetOf(access, record, bcsRefusal).catch(unreadTarget);
    found.push({ record, target });
  };
  const reads: Array<Promise<void>> = [];
  for (const record of records) if (reads.push(read(record)) % AT_ONCE === 0) await setImmediate();
  const all = Promise.all(reads);
  await (patience === undefined ? all : Promise.race([all, delay(patience, undefined, { ref: false })]));
  return withoutRivals(found);
}

/** The workload that the record must first bring back from zero, if there is one; otherwise what its spec names. */
async function targetOf(access: ClusterAccess, record: AutoscalerRecord, bcsRefusal?: string): Promise<Target> {
  const { namespace, zeroMark: mark } = record;
  const ref = targetRefOf(record, access.limits, bcsRefusal);
  const reason = mark && restoreReason(record, ref);
  if (mark && reason && namespaceRefusal(access.limits, namespace) === undefined) {
    const marked = await readTarget(access, namespace, mark.target, mark).catch(unreadTarget);
    if (marked.block?.code === 'Unavailable') return marked;
    if (!marked.block && marked.status === IDLE) return { ...marked, restore: { to: mark.replicas, reason } };
  }
  return 'block' in ref ? ref : readTarget(access, namespace, ref, mark);
}
