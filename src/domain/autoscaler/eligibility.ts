// Which autoscalers may act on their targets.
import { messageOf, toFailure } from '../errors.ts';
import { checkNamespace, checkReplicas, type Limits } from '../limits.ts';
import { redact } from '../redact.ts';
import { keyOf } from './names.ts';
import type { AutoscalerRecord } from './record.ts';
import type { AutoscalerSpec, TargetRef } from './spec.ts';
import { blocked, type BlockedTarget, type Target } from './target.ts';

export interface RecordWithTarget {
  record: AutoscalerRecord;
  target: Target;
}

export function checkLimits(limits: Limits, namespace: string, spec: AutoscalerSpec): void {
  checkNamespace(limits, namespace);
  checkReplicas(limits, 'spec.maxInstance', spec.maxInstance);
}

/** What a record scales, unless it is blocked whatever the state of that. */
export function targetRefOf(record: AutoscalerRecord, limits: Limits, bcsRefusal?: string): TargetRef | BlockedTarget {
  const { namespace, spec, problem = '', deleting } = record;
  if (deleting) return blocked('Refused', 'it is being deleted');
  if (spec === undefined) return blocked('Invalid', problem);
  if (spec.scaleTargetRef.apiVersion === undefined && bcsRefusal !== undefined) return blocked('Refused', bcsRefusal);
  try {
    checkLimits(limits, namespace, spec);
    return spec.scaleTargetRef;
  } catch (error) {
    return blocked('Refused', messageOf(error));
  }
}

export function unreadTarget(error: unknown): BlockedTarget {
  const { type, message } = toFailure(error);
  return blocked(
    type === 'NotFound' ? 'NoTarget' : type === 'InvalidInput' ? 'Invalid' : 'Unavailable',
    redact(message),
  );
}

/** Of two autoscalers for one target, the older scales. */
export function withoutRivals(all: readonly RecordWithTarget[]): RecordWithTarget[] {
  const owners = new Map<string, AutoscalerRecord>();
  for (const { record, target } of all) {
    if (target.block !== undefined) continue;
    const rival = owners.get(target.id) ?? record;
    if (record.createdAt + record.name <= rival.createdAt + rival.name) owners.set(target.id, record);
  }
  return all.map((one) => {
    const owner = one.target.block === undefined ? owners.get(one.target.id) : undefined;
    if (owner === undefined || owner === one.record) return one;
    return { ...one, target: blocked('OtherScaler', `its target is already scaled by autoscaler ${keyOf(owner)}`) };
  });
}

/** What readings are about: they are of no use once this differs. Undefined if there is nothing to measure. */
export function measuredState({ record: { spec, status }, target }: RecordWithTarget): string | undefined {
  const measured = spec?.metrics.map((metric) => [metric.type, metric.name, metric.query, metric.target.type]);
  return target.block ? undefined : JSON.stringify([target.id, target.live, status.ScaleNumber, measured]);
}
