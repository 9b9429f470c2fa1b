import type { Failure } from '../errors.ts';
import type { TargetResult } from '../holds/claim.ts';
import { describeWait, mostImportant } from '../holds/results.ts';
import { toIso } from '../instant.ts';
import type { PolicyTarget } from './schema.ts';
import {
  nextEdge,
  policyId,
  windowsInForce,
  type ClusterStatus,
  type Evaluation,
  type PolicyState,
  type PolicyStatus,
} from './state.ts';

export interface LastChange {
  at: string;
  targets: TargetResult[];
  total: number;
}

const ATTENTION_BYTES = 30_000;

export function policyStatus(
  state: PolicyState,
  evaluation: Evaluation,
  progress: ReadonlyArray<ClusterStatus & { targets: TargetResult[] }>,
  now: number,
): PolicyStatus {
  const { policy, home, applied, paused } = state;
  const open = windowsInForce(state, evaluation, now);
  const edge = nextEdge(state, evaluation, now);
  const afterwards =
    paused === undefined
      ? (evaluation.next?.windows ?? [])
      : open.filter(({ until }) => until !== edge).map(({ name }) => name);
  const notable = progress.flatMap(({ targets }) =>
    targets.filter(({ outcome, note }) => note !== undefined || (outcome !== 'changed' && outcome !== 'unchanged')),
  );
  return {
    name: policy.metadata.name,
    state: stateOf(state),
    policy,
    defaultCluster: home,
    applied,
    paused: paused && { at: paused.at, by: paused.by, reason: paused.reason },
    open: open.map(({ name, ask, until }) => ({ name, ask, until: toIso(until) })),
    next: edge === undefined ? null : { at: toIso(edge), windows: afterwards },
    settled: progress.every(({ settled }) => settled),
    clusters: progress.map(({ cluster, settled, held, counts, problems }) => ({
      cluster,
      settled,
      held,
      counts,
      problems: problems.slice(0, 5),
    })),
    attention: mostImportant(notable, ATTENTION_BYTES),
    problems: evaluation.problems,
  };
}

/** A running policy's targets, each with its cluster named. */
export function placedTargets({ policy, defaultCluster }: PolicyStatus): PolicyTarget[] {
  return policy.spec.targets.map((target) =>
    (target.cluster ?? target.clientset ?? target.clusters) === undefined
      ? { ...target, clientset: defaultCluster }
      : target,
  );
}

/** What someone who wonders about a target's size should know of a policy that is paused. */
export function pauseNote({ name, paused }: PolicyStatus): string[] {
  if (paused === undefined) return [];
  const who = `${paused.by ? ` by ${paused.by}` : ''}${paused.reason ? ` (${paused.reason})` : ''}`;
  return [`${policyId(name)} is paused${who}, and opens no window until you run "kubetide resume ${name}"`];
}

/** That a target waits for an earlier order, in the policy's words. */
export function waitNote(
  { attention }: PolicyStatus,
  target: Pick<TargetResult, 'cluster' | 'namespace' | 'kind' | 'name'>,
): string[] {
  const wanted = `${target.kind}/${target.name}`;
  return attention
    .filter(
      ({ outcome, cluster, namespace }) =>
        outcome === 'waiting' && cluster === target.cluster && namespace === target.namespace,
    )
    .filter(({ kind, name, partner }) => [`${kind}/${name}`, partner].includes(wanted))
    .map(({ note }) => describeWait(note));
}

export function problemsOf({ problems, clusters }: PolicyStatus): Failure[] {
  return [...problems, ...clusters.flatMap((cluster) => cluster.problems)];
}

export function countContested({ clusters }: PolicyStatus): number {
  return clusters.reduce((sum, { counts }) => sum + counts.contested, 0);
}

/** Whether some cluster or target is not as the policy wants it. */
export function isTroubled(status: PolicyStatus): boolean {
  const hasFailures = status.clusters.some(({ counts }) => counts.failed + counts.contested > 0);
  return !status.settled || hasFailures || problemsOf(status).length > 0;
}

function stateOf({ paused, removing }: PolicyState): PolicyStatus['state'] {
  if (removing !== undefined) return 'removing';
  return paused === undefined ? 'running' : 'paused';
}
