import { SECOND } from '../duration.ts';
import { isCeiling, resizeOf, type Bound, type Hold } from './hold.ts';
import { FIELD_MANAGER, type Ledger } from './ledger.ts';
import { replaceBounds, resolve } from './resolve.ts';
import {
  boundsOf,
  changedFields,
  FIELDS,
  type Field,
  type Manager,
  type Scalable,
  type Shape,
  type Values,
} from './scalable.ts';

const HPA_CONTROLLER = 'kube-controller-manager';
/** Long enough for another worker to take over and see the write. */
const HPA_LATENESS = 15 * SECOND;
const WEBHOOK = 'an admission webhook';

export interface Absorbed {
  ledger: Ledger;
  /** The field manager whose change was taken in, if there was one. */
  changedBy?: string;
}

/** The sizes that an HPA picks are nobody's change: the ledger just follows them. */
export function followHpa(ledger: Ledger, object: Scalable, isUnderHpa: boolean): Ledger {
  const { values } = object;
  const bothAwake = values.replicas !== 0 && ledger.written.replicas !== 0;
  if (!(isUnderHpa || ledger.underHpa) || !bothAwake) return ledger;
  return { ...ledger, written: values, baseline: staysParked(ledger, object) ? ledger.baseline : values };
}

/** A baseline of zero outlasts what the HPA picks, but no size that someone else may have set. */
function staysParked({ baseline, written, holds }: Ledger, object: Scalable): boolean {
  if (baseline.replicas !== 0) return false;
  if (object.values.replicas === written.replicas) return true;
  const writer = writerOf(object, ['replicas']);
  if (writer?.manager === HPA_CONTROLLER || writer?.manager === FIELD_MANAGER) return true;
  return isThroughScale(writer, object.values) && holds.some(({ owner }) => owner === undefined);
}

function writerOf({ managers }: Scalable, changed: readonly Field[]): Manager | undefined {
  return managers.find(({ fields }) => fields.some((field) => changed.includes(field)));
}

/** The API server records no manager for a `/scale` write of zero, nor for any while nobody owns the replicas. */
function isThroughScale(writer: Manager | undefined, { replicas }: Values): boolean {
  return writer === undefined ? replicas !== undefined : writer.subresource === 'scale';
}

/**
 * Whether a webhook put this value in place of the one in kubetide's own write: the server names the manager before
 * webhooks run. After the last hold there is nothing to insist on, and the value stands.
 */
function isClamped({ holds }: Ledger, object: Scalable, field: Field): boolean {
  if (holds.length === 0) return false;
  const writer = writerOf(object, [field]);
  return writer?.manager === FIELD_MANAGER && writer.subresource === undefined;
}

/** Takes in whatever someone else did to the size since it was last written. */
export function absorb(recorded: Ledger, object: Scalable, now: number): Absorbed {
  const { shape, values } = object;
  const isLive = (size: Values | undefined): boolean =>
    size !== undefined && changedFields(shape, size, values).length === 0;
  const { from, ...ledger } = recorded;
  const seen = { ...ledger, written: values };
  if (isLive(ledger.written) || isLive(from)) return { ledger: seen };

  const changed = changedFields(shape, ledger.written, values).filter((field) => !isClamped(ledger, object, field));
  if (changed.length === 0) return { ledger: seen, changedBy: WEBHOOK };

  const writer = writerOf(object, changed);
  const changedBy = writer?.manager ?? 'an unnamed writer';
  const isScaleWrite = isThroughScale(writer, values);
  const sleepEnds = shape === 'workload' && isScaleWrite ? endOfSleep(ledger) : undefined;

  if (sleepEnds !== undefined && isLateHpaWrite(ledger, writer, now)) return { ledger: seen, changedBy };
  if (sleepEnds !== undefined)
    return { ledger: wakeByHand(seen, { by: changedBy, since: now, until: sleepEnds }), changedBy };

  // A deploy that only puts the baseline back is correcting drift.
  const moved = changed.filter((field) => isScaleWrite || values[field] !== ledger.baseline[field]);
  const holds = ledger.holds.flatMap((hold) => endResize(hold, moved));
  return { ledger: { ...seen, holds, baseline: rebase(shape, ledger.baseline, values, moved) }, changedBy };
}

/** The baseline with these fields taken from `values`. A bound that is set pushes the other out of its way. */
export function rebase(shape: Shape, baseline: Values, values: Values, fields: readonly Field[]): Values {
  const merged: Values = {};
  for (const field of FIELDS[shape]) {
    const value = fields.includes(field) ? values[field] : baseline[field];
    if (value !== undefined) merged[field] = value;
  }
  const { min, max } = boundsOf(shape, merged);
  return min <= max
    ? merged
    : { ...merged, ...replaceBounds({ min, max }, fields.includes('min') ? { min } : { max }) };
}

/** The HPA controller can finish a write that it began before the sleep. Without a manager, only the time tells. */
function isLateHpaWrite({ sleptAt = 0, written }: Ledger, writer: Manager | undefined, now: number): boolean {
  if (writer !== undefined) return writer.manager === HPA_CONTROLLER;
  return written.replicas === 0 && now < sleptAt + HPA_LATENESS;
}

/** When the ceilings end that keep this workload asleep, or would but for a wake by hand. */
function endOfSleep({ written, baseline, holds, recovery }: Ledger): number | undefined {
  const wokenByHand = holds.find(({ owner }) => owner === undefined);
  if (wokenByHand !== undefined) return wokenByHand.until;
  if (written.replicas !== 0 || holds.some((hold) => resizeOf(hold) !== undefined)) return undefined;
  // Someone else may have stopped it under a ceiling that allows more, or that a wake has lifted.
  const isHeldAtZero = resolve({ min: 1, max: 1 }, holds, 'plain').min === 0;
  if (isHeldAtZero) return Math.max(...holds.filter(isCeiling).map(({ until }) => until));
  // The ceilings were lost with the annotation.
  return baseline.replicas !== 0 ? recovery?.until : undefined;
}

function wakeByHand(ledger: Ledger, details: Pick<Hold, 'by' | 'since' | 'until'>): Ledger {
  const holds = ledger.holds.filter(({ owner }) => owner !== undefined);
  const { replicas = 1 } = ledger.written;
  if (replicas === 0) return { ...ledger, holds };
  // A baseline of zero would stay asleep under a mere wake.
  const isWake = ledger.underHpa && ledger.baseline.replicas !== 0;
  const ask = isWake ? { awake: true as const } : { resize: { min: replicas, max: replicas } };
  return { ...ledger, holds: [...holds, { id: 'scaled-by-hand', ask, ...details }] };
}

/** An ended resize stays in the ledger, marked, so that its owner can tell it from one that was lost. */
function endResize(hold: Hold, moved: readonly Field[]): Hold[] {
  if (moved.length === 0) return [hold];
  if (hold.owner === undefined) return [];
  const resize = resizeOf(hold);
  const movesAll = moved.includes('replicas') || (moved.includes('paused') && resize?.max === 0);
  const ended = (['min', 'max'] as const).filter(
    (bound: Bound) => resize?.[bound] !== undefined && (movesAll || moved.includes(bound)),
  );
  return [ended.length === 0 ? hold : { ...hold, overridden: [...(hold.overridden ?? []), ...ended] }];
}
