import type { Hold, Owner } from './hold.ts';
import type { Manager, Values } from './scalable.ts';

export const HELD_LABEL = 'kubetide.dev/held';
export const LEDGER_ANNOTATION = 'kubetide.dev/ledger';
export const WAKE_ANNOTATION = 'kubetide.dev/wake-until';
export const FIELD_MANAGER = 'kubetide';

/** The record that an object carries while it is held. */
export interface Ledger {
  /** The size that comes back. */
  baseline: Values;
  /** The size last written or seen. A live size that differs from it is someone else's change. */
  written: Values;
  holds: Hold[];
  /** Who owned the fields that were written, and gets them back. */
  managers?: Manager[];
  /** Who wrote last, and so should finish tidying up. */
  writer?: Owner;
  /** The workload has a scaler, so the ledger decides only whether it is at zero. */
  underHpa?: true;
  /** That scaler is a ScaledObject. */
  underKeda?: true;
  /** When a workload with a scaler was last put to sleep. */
  sleptAt?: number;
  /** Until then a zero is KEDA's late answer to a pause that has been lifted, and is undone. */
  guardedUntil?: number;
  /** Its holds would take it to zero, but its rollout is unfinished. */
  keptAwake?: true;
  waiting?: OrderWait;
  /** When the size was put back against someone else's change, lately. */
  reasserted?: number[];
  /** The field manager that keeps undoing the size. */
  contested?: string;
  /** The size before a write through `/scale`, which has been recorded but may not have happened. */
  from?: Values;
  recovery?: Recovery;
}

/** The annotation was lost, as in a rollback. Owners may place their holds again up to `until`. */
export interface Recovery {
  until: number;
  /** Set by the first owner to notice. Nothing lowers the size before it. */
  settles?: number;
}

/** A workflow leaves the size as it is while an earlier order is busy, and no longer than `until`. */
export interface OrderWait {
  workflow: string;
  until: number;
  /** `until order 1 is Ready` */
  note: string;
}

/** When the last thing ends that the ledger is kept for. */
export function latestUntil({ holds, recovery, guardedUntil = 0 }: Ledger): number {
  return Math.max(guardedUntil, recovery?.settles ?? recovery?.until ?? 0, ...holds.map(({ until }) => until));
}

/** It has no hold left, and stays only for a moment that KEDA or the owners of lost holds still need. */
export function isLingering({ holds, recovery, guardedUntil }: Ledger): boolean {
  return holds.length === 0 && (recovery?.settles ?? guardedUntil) !== undefined;
}
