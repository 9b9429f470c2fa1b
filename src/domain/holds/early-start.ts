// A policy's claim may have some namespaces reach an edge before the others.
import type { Claim, EarlyStart } from './claim.ts';
import type { HoldRequest } from './hold.ts';

/** The claim as it stands now in each namespace that has started early. */
export function earlyClaims(claim: Claim, now: number): Map<string, Claim> {
  const claims = new Map<string, Claim>();
  for (const start of startsOf(claim).filter(({ from }) => from <= now)) {
    for (const namespace of start.namespaces)
      claims.set(namespace, { ...claim, holds: withEarlyStart((claims.get(namespace) ?? claim).holds, start) });
  }
  return claims;
}

export function nextEarlyStart(claim: Claim, now: number): number {
  return Math.min(...startsOf(claim).map(({ from }) => (from > now ? from : Infinity)));
}

function withEarlyStart(holds: readonly HoldRequest[], { id, hold }: EarlyStart): HoldRequest[] {
  return [...holds.filter((one) => one.id !== id), ...(hold === undefined ? [] : [hold])];
}

function startsOf(claim: Claim): readonly EarlyStart[] {
  return (claim.type === 'policy' && claim.early) || [];
}
