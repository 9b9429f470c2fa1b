// Names what someone else has done to a size since kubetide last wrote or saw it.
import { SECOND } from '../duration.ts';
import { sleepsAtZero } from '../kinds/shape.ts';
import { isManualWake, isSleep, isWake, resizeOf } from './hold.ts';
import { FIELD_MANAGER, type Ledger } from './ledger.ts';
import { resolvesToZero } from './resolve.ts';
import { changedFields, isPausable, stopsByItself } from './scalable.ts';
import type { Field, Manager, Scalable, Scaler } from './scalable.ts';

/** `by` is the field manager, as far as the API server has named one. */
export type OutsideChange =
  | { type: 'none' }
  /** A mutating webhook put another value into kubetide's own write. */
  | { type: 'altered'; by: string }
  /** The scaler chose the size of a workload that is awake. */
  | { type: 'scalerChose'; by?: string }
  /** A person or a deploy did that in the scaler's place. */
  | { type: 'setUnderScaler' }
  /** The scaler finished a write that it began before the sleep, or before the wake. */
  | { type: 'scalerUndidSleep'; by: string }
  | { type: 'scalerUndidWake' }
  /** `kubectl scale` woke a sleeping workload. */
  | { type: 'wokenByHand'; by: string; until: number }
  /** `kubectl scale --replicas=0` stopped a workload during a wake, or while a floor overruled its sleep. */
  | { type: 'sentBackToSleep'; by: string }
  /** Someone wants these fields at a new size. Without any, a deploy has only put the baseline back. */
  | { type: 'newSize'; by: string; fields: Field[] };

export interface ChangeContext {
  now: number;
  scaler?: Scaler;
  /** When a sleep ends whose holds were lost with the annotation. */
  lostSleepEnds?: number;
}

/** The names under which the HPA controller and KEDA write. */
export const SCALER_MANAGERS = /^(kube-controller-manager|k3s|keda)$/;
export const UNNAMED = 'an unnamed writer';
/** Long enough for another worker to take over and see the write. */
const SCALER_LATENESS = 15 * SECOND;

export function classifyChange(ledger: Ledger, object: Scalable, context: ChangeContext): OutsideChange {
  const { shape, values } = object;
  const differing = changedFields(shape, ledger.written, values);
  const isUnwritten = ledger.from !== undefined && changedFields(shape, ledger.from, values).length === 0;
  if (differing.length === 0 || isUnwritten) return { type: 'none' };

  const changed = differing.filter((field) => !isAltered(ledger, writerOf(object, [field])));
  if (changed.length === 0) return { type: 'altered', by: 'an admission webhook' };

  const writer = writerOf(object, changed);
  // The API server names no manager for a `/scale` write of zero, nor for any while nobody owns the replicas.
  const isScaleWrite =
    writer === undefined
      ? changed.includes('replicas') && values.replicas !== undefined
      : writer.subresource === 'scale';
  const write = { replicas: values.replicas, manager: writer?.manager, isScaleWrite };
  const special = sleepsAtZero(shape) && (byScaler(ledger, write, context) ?? byHand(ledger, write, context));
  const fields = changed.filter((field) => isScaleWrite || values[field] !== ledger.baseline[field]);
  return special || { type: 'newSize', by: writer?.manager ?? UNNAMED, fields };
}

/** Whether kubetide has taken the workload to zero, as opposed to a person or an idle KEDA. */
export function isPutToSleep({ written, baseline, holds }: Ledger, { lostSleepEnds }: ChangeContext): boolean {
  if (written.replicas !== 0) return false;
  return holds.length === 0 ? baseline.replicas !== 0 : lostSleepEnds !== undefined || resolvesToZero(holds);
}

interface ReplicasWrite {
  replicas?: number;
  manager?: string;
  isScaleWrite: boolean;
}

function byScaler(ledger: Ledger, write: ReplicasWrite, context: ChangeContext): OutsideChange | undefined {
  const { now, scaler } = context;
  const { manager, isScaleWrite } = write;
  const isKeda = isPausable(scaler);
  if (write.replicas === 0) {
    if (!isScaleWrite) return undefined;
    if (now < (ledger.guardedUntil ?? 0)) return { type: 'scalerUndidWake' };
    return scaler !== undefined && stopsByItself(scaler) ? { type: 'scalerChose' } : undefined;
  }
  if (isPutToSleep(ledger, context)) {
    // Without a manager, only the time tells, or that KEDA is not paused.
    const isLikely = now < (ledger.sleptAt ?? 0) + SCALER_LATENESS || (isKeda && scaler?.values.paused === undefined);
    const isScaler = isScaleWrite && (manager === undefined ? isLikely : SCALER_MANAGERS.test(manager));
    return isScaler ? { type: 'scalerUndidSleep', by: manager ?? UNNAMED } : undefined;
  }
  // An HPA never raises a workload from zero, but KEDA does.
  if (!isKeda && (ledger.written.replicas === 0 || (scaler === undefined && !ledger.underHpa))) return undefined;
  const isPerson = !isScaleWrite || (manager?.startsWith('kubectl') && !ledger.holds.some(isManualWake));
  return isPerson ? { type: 'setUnderScaler' } : { type: 'scalerChose', by: manager };
}

function byHand(ledger: Ledger, write: ReplicasWrite, { lostSleepEnds }: ChangeContext): OutsideChange | undefined {
  if (!write.isScaleWrite) return undefined;
  const { written, holds } = ledger;
  const by = write.manager ?? UNNAMED;
  const sleeps = holds.filter(isSleep);
  const earlierWake = holds.find(isManualWake);
  const isKeptAwake = sleeps.length > 0 || earlierWake !== undefined || holds.some(isWake);
  if (write.replicas === 0) return isKeptAwake ? { type: 'sentBackToSleep', by } : undefined;
  if (earlierWake !== undefined) return { type: 'wokenByHand', by, until: earlierWake.until };

  // A stop under a ceiling that allows more is no sleep, and neither is a resize to zero.
  if (written.replicas !== 0 || holds.some((hold) => resizeOf(hold) !== undefined)) return undefined;
  const until = resolvesToZero(holds) ? Math.max(0, ...sleeps.map((sleep) => sleep.until)) : lostSleepEnds;
  return until ? { type: 'wokenByHand', by, until } : undefined;
}

function writerOf({ managers }: Scalable, changed: readonly Field[]): Manager | undefined {
  return managers.find(({ fields }) => fields.some((field) => changed.includes(field)));
}

/** The server names the manager before webhooks run. After the last hold there is nothing to insist on. */
function isAltered({ holds }: Ledger, writer: Manager | undefined): boolean {
  return holds.length > 0 && writer?.manager === FIELD_MANAGER && writer.subresource === undefined;
}
