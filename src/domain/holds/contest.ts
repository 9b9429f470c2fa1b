// When to stop putting a size back against another controller.
import { MINUTE } from '../duration.ts';
import { isEnforced } from './enforce.ts';
import type { Ledger } from './ledger.ts';
import { SCALER_MANAGERS, UNNAMED } from './outside-change.ts';
import { changedFields, isAsleep, type Shape, type Values } from './scalable.ts';

const MOST_REASSERTIONS = 3;
const PERIOD = 10 * MINUTE;

/** They write when someone deploys, so several writes in one night are no contest unless they come close together. */
const DEPLOY_TOOLS = /^(helm|kubectl|argocd|kustomize-controller|terraform|pulumi)/i;

export interface Contest {
  now: number;
  /** Who has just changed the size, if anyone. */
  rival?: string;
  /** `afresh`: a new window or resize, or a policy that is applied again. `changed`: any other change of the holds. */
  holds: 'afresh' | 'changed' | 'same';
}

/** The ledger with the size to write: the one that is wanted, or the rival's once it has undone that too often. */
export function yieldOrInsist(shape: Shape, ledger: Ledger, wanted: Values, contest: Contest): Ledger {
  const { now, rival, holds } = contest;
  const insisted = { ...ledger, written: wanted };
  const differs = (size: Values): boolean => changedFields(shape, size, wanted).length > 0;
  if (holds === 'afresh' || ledger.holds.length === 0)
    return { ...insisted, contested: undefined, reasserted: undefined };

  if (ledger.contested !== undefined) {
    if (differs(ledger.written) && (holds === 'same' || isAsleep(wanted))) return ledger;
    // A wake gives the rival its way, and so does not show that it has given up.
    return differs(ledger.baseline) ? { ...insisted, contested: undefined } : insisted;
  }
  if (rival === undefined || holds === 'changed' || !differs(ledger.written)) return insisted;

  // An operator may take half an hour to start its database again, and each stop would hurt.
  const isOperator = !DEPLOY_TOOLS.test(rival) && !SCALER_MANAGERS.test(rival) && rival !== UNNAMED;
  const since = isOperator && isAsleep(wanted) ? 0 : now - PERIOD;
  const earlier = (ledger.reasserted ?? []).filter((at) => at > since);
  if (earlier.length >= MOST_REASSERTIONS) return { ...ledger, contested: rival };
  return { ...insisted, reasserted: [...earlier, now] };
}

/** An enforced ceiling gives a contest up only for a while. */
export function retriesAt({ contested, reasserted = [], holds }: Ledger): number {
  return contested !== undefined && holds.some(isEnforced) ? Math.max(0, ...reasserted) + PERIOD : Infinity;
}

/** Whether the contest was given up before this time. */
export function wasContestedBefore({ contested, reasserted = [] }: Ledger, time: number = 0): boolean {
  return contested !== undefined && time > Math.max(0, ...reasserted);
}
