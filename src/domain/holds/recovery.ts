// The phase before planning, for a ledger whose annotation was lost, as in `kubectl rollout undo`.
// The label still has the baseline, the size last written and the end of the last hold, but not the holds.
import { SECOND } from '../duration.ts';
import { asksForSize, type Edit } from './edit.ts';
import { isOwnedBy, type HoldRequest } from './hold.ts';
import type { Ledger } from './ledger.ts';
import { boundsOf, type Scalable } from './scalable.ts';

/** Long enough for every owner to place its holds again. */
const GRACE = 20 * SECOND;

/** What planning goes on with. For an intact ledger, that is only the ledger and the edit as they were. */
export interface Recovered {
  ledger: Ledger;
  edit: Edit;
  /** No owner has come back yet, so nothing is written before then. */
  frozenUntil?: number;
  /** Other owners may still come back, so nothing lowers the size before then. */
  lowersFrom?: number;
  /** The workload was asleep, and this is when its lost holds end. */
  lostSleepEnds?: number;
}

export function recover(object: Scalable, ledger: Ledger, edit: Edit, now: number): Recovered {
  if (ledger.recovery === undefined) return { ledger, edit };
  const { baseline, written, recovery } = ledger;
  const { until } = recovery;
  const known = {
    edit: { ...edit, holds: edit.holds?.map((request) => asItWas(request, object, ledger, edit)) },
    lostSleepEnds: written.replicas === 0 && baseline.replicas !== 0 ? until : undefined,
  };
  if (edit.recover === 'now' || now >= until) return { ...known, ledger: { ...ledger, recovery: undefined } };

  const isOwnerBack = edit.recover === 'soon' || asksForSize(object, edit);
  const settles = recovery.settles ?? (isOwnerBack ? Math.min(until, now + GRACE) : undefined);
  if (settles === undefined) return { ...known, ledger, frozenUntil: until };
  return { ...known, ledger: { ...ledger, recovery: { ...recovery, settles } }, lowersFrom: settles };
}

/** An owner that is late may place its holds for as long as another's are there. With none left, recovery ends. */
export function endRecoveryIfSettled(ledger: Ledger, now: number): Ledger {
  const isOver = ledger.holds.length === 0 && now >= (ledger.recovery?.settles ?? Infinity);
  return isOver ? { ...ledger, recovery: undefined } : ledger;
}

/** Whether holds may be missing from the ledger. */
export function isRecovering({ recovery }: Ledger): boolean {
  return recovery !== undefined;
}

/** The floors that a resize overruled may not be back yet, but the size shows that it had its way. */
function asItWas(request: HoldRequest, { shape, values }: Scalable, { holds }: Ledger, { owner }: Edit): HoldRequest {
  const isBack = holds.some((hold) => hold.id === request.id && isOwnedBy(hold, owner));
  return !isBack && request.ask.resize?.max === boundsOf(shape, values).max ? { ...request, lowers: true } : request;
}
