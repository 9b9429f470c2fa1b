import { KubetideError } from '../errors.ts';
import { checkHoldLength, type Limits } from '../limits.ts';
import type { PolicyClaim, Claim, ResizeClaim } from './claim.ts';
import type { Edit } from './edit.ts';
import { isKedaHpa, ledgersOf, membersOf, type Group } from './group.ts';
import { isCeiling, isOverridden, isOwnedBy, type Hold, type HoldRequest, type Owner } from './hold.ts';
import { describeSizes, toSizes } from './results.ts';
import { boundsOf, type Values } from './scalable.ts';
import type { NamespaceInfo, Selected } from './select.ts';
import { WAKE_HOLD_ID, wakeHoldOf } from './wake-until.ts';

export interface ClaimOnGroup {
  claim: Claim;
  owner: Owner;
  limits: Limits;
  /** Set if the claim's targets select the group, and do not skip it. */
  selected?: Selected;
  namespace?: NamespaceInfo;
  /** A target that could not be read might select it, or the selection is too large to act on. */
  inDoubt: boolean;
}

/** Whether the change has been written: `maybe` after a lost reply, or in a retried attempt. */
export type Progress = 'no' | 'maybe' | 'yes';

export function holdsOf(group: Group, owner: Owner): Hold[] {
  return ledgersOf(group).flatMap(({ holds }) => holds.filter((hold) => isOwnedBy(hold, owner)));
}

/** It carries the owner's holds, and nobody has overridden them. */
export function isHeldBy(group: Group, owner: Owner): boolean {
  const holds = holdsOf(group, owner);
  return holds.length > 0 && !holds.some(isOverridden);
}

/** What a claim means for one group as it is now. Throws if the claim is refused there. */
export function decide(group: Group, claimed: ClaimOnGroup, now: number, written: Progress): Edit {
  const { claim, owner, selected, inDoubt } = claimed;
  if (claim.mode === 'release' || claim.mode === 'keep') {
    // The owner cannot see whether a lost annotation had its holds, so it gives the other owners their moment.
    return { owner, holds: [], keep: claim.mode === 'keep', recover: selected && 'soon' };
  }

  const mine = holdsOf(group, owner);
  const current = claim.holds.filter(({ until }) => until > now);
  const isRecovering = selected !== undefined && ledgersOf(group).some(({ recovery }) => recovery !== undefined);
  // A paused policy must not copy a hold between a workload and its HPA: `restore` may be halfway through them.
  const allStand = mine.every((hold) => current.some(({ id, until }) => id === hold.id && until === hold.until));
  if (claim.mode === 'maintain' && claim.type === 'policy' && group.scaler && !isRecovering && allStand)
    return { owner };
  if (mine.some(isOverridden)) {
    // Without its mark, a resize that someone has ended would be taken for one that the rollback lost.
    const needsMark = isRecovering && claim.mode === 'maintain';
    return needsMark ? { owner, holds: stillHeld(current, mine, now), override: true } : { owner, holds: [] };
  }
  if ((claim.mode === 'maintain' && !isRecovering) || inDoubt) return { owner, holds: stillHeld(current, mine, now) };
  if (selected === undefined) return { owner, holds: [] };

  const baseline = claim.type === 'resize' ? claim.baseline : undefined;
  if (group.scaler !== undefined && isKedaHpa(group.scaler) && (current.length > 0 || baseline)) {
    throw new KubetideError(
      'Forbidden',
      `${group.scaler.controller} scales it, and the worker cannot read ScaledObjects`,
    );
  }
  if (baseline !== undefined && written === 'yes') return { owner };
  if (claim.type === 'resize' && mine.length === 0) checkExpectation(group, claim, written);
  for (const { id, until } of current) {
    if (!mine.some((hold) => hold.id === id)) checkHoldLength(claimed.limits, id, until - now);
  }
  const holds = claim.type !== 'policy' ? current : windowHolds(group, current, claimed, claim.policy, now);
  const downtimeReplicas = claimed.namespace?.downtimeReplicas;
  return { owner, holds, baseline, adopt: claim.type === 'policy', downtimeReplicas };
}

/** What is left to do where a claim is refused: no limit keeps a hold that has ended from coming off. */
export function releaseOnly(group: Group, { claim, owner }: ClaimOnGroup, now: number): Edit {
  const current = claim.holds.filter(({ until }) => until > now);
  return { owner, holds: stillHeld(current, holdsOf(group, owner), now) };
}

/** The requests that the group carries already, in the order that it carries them with. */
function stillHeld(current: readonly HoldRequest[], mine: readonly Hold[], now: number): HoldRequest[] {
  const wake = mine.find(({ id, until }) => id === WAKE_HOLD_ID && until > now);
  const carried = current.flatMap((request) => {
    const hold = mine.find(({ id }) => id === request.id);
    return hold === undefined ? [] : { ...request, order: hold.order };
  });
  return wake === undefined ? carried : [...carried, wake];
}

function windowHolds(
  group: Group,
  current: readonly HoldRequest[],
  { selected, namespace }: ClaimOnGroup,
  policy: PolicyClaim['policy'],
  now: number,
): HoldRequest[] {
  const onlyForHpas = ({ ask }: HoldRequest): boolean => (ask.atLeast ?? ask.atMost ?? ask.awake) === undefined;
  const order = selected?.order === undefined ? undefined : { rank: selected.order, timeout: policy.orderTimeout };
  const holds = current
    .filter((hold) => group.scaler !== undefined || !onlyForHpas(hold))
    .map((hold) => ({ ...hold, order }));
  if (!holds.some(isCeiling)) return holds;
  const annotations = [namespace, ...membersOf(group)].map((object) => object?.wakeUntil);
  return [...holds, ...wakeHoldOf(annotations, policy, now)];
}

function checkExpectation({ scaler, workload }: Group, { expect, baseline }: ResizeClaim, written: Progress): void {
  if (expect === undefined) return;
  const live: Values =
    expect.replicas === undefined && scaler ? boundsOf(scaler.shape, scaler.values) : { ...workload?.values };
  const isLive = (values: Values): boolean =>
    (['replicas', 'min', 'max'] as const).every((field) => (values[field] ?? live[field]) === live[field]);
  if (isLive(expect) || (written !== 'no' && baseline !== undefined && isLive(baseline))) return;
  const [found, expected] = [live, { ...live, ...expect }].map((values) => describeSizes(toSizes(values)));
  throw new KubetideError('Conflict', `its size is ${found}, not the expected ${expected}`);
}
