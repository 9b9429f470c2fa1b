import { MINUTE, SECOND } from '../duration.ts';
import { KubetideError } from '../errors.ts';
import { absorb, followHpa } from './absorb.ts';
import { sizeBeforeDownscaler } from './adopt.ts';
import { applyEdit, type Edit, type EditContext } from './edit.ts';
import { isCeiling, needsHpa, type Bounds } from './hold.ts';
import { readLedger } from './ledger-format.ts';
import { FIELD_MANAGER, type Ledger } from './ledger.ts';
import { changedFields, FIELDS, isAsleep, type Field, type Manager, type Scalable, type Values } from './scalable.ts';
import { wantedValues, type WantedSize } from './wanted.ts';

/** Long enough for every owner's watch to move to another worker. */
const RECOVERY_GRACE = 20 * SECOND;
const MOST_REASSERTIONS = 3;
const REASSERTION_PERIOD = 10 * MINUTE;

/** The next patch that one object needs. */
export type Step =
  /** The size, the ledger and the label, together. */
  | { type: 'write'; ledger: Ledger }
  /** Field ownership goes back. After the last hold, so do the ledger and the label. */
  | { type: 'tidy'; managers: readonly Manager[]; last: boolean };

export interface ObjectPlan {
  step?: Step;
  /** The ledger and the size once the step is taken. */
  ledger?: Ledger;
  values: Values;
  notes: string[];
  /** The field manager that it has stopped fighting. */
  contested?: string;
  /** When the plan changes with no change to the object. */
  recheckAt?: number;
}

export interface StepContext extends EditContext {
  /** The bounds of the HPA that this workload is under. */
  hpa?: Bounds;
}

/** What to do to one object so that `edit` holds. Throws if it must not be written to. */
export function planStep(object: Scalable, edit: Edit, context: StepContext): ObjectPlan {
  const { now, hpa } = context;
  const { ledger: stored, refusal = object.defect } = readLedger(object);
  const opened = stored ?? newLedger(object, edit);
  if (opened === undefined) return { values: object.values, notes: [] };
  if (refusal !== undefined) throw new KubetideError('Conflict', refusal);

  const followed = followHpa(opened, object, hpa !== undefined);
  const absorbed = absorb(withHpa(followed, object, hpa), object, now);
  const edited = editLedger(object, absorbed.ledger, edit, context);
  if (edited.recovery !== undefined && edited.recovery.settles === undefined)
    return { ledger: edited, values: object.values, notes: [], recheckAt: edited.recovery.until };

  const isPermanent = setsBaseline(object, edit);
  // A permanent size is written even under an HPA, which then takes over from there.
  const { values, notes } = sizeFor(object, isPermanent ? { ...edited, written: edited.baseline } : edited, context);
  const isHeldAway = edited.holds.length > 0 && changedFields(object.shape, object.values, values).length > 0;
  const isReaction = isHeldAway && !isPermanent && sameHolds(absorbed.ledger, edited);
  const next = isReaction
    ? reassert(edited, values, absorbed.changedBy, now)
    : { ...edited, written: values, contested: undefined };
  const fallsAsleep = values.replicas === 0 && followed.written.replicas !== 0 && object.values.replicas !== 0;
  if (hpa !== undefined && fallsAsleep) next.sleptAt = now;

  // What an HPA picks is not worth a write, but that a baseline of zero has ended is.
  const found = opened.baseline.replicas === 0 && followed.baseline.replicas !== 0 ? opened : followed;
  return {
    step: stepTowards(object, found, { ...next, writer: edit.owner }, stored !== undefined),
    ledger: next,
    values: next.written,
    notes,
    contested: isHeldAway && !isReaction ? edited.contested : next.contested,
    recheckAt: nextTimedChange(next, now),
  };
}

/** None for an object that the edit leaves alone. */
function newLedger(object: Scalable, edit: Edit): Ledger | undefined {
  const isAsked = asksForSize(object, edit);
  const original = isAsked || edit.adopt ? sizeBeforeDownscaler(object, edit.downtimeReplicas) : undefined;
  if (!isAsked && original === undefined) return undefined;
  return { baseline: original ?? object.values, written: object.values, holds: [] };
}

function asksForSize(object: Scalable, edit: Edit): boolean {
  return Boolean(edit.holds?.length) || setsBaseline(object, edit);
}

function setsBaseline({ shape }: Scalable, { baseline }: Edit): boolean {
  return baseline !== undefined && FIELDS[shape].some((field) => baseline[field] !== undefined);
}

/** Notes whether a workload is under an HPA. The resizes of one that has gone end with it. */
function withHpa(ledger: Ledger, { shape }: Scalable, hpa: Bounds | undefined): Ledger {
  if (hpa !== undefined) return { ...ledger, underHpa: true };
  if (shape !== 'workload' || !ledger.underHpa) return ledger;
  return { ...ledger, underHpa: undefined, holds: ledger.holds.filter((hold) => !needsHpa(hold)) };
}

/** The ledger after the edit, and after what time alone ends. */
function editLedger(object: Scalable, ledger: Ledger, edit: Edit, context: StepContext): Ledger {
  const when = edit.recover ?? (asksForSize(object, edit) ? 'soon' : undefined);
  return expire(recover(applyEdit(object.shape, ledger, edit, context), when, context.now), context.now);
}

/** What the ledger wants, as far as it is safe to go now. */
function sizeFor(object: Scalable, ledger: Ledger, { now, hpa }: StepContext): WantedSize {
  const { values, notes } = wantedNow(object, ledger, hpa, now);
  const isTooEarly = now < (ledger.recovery?.settles ?? 0) && lowers(values, object.values);
  return { values: isTooEarly ? object.values : unlessFrozen(object, ledger, values), notes };
}

