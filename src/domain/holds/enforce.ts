// An enforced ceiling yields to no tenant's hold, and to wakes only for a total time in each window.
import { isCeiling, isManualWake, isWake, type Hold } from './hold.ts';
import type { Ledger } from './ledger.ts';
import { WAKE_HOLD_ID } from './wake-until.ts';

export function isEnforced(hold: Hold): boolean {
  return hold.enforced !== undefined && isCeiling(hold);
}

/** Any way of waking: a wake's own hold, the annotation, or `kubectl scale`. An `awake` window is none. */
function isWaking(hold: Hold): boolean {
  return isManualWake(hold) || (isWake(hold) && [hold.owner.workflow, WAKE_HOLD_ID].includes(hold.id));
}

/** Its window has had all its time awake. */
export function isSpent({ enforced, woken }: Hold): boolean {
  return enforced !== undefined && woken !== undefined && woken.total >= enforced.maxWake;
}

/** The holds that this enforced ceiling yields to, as any other ceiling would. */
export function holdsAbove(ceiling: Hold, holds: readonly Hold[]): Hold[] {
  return holds.filter((hold) => !isCeiling(hold) && (isWaking(hold) ? !isSpent(ceiling) : hold.tenant === undefined));
}

/** Starts or stops each enforced ceiling's count of the time awake. */
export function meterWakes(ledger: Ledger, now: number): Ledger {
  if (!ledger.holds.some(isEnforced)) return ledger;
  const isWoken = ledger.holds.some(isWaking);
  const meter = (hold: Hold): Hold => {
    if (!isEnforced(hold) || isSpent(hold)) return hold;
    const { total = 0, since } = hold.woken ?? {};
    if (since === undefined) return isWoken ? { ...hold, woken: { total, since: now } } : hold;
    return isWoken && now < spentAt(hold) ? hold : { ...hold, woken: { total: total + Math.max(0, now - since) } };
  };
  return { ...ledger, holds: ledger.holds.map(meter) };
}

/** When a wake that goes on will have used up the hold's time. */
export function spentAt({ enforced, woken }: Hold): number {
  return enforced === undefined || woken?.since === undefined ? Infinity : woken.since + enforced.maxWake - woken.total;
}
