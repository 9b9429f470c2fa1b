// A resize or a wake may want something else of one object than of the rest. This gives the claim as that object sees it.
import type { Claim, ObjectName, ResizeClaim } from './claim.ts';
import { holdsOf, isHeldBy, isInvolved } from './decide.ts';
import { membersOf, type Group } from './group.ts';
import type { Ask, Owner } from './hold.ts';
import type { Scalable, Values } from './scalable.ts';

/** Undefined if the pass must leave the group alone. */
export function claimOn(claim: Claim, group: Group, subject: Scalable, owner: Owner): Claim | undefined {
  if (claim.type === 'policy') return claim;
  const isThis = (one: ObjectName): boolean =>
    [subject, ...membersOf(group)].some((member) => isSameObject(one, member));
  if (claim.only !== undefined) return isThis(claim.only) && isHeldBy(group, owner) ? claim : undefined;
  if (claim.except?.some(isThis)) {
    // Another pass takes its hold off, in the name of whoever asked. This one tidies up after that, or at the hold's end.
    const isDue = isInvolved(group, owner) && (claim.mode === 'release' || holdsOf(group, owner).length === 0);
    return isDue ? { ...claim, mode: 'release', holds: [] } : undefined;
  }
  if (claim.type === 'wake' || claim.sizes === undefined) return claim;
  return withOwnSize(claim, claim.sizes.find(isThis)?.size, holdsOf(group, owner)[0]?.ask);
}

function isSameObject(a: ObjectName, b: ObjectName): boolean {
  return a.name === b.name && a.kind === b.kind && a.namespace === b.namespace;
}

/** `held` is what the group carries already. It is all that is known of a workload whose HPA has been replaced. */
function withOwnSize(claim: ResizeClaim, size: Values | undefined, held: Ask | undefined): Claim | undefined {
  const ask =
    size === undefined ? held : { resize: { min: size.replicas ?? size.min, max: size.replicas ?? size.max } };
  if (ask === undefined) return undefined;
  return { ...claim, holds: claim.holds.map((hold) => ({ ...hold, ask })), baseline: claim.baseline && size };
}