function stepTowards(object: Scalable, found: Ledger, next: Ledger, isMarked: boolean): Step | undefined {
  const moved = changedFields(object.shape, object.values, next.written);
  const last = next.holds.length === 0 && next.recovery === undefined;
  if (moved.length > 0 || (!last && !(isMarked && sameRecord(object, found, next)))) {
    return { type: 'write', ledger: { ...next, managers: managersToRepay(object, next, moved) } };
  }
  const ownsSize = object.managers.some(({ manager, fields }) => manager === FIELD_MANAGER && fields.length > 0);
  return isMarked && (last || ownsSize) ? { type: 'tidy', managers: next.managers ?? [], last } : undefined;
}

/** Whoever owns the fields about to be written, and whoever is still owed others. */
function managersToRepay({ managers }: Scalable, ledger: Ledger, moved: readonly Field[]): Manager[] | undefined {
  const taken = managers.flatMap(({ manager, fields }) => (manager === FIELD_MANAGER ? fields : []));
  const only =
    (wanted: readonly Field[]) =>
    ({ manager, operation, apiVersion, subresource, fields }: Manager): Manager[] => {
      const owed = fields.filter((field) => wanted.includes(field));
      return manager === FIELD_MANAGER || owed.length === 0
        ? []
        : [{ manager, operation, apiVersion, subresource, fields: owed }];
    };
  const owed = [...(ledger.managers ?? []).flatMap(only(taken)), ...managers.flatMap(only(moved))];
  return owed.length === 0 ? undefined : owed;
}

function recover(ledger: Ledger, when: Edit['recover'], now: number): Ledger {
  if (ledger.recovery === undefined) return ledger;
  const { until, settles = when === 'soon' ? Math.min(until, now + RECOVERY_GRACE) : undefined } = ledger.recovery;
  const isOver = when === 'now' || now >= until || (now >= (settles ?? Infinity) && ledger.holds.length === 0);
  return { ...ledger, recovery: isOver ? undefined : { ...ledger.recovery, settles } };
}

/** A wake by hand has no owner to end it. It lasts as long as the sleep that it interrupts. */
function expire(ledger: Ledger, now: number): Ledger {
  const isSleepHeld = ledger.holds.some(isCeiling) || ledger.recovery !== undefined;
  return {
    ...ledger,
    holds: ledger.holds.filter(({ owner, until }) => owner !== undefined || (isSleepHeld && until > now)),
  };
}

/**
 * A hold whose time has passed keeps the size that it has set until its owner takes it off, but lowers nothing anew.
 * Otherwise a floor and another owner's sleep that end together could take a serving workload through zero.
 */
function wantedNow(
  { shape, values: live }: Scalable,
  ledger: Ledger,
  hpa: Bounds | undefined,
  now: number,
): WantedSize {
  const wanted = wantedValues(shape, ledger, hpa);
  const lasting = ledger.holds.filter(
    ({ until, ask }) => until > now || (ask.atMost ?? ask.max ?? ask.min ?? ask.resize) === undefined,
  );
  if (lasting.length === ledger.holds.length || !lowers(wanted.values, live)) return wanted;
  return wantedValues(shape, { ...ledger, holds: lasting }, hpa);
}

/** KEDA would not bring a frozen workload back from zero once the pause is lifted, unless to an earlier pause. */
function unlessFrozen({ frozenBy, values: live }: Scalable, { baseline }: Ledger, wanted: Values): Values {
  if (frozenBy === undefined || baseline.paused !== undefined || live.paused !== undefined) return wanted;
  const { paused: _paused, ...bounds } = wanted;
  return bounds;
}

function lowers(wanted: Values, live: Values): boolean {
  const isLess = (['replicas', 'min', 'max'] as const).some(
    (field) => (wanted[field] ?? Infinity) < (live[field] ?? 0),
  );
  return isLess || (isAsleep(wanted) && !isAsleep(live));
}

/** Puts the size back against someone else's change, unless that has become a fight. */
function reassert(ledger: Ledger, values: Values, changedBy: string | undefined, now: number): Ledger {
  const rival = changedBy ?? ledger.contested;
  if (rival === undefined) return { ...ledger, written: values };
  const recent = (ledger.reasserted ?? []).filter((at) => at > now - REASSERTION_PERIOD);
  if (recent.length >= MOST_REASSERTIONS) return { ...ledger, contested: rival };
  return { ...ledger, written: values, reasserted: [...recent, now], contested: undefined };
}

function nextTimedChange({ holds, recovery, contested, reasserted = [] }: Ledger, now: number): number | undefined {
  const times = [
    ...holds.flatMap(({ owner, until }) => (owner === undefined ? until : [])),
    ...(contested === undefined ? [] : reasserted.map((at) => at + REASSERTION_PERIOD)),
    recovery?.settles ?? 0,
  ].filter((at) => at > now);
  return times.length === 0 ? undefined : Math.min(...times);
}

function sameHolds({ holds: a }: Ledger, { holds: b }: Ledger): boolean {
  return a.length === b.length && a.every((hold, index) => hold === b[index]);
}

/** An ended recovery is no reason to write. */
function sameRecord({ shape }: Scalable, found: Ledger, next: Ledger): boolean {
  return (
    sameHolds(found, next) &&
    changedFields(shape, found.baseline, next.baseline).length === 0 &&
    changedFields(shape, found.written, next.written).length === 0 &&
    found.underHpa === next.underHpa &&
    found.contested === next.contested &&
    found.from === undefined &&
    (next.recovery === undefined || found.recovery?.settles === next.recovery.settles)
  );
}
