// Which objects would change size at once if a policy were applied or deleted.
import type { Failure } from '../errors.ts';
import { scopesOf, type Claim, type PolicyClaim, type Scope, type TargetResult } from '../holds/claim.ts';
import { fitting } from '../payload.ts';
import type { Placement } from './placement.ts';

export interface SizeChange extends Pick<TargetResult, 'cluster' | 'namespace' | 'kind' | 'name' | 'before' | 'after'> {
  /** It would lose pods that run now. */
  lowers: boolean;
}

export interface Preview {
  /** Those that would lose pods come first. The list may be cut, and the counts are whole. */
  targets: SizeChange[];
  total: number;
  lowered: number;
  /** What could not be read, and so may change too. */
  problems: Failure[];
}

export const NOTHING_CHANGES: Preview = { targets: [], total: 0, lowered: 0, problems: [] };

export interface PreviewWork {
  /** The policy's claim now, without its targets. */
  claim: Claim;
  /** For each context: where the running version may have holds, which come off what is no longer selected. */
  former: Array<{ context: string; scopes: Scope[] }>;
}

const PREVIEW_BYTES = 100_000;

/** What a policy that is deleted wants. */
export function releaseClaim(owner: string): PolicyClaim {
  const policy = { orderTimeout: 0, maxWake: 0, timeZone: 'UTC' };
  return { type: 'policy', owner, mode: 'release', targets: [], holds: [], policy };
}

/** The work, and the placements with the clusters that the policy would leave. */
export function previewOf(
  claim: Claim,
  placements: readonly Placement[],
  former: readonly Placement[],
): { work: PreviewWork; placements: Placement[] } {
  const left = former.filter(({ cluster }) => !placements.some((one) => one.cluster.context === cluster.context));
  const hasOtherContexts = placements.length > 1;
  return {
    work: {
      claim: claim.type === 'policy' ? { ...claim, policy: { ...claim.policy, hasOtherContexts } } : claim,
      former: former.map(({ cluster, targets }) => ({
        context: cluster.context,
        scopes: scopesOf({ ...claim, targets }),
      })),
    },
    placements: [...placements, ...left.map(({ cluster }) => ({ cluster, targets: [] }))],
  };
}

export function joinPreviews(previews: readonly Preview[]): Preview {
  const targets = previews.flatMap((one) => one.targets).toSorted((a, b) => Number(b.lowers) - Number(a.lowers));
  return {
    targets: fitting(targets, PREVIEW_BYTES),
    total: previews.reduce((sum, { total }) => sum + total, 0),
    lowered: previews.reduce((sum, { lowered }) => sum + lowered, 0),
    // A target that does not exist has no size to change.
    problems: previews
      .flatMap(({ problems }) => problems)
      .filter(({ type }) => type !== 'NotFound')
      .slice(0, 20),
  };
}
