import { KubetideError } from '../errors.ts';
import { fieldsOf, hasReplicas, isScaler, pauses, sleepOf } from '../kinds/shape.ts';
import type { Limits } from '../limits.ts';
import { replicasFor } from '../replicas.ts';
import { rebase } from './absorb.ts';
import { BOUNDS, hasSameAttachments, isOwnedBy, isSameAsk, needsHpa, resizeOf, withEnded } from './hold.ts';
import type { Bounds, Hold, HoldRequest, Owner } from './hold.ts';
import type { Ledger, OrderWait } from './ledger.ts';
import { oldestFirst, resolve } from './resolve.ts';
import { boundsOf, type Scalable, type Scaler, type Shape, type Values } from './scalable.ts';

/** All that anyone can do to a ledger. */
export interface Edit {
  owner: Owner;
  /** Replace all of the owner's holds. Left out, they stay. */
  holds?: readonly HoldRequest[];
  /** They are held already, and spread between a workload and its scaler only where a resize needs that. */
  maintains?: boolean;
  /** The owner's resize becomes the baseline, before its holds are replaced. */
  keep?: boolean;
  /** The owner's resize is ended, as by someone else's change, and stays only as a mark of that. */
  override?: boolean;
  /** A permanent change. Each object takes the fields that it has. */
  baseline?: Values;
  /** Removes holds of any owner. */
  evict?: (hold: Hold) => boolean;
  /** What a lost annotation waits for: a moment for other owners, or nothing. By default, the label's until. */
  recover?: 'soon' | 'now';
  /** Takes over an object that kube-downscaler has scaled down. */
  adopt?: boolean;
  /** What kube-downscaler scales down to in the object's namespace. */
  downtimeReplicas?: number;
  /** A contest that was given up before then is taken up again. */
  appliedAt?: number;
  /** The owner waits for an earlier order. */
  wait?: Omit<OrderWait, 'workflow'>;
}

export type HoldLimits = Pick<Limits, 'maxReplicas' | 'maxHoldsPerObject'>;

/** For edits that place no hold. */
export const NO_HOLD_LIMITS: HoldLimits = { maxReplicas: Infinity, maxHoldsPerObject: Infinity };

export interface EditContext {
  now: number;
  limits: HoldLimits;
  /** For a workload: what scales it. */
  scaler?: Scaler;
}

export function asksForSize(object: Scalable, edit: Edit): boolean {
  return Boolean(edit.holds?.length) || setsBaseline(object, edit);
}

export function setsBaseline({ shape }: Scalable, { baseline }: Edit): boolean {
  if (baseline === undefined) return false;
  const permanent = permanentValues(shape, baseline);
  return fieldsOf(shape).some((field) => permanent[field] !== undefined);
}

/** A number of replicas in the object's own terms. It says nothing of a scaler's bounds, or of a schedule. */
function permanentValues(shape: Shape, values: Values = {}): Values {
  const { replicas } = values;
  if (replicas === undefined || isScaler(shape) || shape.role === 'schedule') return values;
  return replicas === 0 ? { ...sleepOf(shape) } : { replicas, min: replicas, max: replicas, asleep: 0 };
}

export function applyEdit(shape: Shape, ledger: Ledger, edit: Edit, context: EditContext): Ledger {
  const { now, limits, scaler } = context;
  const mine = ledger.holds.filter((hold) => isOwnedBy(hold, edit.owner));
  const kept = edit.keep ? mine.find((hold) => resizeOf(hold) !== undefined) : undefined;
  const permanent = { ...(kept && keptValues(shape, ledger, kept)), ...permanentValues(shape, edit.baseline) };
  const named = fieldsOf(shape).filter((field) => permanent[field] !== undefined);
  const baseline = named.length === 0 ? ledger.baseline : rebase(shape, ledger.baseline, permanent, named);

  const remaining = ledger.holds
    .filter((hold) => !edit.evict?.(hold))
    .map((hold) => (kept ? supersede(hold, kept) : hold));
  if (edit.holds === undefined) return { ...ledger, baseline, holds: remaining };

  const others = remaining.filter((hold) => !isOwnedBy(hold, edit.owner));
  const isPlain = hasReplicas(shape) && !ledger.underHpa;
  const place = (request: HoldRequest): Hold => {
    const earlier = mine.find(({ id }) => id === request.id);
    if (earlier !== undefined && asksTheSame(earlier, request)) return earlier;
    // A window that opens anew counts from today's baseline; a ramp's next step and an extended resize do not.
    const continues = earlier !== undefined && (earlier.until > now || request.ask.resize !== undefined);
    const fixed = continues ? earlier : fixAtPlacing(shape, { ...ledger, baseline, holds: others }, request);
    // A resize keeps its place among the others, even if its workflow has had to start again.
    const since = earlier?.ask.resize === undefined ? request.since : earlier.since;
    const hold = holdOf({ ...request, since }, edit.owner, fixed, basisOf(boundsOf(shape, baseline), scaler), limits);
    // A wake that is asked for anew, with another end, wakes the object again.
    return earlier?.until === request.until ? hold : { ...hold, dismissed: undefined };
  };
  const placed = edit.holds
    .filter((request) => !(isPlain && needsHpa(request)))
    .map((request) => (edit.override ? withEnded(place(request), BOUNDS) : place(request)));
  if (placed.length > mine.length && others.length + placed.length > limits.maxHoldsPerObject) {
    throw new KubetideError(
      'LimitExceeded',
      `it has ${limits.maxHoldsPerObject} holds already (--max-holds-per-object)`,
    );
  }
  // Holds that stay keep their places, so that a repeated edit changes nothing.
  const staying = remaining.filter((hold) => others.includes(hold) || placed.includes(hold));
  return { ...ledger, baseline, holds: [...staying, ...placed.filter((hold) => !staying.includes(hold))] };
}

