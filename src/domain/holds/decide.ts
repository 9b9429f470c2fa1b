// What a claim means for one group: which of its holds belong there now.
import { KubetideError } from '../errors.ts';
import { hasBounds } from '../kinds/shape.ts';
import { checkHoldLength, type Limits } from '../limits.ts';
import type { Claim, Mandate, PassMemory, PolicyClaim, ResizeClaim } from './claim.ts';
import { joinContexts, leaveContexts } from './contexts.ts';
import type { Edit } from './edit.ts';
import { isKedaHpa, ledgersOf, membersOf, type Group } from './group.ts';
import {
  asksForZero,
  covers,
  isCeiling,
  isOverridden,
  isOwnedBy,
  type Hold,
  type HoldRequest,
  type Owner,
} from './hold.ts';
import { checkMandate } from './mandate.ts';
import { isRecovering } from './recovery.ts';
import { describeSizes, toSizes } from './results.ts';
import { boundsOf, type Values } from './scalable.ts';
import type { NamespaceInfo, Selected } from './select.ts';
import { withLastingSleeps } from './until-woken.ts';
import { WAKE_HOLD_ID, wakeHoldOf, type Annotated } from './wake-until.ts';

export interface ClaimOnGroup {
  claim: Claim;
  owner: Owner;
  limits: Limits;
  mandate?: Mandate;
  /** The kubeconfig context through which the group was read. */
  context: string;
  /** Set if the claim's targets select the group, and do not skip it. */
  selected?: Omit<Selected, 'subject'>;
  namespace?: NamespaceInfo;
  /** A target that could not be read might select it, or the selection is too large to act on. */
  inDoubt: boolean;
  waits: PassMemory['waits'];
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

/** It carries the owner's holds, or a ledger that the owner has yet to tidy away. */
export function isInvolved(group: Group, owner: Owner): boolean {
  if (membersOf(group).every(({ ledgerText }) => ledgerText === undefined)) return false;
  return holdsOf(group, owner).length > 0 || ledgersOf(group).some(({ writer }) => isOwnedBy({ owner: writer }, owner));
}

/** The objects whose `wake-until` annotations count for the group. */
export function annotatedOf(group: Group, { namespace }: Pick<ClaimOnGroup, 'namespace'>): Annotated[] {
  return namespace === undefined ? membersOf(group) : [namespace, ...membersOf(group)];
}

/** The edit that makes the group, as it is now, agree with the claim. Throws if the claim is refused there. */
export function decide(group: Group, asked: ClaimOnGroup, now: number, written: Progress): Edit {
  const claimed = prolonged(group, asked, now);
  const { claim, owner, context, selected, mandate = {} } = claimed;
  const edit = editOf(group, claimed, now, written);
  if (mandate.refusal ?? mandate.unapprovedIn) checkMandate(mandate, group, edit, holdsOf(group, owner));
  if (claim.type !== 'policy') return edit;
  return (selected ? joinContexts : leaveContexts)(edit, holdsOf(group, owner), { context, ...claim.policy }, now);
}

/** What is left to do where a claim is refused, or cannot be sure: holds that have ended come off, and the rest stay. */
export function releaseOnly(group: Group, claimed: ClaimOnGroup, now: number): Edit {
  const { claim, owner, mandate } = prolonged(group, claimed, now);
  const mine = holdsOf(group, owner);
  // An owner that may not widen a hold keeps it as it is, and only until its own time.
  const unwidened = (request: HoldRequest): HoldRequest[] =>
    mine.some((hold) => covers(hold, request))
      ? [request]
      : mine.filter(({ id, until }) => id === request.id && until > now).slice(0, 1);
  const held = stillHeld(claim, mine, now);
  const wake = mine.filter(({ id, until }) => id === WAKE_HOLD_ID && until > now).slice(0, 1);
  return {
    owner,
    holds: [...((mandate?.refusal ?? mandate?.unapprovedIn) ? held.flatMap(unwidened) : held), ...wake],
    maintains: true,
  };
}

function prolonged(group: Group, claimed: ClaimOnGroup, now: number): ClaimOnGroup {
  const { claim, owner, limits } = claimed;
  if (!claim.holds.some(({ ask }) => ask.untilWoken)) return claimed;
  return { ...claimed, claim: withLastingSleeps(claim, group, holdsOf(group, owner), limits, now) };
}

function editOf(group: Group, claimed: ClaimOnGroup, now: number, written: Progress): Edit {
  const { claim, owner, selected, inDoubt } = claimed;
  if (claim.mode === 'release' || claim.mode === 'keep') {
    // The owner cannot see whether a lost annotation had its holds, so it gives the other owners their moment.
    return { owner, holds: [], keep: claim.mode === 'keep', recover: selected && 'soon' };
  }

  const mine = holdsOf(group, owner);
  const placesAgain = selected !== undefined && ledgersOf(group).some(isRecovering);
  if (mine.some(isOverridden)) {
    // A copy without the mark would bring the resize back, and so would a recovery that took it for a lost one.
    const needsMark = !mine.every(isOverridden) || (placesAgain && claim.mode === 'maintain');
    return needsMark ? { owner, holds: stillHeld(claim, mine, now), override: true } : { owner, holds: [] };
  }
  if (inDoubt) return releaseOnly(group, claimed, now);
  if (claim.mode === 'maintain' && !placesAgain)
    return { owner, holds: withAnnotatedWake(stillHeld(claim, mine, now), group, claimed, now), maintains: true };
  return selected === undefined ? { owner, holds: [] } : place(group, claimed, selected, now, written);
}

function place(
  group: Group,
  claimed: ClaimOnGroup,
  selected: Omit<Selected, 'subject'>,
  now: number,
  written: Progress,
): Edit {
  const { claim, owner, limits } = claimed;
  const mine = holdsOf(group, owner);
  // Whoever names one object and asks for zero now, as in an incident, means it.
  const isUrgent = claim.type === 'resize' && claim.targets.every(({ name }) => name !== undefined);
  const duringRollout = selected.duringRollout || isUrgent || undefined;
  const requests = claim.holds
    .filter(({ until }) => until > now)
    .map((request) => ({
      ...request,
      ...(asksForZero(request) && { duringRollout }),
      allow: group.workload?.hazards && !request.ask.awake ? selected.allow : undefined,
    }));
  const baseline = claim.type === 'resize' ? claim.baseline : undefined;
  if (group.scaler !== undefined && isKedaHpa(group.scaler) && (requests.length > 0 || baseline))
    throw new KubetideError(
      'Forbidden',
      `${group.scaler.controller} scales it, and the worker cannot read ScaledObjects`,
    );
  if (baseline !== undefined && written === 'yes') return { owner };
  if (claim.type === 'resize' && mine.length === 0) checkExpectation(group, claim, written);
  for (const { id, until } of requests)
    if (!mine.some((hold) => hold.id === id)) checkHoldLength(limits, id, until - now);
  if (claim.type !== 'policy') return { owner, holds: requests, baseline };

  return {
    owner,
    holds: withAnnotatedWake(windowHolds(group, requests, selected, claim), group, claimed, now),
    adopt: claimed.mandate?.refusal === undefined,
    downtimeReplicas: claimed.namespace?.downtimeReplicas,
    appliedAt: claim.policy.appliedAt,
  };
}

/** The claim's requests that the group carries already, with what their targets gave them then. */
function stillHeld({ holds }: Claim, mine: readonly Hold[], now: number): HoldRequest[] {
  return holds.flatMap((request) => {
    const hold = request.until > now ? mine.find(({ id }) => id === request.id) : undefined;
    if (hold === undefined) return [];
    return { ...request, order: hold.order, duringRollout: hold.duringRollout, allow: hold.allow };
  });
}

function windowHolds(
  group: Group,
  requests: readonly HoldRequest[],
  { order: rank }: Pick<Selected, 'order'>,
  { policy }: PolicyClaim,
): HoldRequest[] {
  const onlyForScalers = ({ ask }: HoldRequest): boolean => (ask.atLeast ?? ask.atMost ?? ask.awake) === undefined;
  const order = rank === undefined ? undefined : { rank, timeout: policy.orderTimeout };
  return requests
    .filter((hold) => membersOf(group).some(({ shape }) => hasBounds(shape)) || !onlyForScalers(hold))
    .map((hold) => ({ ...hold, order }));
}

/** A policy honours `wake-until` for as long as it holds a ceiling, even while it is paused. */
function withAnnotatedWake(holds: HoldRequest[], group: Group, claimed: ClaimOnGroup, now: number): HoldRequest[] {
  const { claim, waits } = claimed;
  if (claim.type !== 'policy' || !holds.some(isCeiling)) return holds;
  return [...holds, ...wakeHoldOf(annotatedOf(group, claimed), claim.policy, waits, now)];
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
