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
  /** The workload is under an HPA, so the ledger decides only zero or not. */
  underHpa?: true;
  /** When a workload under an HPA was last put to sleep. */
  sleptAt?: number;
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

/** When the last hold ends. */
export function latestUntil({ holds, recovery }: Ledger): number {
  return Math.max(0, recovery?.settles ?? recovery?.until ?? 0, ...holds.map(({ until }) => until));
}