/** Who asked, and why, is no reason to write. */
function asksTheSame(hold: Hold, request: HoldRequest): boolean {
  const { order } = hold;
  return (
    hold.until === request.until &&
    String(hold.via ?? request.via) === String(request.via ?? hold.via) &&
    hold.duringRollout === request.duringRollout &&
    order?.rank === request.order?.rank &&
    order?.timeout === request.order?.timeout &&
    String(hold.allow) === String(request.allow) &&
    hold.tenant === request.tenant &&
    hold.enforced?.maxWake === request.enforced?.maxWake &&
    hasSameAttachments(hold, request) &&
    isSameAsk(hold.ask, request.ask)
  );
}

type Fixed = Pick<Hold, 'basis' | 'lowers' | 'overridden'>;

function fixAtPlacing(shape: Shape, { baseline, holds }: Ledger, { ask }: HoldRequest): Fixed {
  const max = ask.resize?.max;
  if (max === undefined) return {};
  const size = resolve(boundsOf(shape, baseline), holds, hasReplicas(shape) ? 'plain' : 'bounds');
  // A resize that takes over from one that has lowered the size must not let the floors back in.
  const takesOver = holds.some((hold) => hold.lowers && resizeOf(hold)?.max === max);
  return max < size.max || takesOver ? { lowers: true } : {};
}

/** Under a scaler a multiplier counts from its bounds, not from the pods of the moment. */
function basisOf(own: Bounds, scaler: Scaler | undefined): Bounds {
  if (scaler === undefined) return own;
  const bounds = boundsOf(scaler.shape, scaler.baseline);
  // An HPA leaves a workload at 0 alone, and a multiple of 0 wakes nothing.
  return own.min === 0 && !pauses(scaler.shape) ? { ...bounds, min: 0 } : bounds;
}

function holdOf(request: HoldRequest, owner: Owner, fixed: Fixed, baseline: Bounds, limits: HoldLimits): Hold {
  const { atLeast, atMost, min, max, raiseMax, ramp } = request.ask;
  const isRelative =
    ramp !== undefined || [atLeast, atMost, min, max, raiseMax].some((size) => typeof size === 'string');
  const basis = isRelative ? (fixed.basis ?? baseline) : undefined;
  const raising = [
    [atLeast, 'min'],
    [min, 'min'],
    [max, 'max'],
    [raiseMax, 'max'],
  ] as const;
  const passesCap = raising.some(
    ([size, bound]) =>
      size !== undefined && size !== true && replicasFor(size, (basis ?? baseline)[bound]) > limits.maxReplicas,
  );
  const cap = passesCap ? limits.maxReplicas : undefined;
  const { by, reason, since, order, duringRollout, allow, attachments } = request;
  // A hold that goes on also keeps the keys that a later release has given it.
  return { ...fixed, ...request, by, reason, since, order, duringRollout, allow, attachments, owner, basis, cap };
}

/** The fields that make a resize permanent. */
function keptValues(shape: Shape, { underHpa, written }: Ledger, kept: Hold): Values {
  const resize = resizeOf(kept) ?? {};
  if (resize.max === 0) return { ...sleepOf(shape) };
  if (!hasReplicas(shape)) return resize;
  return { replicas: underHpa ? written.replicas : resize.min };
}

/** The bounds that a resize hid would come back once it is the baseline, so they end when it is kept. */
function supersede(hold: Hold, kept: Hold): Hold {
  const [older, newer] = [resizeOf(hold), resizeOf(kept) ?? {}];
  if (older === undefined || hold === kept || oldestFirst(hold, kept) > 0) return hold;
  const isHidden = {
    min: newer.min !== undefined || (older.min ?? 0) > (newer.max ?? Infinity),
    max: newer.max !== undefined || (older.max ?? Infinity) < (newer.min ?? 0),
  };
  return withEnded(
    hold,
    BOUNDS.filter((bound) => isHidden[bound]),
  );
}
