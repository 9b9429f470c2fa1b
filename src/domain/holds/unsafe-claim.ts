import type { Risk } from '../kinds/entry.ts';
import type { Claim } from './claim.ts';
import { applyEdit, NO_HOLD_LIMITS } from './edit.ts';
import type { Group } from './group.ts';
import { describeHazard, hazardsOf, isAllowed } from './hazards.ts';
import { isOwnedBy, type HoldRequest, type Owner } from './hold.ts';
import { readLedger } from './ledger-format.ts';
import { wantedSize } from './wanted.ts';

/**
 * Why the group is skipped, if all that the claim would newly do there is unsafe. Otherwise its holds are placed, and
 * the unsafe ones do not count. A floor is always placed, since it also keeps other owners' sleeps off.
 */
export function whyUnsafe(
  { workload }: Group,
  claim: Claim,
  { owner, allow, now }: { owner: Owner; allow?: Risk[]; now: number },
): string | undefined {
  if (workload?.hazards === undefined || claim.mode !== 'place') return undefined;
  const { shape, values } = workload;
  const { baseline = values, holds = [] } = readLedger(workload).ledger ?? {};
  const bare = { baseline, written: values, holds: [] };
  if (claim.type === 'resize' && claim.baseline !== undefined) {
    const edited = applyEdit(shape, bare, { owner, baseline: claim.baseline }, { now, limits: NO_HOLD_LIMITS });
    const hazard = hazardsOf(workload, baseline, edited.baseline, true).find((one) => !isAllowed(one, allow));
    return hazard && describeHazard(hazard);
  }
  if (holds.some((hold) => isOwnedBy(hold, owner))) return undefined;
  const alone = (request: HoldRequest): string | undefined =>
    request.ask.atLeast === undefined
      ? wantedSize(workload, { ...bare, holds: [{ ...request, owner, allow }] }, { now }).unsafe
      : undefined;
  const reasons = claim.holds.map(alone);
  return reasons.includes(undefined) ? undefined : reasons[0];
}
