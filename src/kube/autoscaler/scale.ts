import type { Driver } from '../../adapters/bcs/driver.ts';
import type { ScaleOrder, ScaleOutcome } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { withScale } from '../../domain/autoscaler/status.ts';
import { bcsTarget, workloadTarget, type Target } from '../../domain/autoscaler/target.ts';
import { MINUTE } from '../../domain/duration.ts';
import { isFailure } from '../../domain/errors.ts';
import { readBcsTarget, uncached } from './reads.ts';
import { changeStatus, fetchRecord, recordEvent } from './writes.ts';
import type { Cluster } from '../client/cluster.ts';
import { readWorkload, setBaseline } from '../holds/baseline.ts';
import type { Attempt } from '../../activities/support/attempt.ts';

/** How one kind of target is read and scaled. */
interface Lever {
  /** `asked` is the size last asked for, which a closed target has too. */
  read: () => Promise<{ target: Target; asked?: number }>;
  pull: () => Promise<void>;
}

const ORDER_LIFETIME = MINUTE;

/** Carries out a decision, unless it is out of date. After an attempt that got through, it changes nothing more. */
export async function scaleTarget(
  cluster: Cluster,
  driver: Driver,
  order: ScaleOrder,
  attempt: Attempt,
): Promise<ScaleOutcome> {
  const lever = leverOf(cluster, driver, order, attempt);
  const settled = async (): Promise<ScaleOutcome | undefined> => {
    const { target, asked } = await lever.read();
    if (target.gate === undefined && target.size === order.from) return undefined;
    return asked === order.to ? { outcome: 'scaled' } : dropped('the target has changed');
  };

  const before = await settled();
  if (before !== undefined) return before;
  if (Date.now() - order.decidedAt > ORDER_LIFETIME) return dropped('the decision is too old');
  const record = await fetchRecord(cluster, order, attempt);
  if (record?.stamp !== order.seen.stamp || record.deleting) return dropped('the autoscaler has changed');
  try {
    attempt.beforeSending();
    await lever.pull();
    return { outcome: 'scaled' };
  } catch (error) {
    // The answer may have been lost, or the refusal be due to an earlier attempt.
    const after = await settled();
    if (after?.outcome === 'scaled' || (after !== undefined && isFailure(error, 'Conflict'))) return after;
    throw error;
  }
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

function leverOf(cluster: Cluster, driver: Driver, order: ScaleOrder, attempt: Attempt): Lever {
  const { namespace, target: ref, from, to, reason } = order;
  if (ref.apiVersion === undefined) {
    return {
      read: async () => {
        const { deployment, application } = await readBcsTarget(uncached(cluster, attempt), namespace, ref);
        return { target: bcsTarget(ref, deployment, application), asked: application?.defineInstances };
      },
      pull: () => driver.scale(namespace, ref, to, attempt.signal),
    };
  }
  const workload = { ...ref, apiVersion: ref.apiVersion, namespace };
  return {
    read: async () => {
      const state = await cluster.observe(attempt.signal, (observer) => readWorkload(cluster, observer, workload));
      return { target: workloadTarget(ref, state), asked: state?.baseline };
    },
    pull: () =>
      setBaseline(cluster, workload, { replicas: to, expect: from, by: `autoscaler ${keyOf(order)}`, reason }, attempt),
  };
}

function dropped(cause: string): ScaleOutcome {
  return { outcome: 'dropped', cause };
}
