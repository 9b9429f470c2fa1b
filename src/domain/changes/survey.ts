// What a resize finds out about its targets in one cluster before it changes any of them.
import { KubetideError } from '../errors.ts';
import type { OwnSize } from '../holds/claim.ts';
import { isOwnedBy, type Owner } from '../holds/hold.ts';
import type { Values } from '../holds/scalable.ts';
import type { Inspection, TargetInfo } from '../inspect/inspection.ts';
import { checkReplicas, type Limits } from '../limits.ts';
import type { Change } from './change.ts';
import { absoluteSizes, type AskedSizes } from './relative.ts';

/** In each cluster. Each has its numbers in every pass's input. */
export const MOST_RELATIVE_TARGETS = 200;

/** Each target's numbers, if the sizes are relative. Throws if any target is missing, or any number is refused. */
export function survey(
  { relative, hold }: Change,
  { targets, problems }: Pick<Inspection, 'targets' | 'problems'>,
  owner: Owner,
  limits: Limits,
): OwnSize[] | undefined {
  const [problem] = problems;
  if (problem !== undefined)
    throw new KubetideError(
      problem.type,
      `${problems.map(({ message }) => message).join('; ')}, so nothing was changed`,
    );
  if (relative === undefined) return undefined;
  if (targets.length > MOST_RELATIVE_TARGETS) {
    const message = `a relative size takes at most ${MOST_RELATIVE_TARGETS} targets in a cluster, and these are ${targets.length}`;
    throw new KubetideError('LimitExceeded', message);
  }
  return targets.map((target) => {
    const { namespace, kind, name, skipped } = target;
    try {
      // One that is skipped is listed all the same, so that the result says why.
      if (skipped !== undefined) return { namespace, kind, name, size: {} };
      const size =
        heldAlready(relative, target, owner) ?? absoluteSizes(relative, hold ? target.size : target.baseline);
      for (const [field, replicas] of Object.entries(size)) checkReplicas(limits, field, replicas);
      return { namespace, kind, name, size };
    } catch (error) {
      if (!(error instanceof KubetideError)) throw error;
      throw new KubetideError(error.type, `${kind}/${name} in ${namespace}: ${error.message}`);
    }
  });
}

/** Another context may lead to the same cluster, and have resized the target a moment ago. */
function heldAlready({ replicas }: AskedSizes, { ledgerHolds }: TargetInfo, owner: Owner): Values | undefined {
  const resize = ledgerHolds.find((hold) => isOwnedBy(hold, owner))?.ask.resize;
  return resize && (replicas === undefined ? resize : { replicas: resize.min });
}
