// A sleep with no planned end. Once its window has closed, it stays on an object for as long as that is asleep.
// So whatever starts the object ends the sleep, and nothing is put to sleep outside the window.
import { parseDuration, SECOND } from '../duration.ts';
import type { Limits } from '../limits.ts';
import type { Claim } from './claim.ts';
import { ledgersOf, valuesOf, type Group } from './group.ts';
import { isWake, type Hold, type HoldRequest } from './hold.ts';
import { isAsleep } from './scalable.ts';

const SHORTEST_LOOK = 2 * SECOND;

/**
 * The claim, with a new time for each such sleep that the group is in. The time is a lease of `--max-hold`, renewed
 * halfway, so that the size still comes back if the policy is lost.
 */
export function withLastingSleeps(
  claim: Claim,
  group: Group,
  mine: readonly Hold[],
  limits: Limits,
  now: number,
): Claim {
  // A woken workload may stay at zero, as one does whose KEDA triggers are idle.
  const isWoken = ledgersOf(group).some(({ holds }) => holds.some((hold) => isWake(hold) && hold.until > now));
  if (isWoken || !isAsleep(valuesOf(group))) return claim;
  const lease = parseDuration(limits.maxHold);
  const isFresh = (until: number = 0): boolean => until - now > lease / 2;
  // A rollback drops the holds but not their end, and hardly any other hold ends that late.
  const lost = ledgersOf(group).find(({ recovery }) => isFresh(recovery?.until))?.recovery;
  const prolong = (request: HoldRequest): HoldRequest => {
    if (!request.ask.untilWoken || request.until > now) return request;
    const held = mine.find(({ id, ask }) => id === request.id && ask.untilWoken) ?? lost;
    if (held === undefined) return request;
    return { ...request, until: isFresh(held.until) ? Math.min(held.until, now + lease) : now + lease };
  };
  return { ...claim, holds: claim.holds.map(prolong) };
}

/** When a hold's owner should look at it again. */
export function nextLookAt({ ask, until }: Hold, now: number): number {
  if (until <= now) return Infinity;
  return ask.untilWoken && until - now > SHORTEST_LOOK ? now + Math.ceil((until - now) / 2) : until;
}
