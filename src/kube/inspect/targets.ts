import { cautions } from '../../domain/holds/advice.ts';
import type { Claim, TargetRule } from '../../domain/holds/claim.ts';
import { groupKey, groupsOf } from '../../domain/holds/group.ts';
import type { Owner } from '../../domain/holds/hold.ts';
import { inspectGroup, summarise, type Inspection, type TargetInfo } from '../../domain/inspect/inspection.ts';
import { planPass } from '../../domain/holds/pass.ts';
import { fitting } from '../../domain/payload.ts';
import type { Scalable } from '../../domain/holds/scalable.ts';
import { select } from '../../domain/holds/select.ts';
import type { Limits } from '../../domain/limits.ts';
import type { Cluster } from '../client/cluster.ts';
import { gather } from '../holds/gather.ts';
import { cachedSource, liveSource, type Source } from '../holds/source.ts';

export interface InspectRequest {
  targets: TargetRule[];
  /** Holds that might be placed, for what to warn about. */
  holds?: Claim['holds'];
  /** To learn which of these select the first target. */
  policies?: Array<{ name: string; targets: TargetRule[] }>;
  /** Whose holds the totals count. By default, everyone's. */
  holder?: Owner;
  /** How large the list of targets may be. */
  bytes: number;
}

/** What the rules select, as it is now. Nothing is written. */
export function inspect(
  cluster: Cluster,
  request: InspectRequest,
  limits: Limits,
  signal: AbortSignal,
): Promise<Inspection> {
  const isFew = request.targets.length <= 10 && request.targets.every(({ name, namespace }) => name && namespace);
  if (isFew) return inspectIn(cluster, liveSource(cluster, { signal, priority: 'urgent' }), request, limits);
  return cluster.observe(signal, (observer) => inspectIn(cluster, cachedSource(cluster, observer), request, limits));
}

async function inspectIn(
  cluster: Cluster,
  source: Source,
  request: InspectRequest,
  limits: Limits,
): Promise<Inspection> {
  const { targets, holds = [], policies, holder, bytes } = request;
  const now = Date.now();
  const snapshot = await gather(cluster, source, { targets, scopes: [], matters: () => false });
  const claim: Claim = {
    type: 'policy',
    owner: '',
    mode: 'place',
    targets,
    holds: [],
    policy: { orderTimeout: 0, maxWake: 0, timeZone: 'UTC' },
  };
  const { tasks, problems } = planPass(snapshot, claim, { install: '', limits, now, waits: {} });
  const rows = tasks
    .filter(({ selected, skipped }) => selected || skipped !== undefined)
    .map(({ group, subject, skipped }) => {
      const info = { ...inspectGroup(cluster.context, group, subject, now), skipped };
      if (skipped === undefined) info.notes.push(...cautions(group, { ...claim, holds }));
      return { info, subject, key: groupKey(group), requests: group.workload?.requests };
    });

  const [first] = rows;
  if (first !== undefined && policies !== undefined) {
    const selecting = await Promise.all(
      policies.map((policy) => selects(cluster, source, policy.targets, first, limits)),
    );
    first.info.policies = policies.filter((_, index) => selecting[index]).map(({ name }) => name);
  }
  const shown = fitting(rows.map(({ info }) => info).toSorted(troubledFirst), bytes);
  return {
    ...summarise(rows, holder),
    targets: shown,
    truncated: shown.length < rows.length,
    problems: problems.slice(0, 20),
  };
}

async function selects(
  cluster: Cluster,
  source: Source,
  rules: readonly TargetRule[],
  target: { subject: Scalable; key: string },
  limits: Limits,
): Promise<boolean> {
  const { namespace } = target.subject;
  const near = rules
    .filter((rule) => (rule.namespace ?? namespace) === namespace)
    .map((rule) => ({ ...rule, namespace }));
  if (near.length === 0) return false;
  const snapshot = await gather(cluster, source, { targets: near, scopes: [], matters: () => false });
  return [...select(snapshot, groupsOf(snapshot.objects), limits)].some(
    ([group, { skipped }]) => groupKey(group) === target.key && skipped === undefined,
  );
}

function troubledFirst(a: TargetInfo, b: TargetInfo): number {
  const trouble = ({ contested, pods }: TargetInfo): number =>
    contested ? 2 : Number(pods !== undefined && pods.ready < pods.wanted);
  const key = ({ namespace, kind, name }: TargetInfo): string => `${namespace} ${kind} ${name}`;
  return trouble(b) - trouble(a) || (key(a) < key(b) ? -1 : 1);
}
