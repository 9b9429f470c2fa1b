import { cautions, UNDESCRIBED_NOTE } from '../../domain/holds/advice.ts';
import type { Claim, TargetRule } from '../../domain/holds/claim.ts';
import { groupKey, groupsOf, type Group } from '../../domain/holds/group.ts';
import { isAllowed } from '../../domain/holds/hazards.ts';
import type { Owner } from '../../domain/holds/hold.ts';
import { inspectGroup, summarise, type Inspection, type TargetInfo } from '../../domain/inspect/inspection.ts';
import { planPass } from '../../domain/holds/pass.ts';
import { fitting } from '../../domain/payload.ts';
import type { Scalable } from '../../domain/holds/scalable.ts';
import { select, type Snapshot, type Selected } from '../../domain/holds/select.ts';
import { limitsOf, type Limits } from '../../domain/limits.ts';
import type { Cluster } from '../client/cluster.ts';
import { gather } from '../holds/gather.ts';
import { cachedSource, liveSource, type Source } from '../holds/source.ts';
import { now } from '../clock.ts';
import { matchesSelector, parseSelector } from '../../domain/selector.ts';
import { agentsIn } from '../agents/checks.ts';
import { diagnoseAll } from '../readiness/causes.ts';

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
  /** Reads the shared caches even for a few named objects, as when many such requests follow one another. */
  cached?: boolean;
  /** The installation whose policies are asked about. */
  install?: string;
}

const MOST_DIAGNOSED = 20;

/** What the rules select, as it is now. Nothing is written. */
export function inspect(
  cluster: Cluster,
  request: InspectRequest,
  limits: Limits,
  signal: AbortSignal,
): Promise<Inspection> {
  const isFew = request.targets.length <= 10 && request.targets.every(({ name, namespace }) => name && namespace);
  if (isFew && !request.cached)
    return inspectIn(cluster, liveSource(cluster, { signal, priority: 'urgent' }), request, limits, signal);
  return cluster.observe(signal, (observer) =>
    inspectIn(cluster, cachedSource(cluster, observer), request, limits, signal),
  );
}

async function inspectIn(
  cluster: Cluster,
  source: Source,
  request: InspectRequest,
  limits: Limits,
  signal: AbortSignal,
): Promise<Inspection> {
  const { targets, holds = [], policies, holder, bytes } = request;
  const at = now();
  const snapshot = await gather(cluster, source, {
    targets,
    scopes: [],
    matters: () => false,
    namespaceAnnotations: policies !== undefined,
  });
  const claim: Claim = {
    type: 'policy',
    owner: '',
    mode: 'place',
    targets,
    holds: [],
    policy: { orderTimeout: 0, maxWake: 0, timeZone: 'UTC' },
  };
  const { tasks, problems } = planPass(snapshot, claim, { install: '', limits, now: at, waits: {} });
  const rows = tasks
    .filter(({ selected, skipped }) => selected || skipped !== undefined)
    .map(({ group, subject, selected, skipped }) => {
      const info = { ...inspectGroup(cluster.context, group, subject, at), skipped };
      info.sizing.maxReplicas = limits.maxReplicas;
      if (selected?.duringRollout) info.sizing.hasOldPods = undefined;
      info.sizing.hazards &&= info.sizing.hazards.filter((hazard) => !isAllowed(hazard, selected?.allow));
      if (skipped === undefined) info.notes.push(...cautions(group, { ...claim, holds }));
      if (holds.length > 0 && group.workload?.isUndescribed) info.notes.push(UNDESCRIBED_NOTE);
      return { info, group, subject, key: groupKey(group), requests: group.workload?.requests };
    });

  const [first] = rows;
  if (first !== undefined && targets.length === 1 && rows.length === 1) {
    const selections = await Promise.all(
      (policies ?? []).map((policy) => selectionBy(cluster, source, policy.targets, first, limits)),
    );
    const namesWhere = (test: (selected: Selected) => unknown): string[] | undefined =>
      policies?.filter((_, index) => selections[index] && test(selections[index])).map(({ name }) => name);
    first.info.policies = namesWhere(() => true);
    first.info.live = {
      group: withoutLayout(first.group),
      namespace: snapshot.namespaces.get(first.subject.namespace),
      install: request.install ?? '',
      limits: limitsOf(limits),
      duringRollout: namesWhere(({ duringRollout }) => duringRollout) ?? [],
      allowed: Object.fromEntries((policies ?? []).map(({ name }, index) => [name, selections[index]?.allow])),
    };
  }
  const shown = fitting(rows.map(({ info }) => info).toSorted(troubledFirst), bytes);
  const lacking = new Set(shown.filter(({ pods }) => pods && pods.ready < pods.wanted).slice(0, MOST_DIAGNOSED));
  const short = rows.flatMap(({ info, group }) =>
    lacking.has(info) && group.workload ? { info, group, workload: group.workload } : [],
  );
  const causes = await diagnoseAll(cluster, short, { signal });
  for (const { info, workload } of short) info.notReady = causes.get(workload.uid);
  return {
    ...summarise(rows, holder),
    targets: shown,
    truncated: shown.length < rows.length,
    agents: bytes === 0 ? [] : await agentsIn(cluster, wholeNamespaces(targets, snapshot), signal),
    problems: problems.slice(0, 20),
  };
}

async function selectionBy(
  cluster: Cluster,
  source: Source,
  rules: readonly TargetRule[],
  target: { subject: Scalable; key: string },
  limits: Limits,
): Promise<Selected | undefined> {
  const { namespace } = target.subject;
  const near = rules
    .filter((rule) => (rule.namespace ?? namespace) === namespace)
    .map((rule) => ({ ...rule, namespace }));
  if (near.length === 0) return undefined;
  const snapshot = await gather(cluster, source, { targets: near, scopes: [], matters: () => false });
  return [...select(snapshot, groupsOf(snapshot.objects), limits)].find(
    ([group, { skipped }]) => groupKey(group) === target.key && skipped === undefined,
  )?.[1];
}

/** A layout leads to its kind and the caches, and cannot be sent. */
function withoutLayout({ scaler, workload }: Group): Group {
  const plain = (object?: Scalable): Scalable | undefined =>
    object && Object.assign({ ...object }, { layout: undefined });
  return { scaler: plain(scaler), workload: plain(workload) };
}

/** Those in which a rule selects by no name and no label. */
function wholeNamespaces(rules: readonly TargetRule[], { namespaces }: Snapshot): string[] {
  const named = rules.flatMap(({ name, selector, namespace, namespaceSelector }) => {
    if (name !== undefined || selector !== undefined) return [];
    if (namespaceSelector === undefined) return namespace ?? [];
    const wanted = parseSelector(namespaceSelector);
    return [...namespaces].filter(([, { labels }]) => matchesSelector(wanted, labels)).map(([one]) => one);
  });
  return [...new Set(named)];
}

function troubledFirst(a: TargetInfo, b: TargetInfo): number {
  const trouble = ({ contested, pods }: TargetInfo): number =>
    contested ? 2 : Number(pods !== undefined && pods.ready < pods.wanted);
  const key = ({ namespace, kind, name }: TargetInfo): string => `${namespace} ${kind} ${name}`;
  return trouble(b) - trouble(a) || (key(a) < key(b) ? -1 : 1);
}
