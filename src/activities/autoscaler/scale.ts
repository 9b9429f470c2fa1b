import type { Driver } from '../../bcs/driver.ts';
import { keyOf, type ScaleOrder, type ScaleOutcome } from '../../domain/autoscaler/loop.ts';
import { withScale } from '../../domain/autoscaler/status.ts';
import { bcsTarget } from '../../domain/autoscaler/target.ts';
import { MINUTE } from '../../domain/duration.ts';
import { isFailure } from '../../domain/errors.ts';
import { readBcsTarget, uncached } from '../../kube/autoscaler/reads.ts';
import { changeStatus, fetchRecord } from '../../kube/autoscaler/writes.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { setBaseline } from '../../kube/holds/baseline.ts';
import type { Attempt } from '../attempt.ts';
import { recordEvent } from './watch.ts';

const ORDER_LIFETIME = MINUTE;

/** Carries out a decision, unless it is out of date. After an attempt that got through, it changes nothing more. */
export async function scaleTarget(
  cluster: Cluster,
  driver: Driver,
  order: ScaleOrder,
  attempt: Attempt,
): Promise<ScaleOutcome> {
  const size = await sizeNow(cluster, order, attempt);
  if (size === 'as ordered') return { outcome: 'scaled' };
  if (size === 'changed') return dropped('the target has changed');
  if (Date.now() - order.decidedAt > ORDER_LIFETIME) return dropped('the decision is too old');
  const record = await fetchRecord(cluster, order, attempt);
  if (record?.stamp !== order.seen.stamp || record.deleting) return dropped('the autoscaler has changed');

  const { namespace, target, from, to, reason } = order;
  try {
    attempt.beforeSending();
    if (target.apiVersion === undefined) await driver.scale(namespace, target, to, attempt.signal);
    else
      await setBaseline(
        cluster,
        { namespace, ...target },
        { replicas: to, expect: from, by: `autoscaler ${keyOf(order)}`, reason },
        attempt,
      );
  } catch (error) {
    // The answer may have been lost, or the refusal be due to an earlier attempt.
    const after = await sizeNow(cluster, order, attempt);
    if (after === 'changed' && isFailure(error, 'Conflict')) return dropped('the target has changed');
    if (after !== 'as ordered') throw error;
  }
  return { outcome: 'scaled' };
}

/** Starts the delays and counts the scale, unless the record has been counted up since the decision. */
export async function recordScale(cluster: Cluster, order: ScaleOrder, attempt: Attempt): Promise<void> {
  const { from, to, reason, seen, target } = order;
  const record = await fetchRecord(cluster, order, attempt);
  if (record?.uid !== seen.uid) return;
  await changeStatus(
    cluster,
    record,
    ({ status }) => (status.ScaleNumber === seen.scaleNumber ? withScale(status, from, to, Date.now()) : status),
    attempt,
  );
  const message = `Scaled ${target.kind} ${target.name} from ${from} to ${to}: ${reason}`;
  recordEvent(cluster, record, {
    type: 'Normal',
    reason: to > from ? 'ScaledUp' : 'ScaledDown',
    message,
    key: seen.stamp,
  });
}

async function sizeNow(
  cluster: Cluster,
  order: ScaleOrder,
  attempt: Attempt,
): Promise<'as seen' | 'as ordered' | 'changed'> {
  const { namespace, target: ref, from, to } = order;
  if (ref.apiVersion !== undefined) return 'as seen';
  const { deployment, application } = await readBcsTarget(uncached(cluster, attempt), namespace, ref);
  const target = bcsTarget(ref, deployment, application);
  if (target.gate === undefined && target.size === from) return 'as seen';
  return application?.defineInstances === to ? 'as ordered' : 'changed';
}

function dropped(cause: string): ScaleOutcome {
  return { outcome: 'dropped', cause };
}
