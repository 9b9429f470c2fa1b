import type { WindowAsk } from '../calendar/ask.ts';
import type { Risk } from '../kinds/entry.ts';
import { replicasFor } from '../replicas.ts';

export interface Bounds {
  min: number;
  max: number;
}

export type Bound = keyof Bounds;

export const BOUNDS: readonly Bound[] = ['min', 'max'];

export function clamp(replicas: number, { min, max }: Bounds): number {
  return Math.max(min, Math.min(replicas, max));
}

export interface Ask extends WindowAsk {
  /** A temporary resize. That of a plain workload names both bounds. */
  resize?: Partial<Bounds>;
}

/** An installation, and the id of a workflow in it. */
export interface Owner {
  install: string;
  workflow: string;
}

/** The owner of edits that no workflow makes. */
export const NOBODY: Owner = { install: '', workflow: '' };

/** What an owner wants held. */
export interface HoldRequest {
  /** Unique among the owner's holds. */
  id: string;
  ask: Ask;
  /** Epoch milliseconds. */
  until: number;
  by?: string;
  reason?: string;
  /** When a resize began. Later ones override earlier ones. */
  since?: number;
  /** The target's place in its policy's order, so that wakes keep to it too. */
  order?: { rank: number; timeout: number };
  /** The contexts through which a policy selects the object. Several may lead to one cluster. */
  via?: string[];
  /** A resize that lowered the size. Floors do not lift it. */
  lowers?: true;
  /** It takes a workload to zero although an older revision still serves. */
  duringRollout?: true;
  /** The risks that it may take, on an object that has any. */
  allow?: Risk[];
  /** Its owner is confined to the namespace. An enforced ceiling does not yield to it. */
  tenant?: true;
  /** A ceiling that yields to no tenant, and to wakes only for this many milliseconds in all. */
  enforced?: { maxWake: number };
  /** Plain data that other features want to find on the object, by feature. It has no bearing on the size. */
  attachments?: Record<string, unknown>;
}

/** A request on one object, with what was fixed when it was placed and what others have done to it since. */
interface PlacedRequest extends HoldRequest {
  /** The baseline that its multipliers and ramp count from. */
  basis?: Bounds;
  /** The worker's replica cap, where a size went past it. */
  cap?: number;
  /** The bounds of a resize that someone else's change has ended. */
  overridden?: Bound[];
  /** A wake that someone has ended for this object, by scaling it to zero. */
  dismissed?: true;
  /** For how long wakes have lifted an enforced ceiling, and since when one that goes on has. */
  woken?: { total: number; since?: number };
}

/** The hold of a policy, a resize or a wake. Its workflow takes it off. */
export interface OwnedHold extends PlacedRequest {
  owner: Owner;
}

/** Stands for a `/scale` write to a sleeping workload. No workflow owns it, so any pass ends it in time. */
export interface ManualWake extends PlacedRequest {
  owner?: undefined;
}

export type Hold = OwnedHold | ManualWake;

export function isManualWake(hold: Hold): hold is ManualWake {
  return hold.owner === undefined;
}

export function isOwnedBy({ owner }: { owner?: Owner }, { install, workflow }: Owner): boolean {
  return owner?.workflow === workflow && owner.install === install;
}

/** The bounds that a resize still sets; none for any other hold. */
export function resizeOf({ ask: { resize }, overridden = [] }: Hold): Partial<Bounds> | undefined {
  const min = overridden.includes('min') ? undefined : resize?.min;
  const max = overridden.includes('max') ? undefined : resize?.max;
  return min === undefined && max === undefined ? undefined : { min, max };
}

export function isOverridden(hold: Hold): boolean {
  return hold.ask.resize !== undefined && resizeOf(hold) === undefined;
}

export function isSameAsk(a: Ask, b: Ask): boolean {
  return (
    (['atLeast', 'atMost', 'min', 'max', 'raiseMax', 'awake', 'untilWoken'] as const).every(
      (key) => a[key] === b[key],
    ) &&
    a.ramp?.step === b.ramp?.step &&
    a.ramp?.of === b.ramp?.of &&
    a.resize?.min === b.resize?.min &&
    a.resize?.max === b.resize?.max
  );
}

export function hasSameAttachments(a: HoldRequest, b: HoldRequest): boolean {
  return JSON.stringify(a.attachments) === JSON.stringify(b.attachments);
}

/** Whether the request asks for nothing that the hold does not have already. */
export function covers(hold: Hold, request: HoldRequest): boolean {
  return (
    hold.id === request.id &&
    request.until <= hold.until &&
    isSameAsk(hold.ask, request.ask) &&
    (request.attachments === undefined || hasSameAttachments(hold, request))
  );
}

export function isCeiling({ ask }: HoldRequest): boolean {
  return ask.atMost !== undefined;
}

/** A ceiling of zero. */
export function isSleep({ ask: { atMost } }: HoldRequest): boolean {
  return atMost !== undefined && replicasFor(atMost, 1) === 0;
}

export function asksForZero(request: HoldRequest): boolean {
  return isSleep(request) || request.ask.resize?.max === 0;
}

export function isWake({ ask, dismissed }: Hold): boolean {
  return ask.awake === true && dismissed === undefined;
}

/** The resize with these of its bounds ended. It stays in the ledger, so that its owner can tell it from a lost one. */
export function withEnded(hold: Hold, bounds: readonly Bound[]): Hold {
  const ended = bounds.filter((bound) => resizeOf(hold)?.[bound] !== undefined);
  return ended.length === 0 ? hold : { ...hold, overridden: [...(hold.overridden ?? []), ...ended] };
}

/** A resize to a range, or of one bound. It says nothing of the replicas of a workload that has no HPA. */
export function needsHpa({ ask: { resize } }: HoldRequest): boolean {
  return resize !== undefined && resize.min !== resize.max;
}
