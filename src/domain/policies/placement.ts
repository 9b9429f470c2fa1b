import { scheduleOf } from '../calendar/spans.ts';
import { parseInstant } from '../calendar/zone.ts';
import { parseDuration } from '../duration.ts';
import { KubetideError, toFailure, type Failure } from '../errors.ts';
import { isGlob } from '../glob.ts';
import type { TargetRule } from '../holds/claim.ts';
import { checkHoldLength, checkReplicas, namespaceRefusal, type Limits } from '../limits.ts';
import { resolveWhere, type ClusterRef, type Directory } from '../where.ts';
import type { Policy, PolicyTarget } from './schema.ts';

export interface Placement {
  cluster: ClusterRef;
  targets: TargetRule[];
}

/** Every target of every cluster is in the workflow's history, which limits the size of a payload. */
const MOST_PLACED = 2500;

const DEFAULT_KINDS = ['Deployment', 'StatefulSet'];

/** Each cluster with the targets that are in it. A target whose cluster is unknown is a problem, and stops no other. */
export function placeTargets(
  targets: readonly PolicyTarget[],
  directory: Directory,
): { placements: Placement[]; problems: Failure[] } {
  const placements = new Map<string, Placement>();
  const problems: Failure[] = [];
  for (const [index, target] of targets.entries()) {
    // Each glob on its own, so that one that has stopped matching does not take the others with it.
    for (const where of target.clusters?.map((glob) => ({ clusters: [glob] })) ?? [target]) {
      try {
        for (const cluster of resolveWhere(directory, where)) {
          const placement = placements.get(cluster.context) ?? { cluster, targets: [] };
          placements.set(cluster.context, placement);
          placement.targets.push(ruleOf(target));
        }
      } catch (error) {
        const { type, message } = toFailure(error);
        problems.push({ type, message: `spec.targets[${index}]: ${message}` });
      }
    }
  }
  return { placements: [...placements.values()], problems: problems.slice(0, 20) };
}

/** The clusters as an edit of a policy sees them: its home stays the current context, for as long as that exists. */
export function fromHome(directory: Directory, home: string | undefined): Directory {
  return directory.clusters.some(({ context }) => context === home) ? { ...directory, current: home } : directory;
}

/** Whether a context that comes or goes can change where the policy applies. */
export function usesGlobs(targets: readonly PolicyTarget[]): boolean {
  return targets.some(({ clusters }) => clusters?.some(isGlob));
}

function ruleOf(target: PolicyTarget): TargetRule {
  const { namespace, namespaceSelector, kind, kinds, apiVersion, name, selector, order, allow } = target;
  const isOne = namespace !== undefined && !isGlob(namespace);
  const scope = {
    namespace: isOne ? namespace : undefined,
    kinds: kinds ?? (kind === undefined ? DEFAULT_KINDS : [kind]),
  };
  const exclude = target.exclude?.flatMap((entry) => {
    if (entry.includes('/')) return entry;
    return isOne ? `*/${entry}` : [`*/${entry}`, `${entry}/*`];
  });
  const namespaceGlob = isOne || namespace === '*' ? undefined : namespace;
  return { ...scope, namespaceGlob, namespaceSelector, apiVersion, name, selector, exclude, order, allow };
}

/** Refuses a policy that asks for more than the worker allows, or names a cluster that it does not know. */
export function admitPolicy({ spec }: Policy, limits: Limits, directory: Directory, now: number): void {
  for (const [index, window] of spec.windows.entries()) {
    const path = `spec.windows[${index}]`;
    for (const field of ['atLeast', 'min', 'max', 'raiseMax'] as const) {
      const size = window[field];
      if (typeof size === 'number') checkReplicas(limits, `${path}.${field}`, size);
    }
    if (window.for !== undefined) checkHoldLength(limits, `${path}.for`, parseDuration(window.for));
    if (window.untilCron !== undefined) {
      const [next] = scheduleOf(window, spec.timeZone, {}, 0)(now);
      if (next) checkHoldLength(limits, `${path}.untilCron`, next.end - Math.max(now, next.start));
    }
    if (window.from === undefined || window.until === undefined) continue;
    const from = Math.max(now, parseInstant(window.from, spec.timeZone));
    checkHoldLength(limits, `${path}.until`, parseInstant(window.until, spec.timeZone) - from);
  }
  for (const [index, { namespace = '*' }] of spec.targets.entries()) {
    const refusal = isGlob(namespace) ? undefined : namespaceRefusal(limits, namespace);
    if (refusal !== undefined) throw new KubetideError('Forbidden', `spec.targets[${index}].namespace: ${refusal}`);
  }
  const {
    placements,
    problems: [problem],
  } = placeTargets(spec.targets, directory);
  const placed = placements.reduce((sum, { targets }) => sum + targets.length, 0);
  if (placed > MOST_PLACED) {
    throw new KubetideError(
      'LimitExceeded',
      `spec.targets: counted once for each cluster, they are ${placed}; the most is ${MOST_PLACED}`,
    );
  }
  if (problem !== undefined) throw new KubetideError(problem.type, problem.message);
}
