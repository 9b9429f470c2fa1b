import type { WindowAsk } from '../calendar/ask.ts';

export interface Bounds {
  min: number;
  max: number;
}

export type Bound = keyof Bounds;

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
}

/** One owner's claim on one object's size, with what was fixed when it was placed. */
export interface Hold extends HoldRequest {
  /** None: a `/scale` write to a sleeping workload, which any pass ends in time. */
  owner?: Owner;
  /** The baseline that its multipliers and ramp count from. */
  basis?: Bounds;
  /** The worker's replica cap, where a size went past it. */
  cap?: number;
  /** A resize that lowered the size. Floors do not lift it. */
  lowers?: true;
  /** The bounds of a resize that someone else's change has ended. */
  overridden?: Bound[];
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

export function isCeiling({ ask }: HoldRequest): boolean {
  return ask.atMost !== undefined;
}

/** A resize to a range, or of one bound. It says nothing of the replicas of a workload that has no HPA. */
export function needsHpa({ ask: { resize } }: HoldRequest): boolean {
  return resize !== undefined && resize.min !== resize.max;
}
