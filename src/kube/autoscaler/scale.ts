import type { ScaleOrder, ScaleOutcome } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import type { TargetRef } from '../../domain/autoscaler/spec.ts';
import { withScale, type AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { bcsTarget, workloadTarget } from '../../domain/autoscaler/target.ts';
import { dropReason, outcomeIfMoved } from '../../domain/autoscaler/order.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { checkNamespace, checkReplicas } from '../../domain/limits.ts';
import { readWorkload, setBaseline } from '../holds/baseline.ts';
import { readBcsTarget, uncached } from './reads.ts';
import type { ClusterAccess } from './targets.ts';
import { changeStatus, fetchRecord, recordEvent } from './writes.ts';

interface BcsDriver {
  scale: (namespace: string, target: TargetRef, instances: number, signal: AbortSignal) => Promise<void>;
}

/** Carries out a decision, unless it is out of date. After an attempt that got through, it changes nothing more. */
export async function scaleTarget(access: ClusterAccess, driver: BcsDriver, order: ScaleOrder): Promise<ScaleOutcome> {
  const { cluster, limits, call } = access;
  const { namespace, target, from, to, reason } = order;
  const { apiVersion } = target;
  checkNamespace(limits, namespace);
  checkReplicas(limits, 'to', to);
  const refusal = apiVersion === undefined ? access.bcsRefusal() : undefined;
  if (refusal !== undefined) throw new KubetideError('Forbidden', refusal);

  const before = await checkTarget(access, order);
  if (before !== undefined) return before;
  const cause = dropReason(order, await fetchRecord(cluster, order, call), Date.now());
  if (cause !== undefined) return { outcome: 'dropped', cause };
  try {
    call.beforeSending?.();
    const baseline = { replicas: to, expect: from, by: `autoscaler ${keyOf(order)}`, reason };
    if (apiVersion === undefined) await driver.scale(namespace, target, to, call.signal);
    else await setBaseline(cluster, { ...target, apiVersion, namespace }, baseline, call);
    return { outcome: 'scaled' };
  } catch (error) {
    // The answer may have been lost, or the refusal be due to an earlier attempt.
    const after = await checkTarget(access, order);
    if (after?.outcome === 'scaled' || (after !== undefined && isFailure(error, 'Conflict'))) return after;
    throw error;
  }
}

/** Starts the delays and counts the scale, unless the record has been counted up since the decision. */
export async function recordScale({ cluster, call }: ClusterAccess, order: ScaleOrder): Promise<void> {
  const { from, to, reason, seen, target } = order;
  const record = await fetchRecord(cluster, order, call);
  if (record?.uid !== seen.uid) return;
  const count = ({ status }: { status: AutoscalerStatus }): AutoscalerStatus =>
    status.ScaleNumber === seen.scaleNumber ? withScale(status, from, to, Date.now()) : status;
  await changeStatus(cluster, record, count, call);
  const message = `Scaled ${target.kind} ${target.name} from ${from} to ${to}: ${reason}`;
  const event = { reason: to > from ? 'ScaledUp' : 'ScaledDown', message, key: seen.stamp };
  recordEvent(cluster, record, { type: 'Normal', ...event });
}

/** Undefined while the target is as the decision saw it. */
async function checkTarget(access: ClusterAccess, order: ScaleOrder): Promise<ScaleOutcome | undefined> {
  const { cluster, observer, call } = access;
  const { namespace, target: ref } = order;
  if (ref.apiVersion === undefined) {
    const { deployment, application } = await readBcsTarget(uncached(cluster, call), namespace, ref);
    return outcomeIfMoved(order, bcsTarget(ref, deployment, application), application?.defineInstances);
  }
  const workload = await readWorkload(cluster, observer, { ...ref, apiVersion: ref.apiVersion, namespace });
  return outcomeIfMoved(order, workloadTarget(ref, workload), workload?.baseline);
}
