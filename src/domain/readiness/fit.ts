// Will it fit? Compares the pods that a rise or a resize adds with a namespace's quotas and limit ranges.
import type { Load } from '../inspect/load.ts';
import {
  formatAmount,
  isAbove,
  resourcesOf,
  withDefaults,
  type Amounts,
  type LimitRule,
  type PodSpec,
  type Resources,
} from './pod-cost.ts';

export interface Quota {
  name: string;
  uid: string;
  hard: Amounts;
  used: Amounts;
  scopes: Array<{ scopeName: string; operator: string; values: string[] }>;
}

export interface NamespaceLimits {
  quotas: readonly Quota[];
  rules: readonly LimitRule[];
}

/** One workload at the peak. */
export interface Demand {
  /** As `Kind/name`. */
  target: string;
  /** None for a kind that has no pod template, whose pods are only counted. */
  pod?: PodSpec;
  /** The pods that it has now, which the quotas already count. */
  existing: number;
  before: number;
  after: number;
}

/** One thing that keeps pods from being created. */
export interface Shortfall {
  namespace: string;
  kind: 'ResourceQuota' | 'LimitRange';
  name: string;
  uid: string;
  /** As the quota or the limit range names it, such as `requests.cpu`. */
  resource: string;
  /** The workload, as `Kind/name`, if it is each of its pods that is refused. */
  target?: string;
  /** In cores, bytes or pieces. Neither is set if a pod is refused for leaving the resource out. */
  needed?: number;
  allowed?: number;
  message: string;
}

/** What one window or resize adds in one cluster, and what is in its way. */
export interface Fit {
  cluster: string;
  /** Neither is set for a resize. */
  window?: string;
  at?: string;
  /** The pods come when the window closes, as after a sleep. */
  closes?: true;
  adds: Load;
  /** What the nodes that take pods have not promised to any. None if that could not be read. */
  free?: { nodes: number; cpu: number; memory: number };
  shortfalls: Shortfall[];
  /** Why a check was not made. */
  skipped: { quotas?: string; nodes?: string };
}

type Finding = Omit<Shortfall, 'namespace'>;

export function shortfallsIn(namespace: string, demands: readonly Demand[], limits: NamespaceLimits): Shortfall[] {
  const admitted = demands.map((demand) => ({ ...demand, pod: demand.pod && withDefaults(demand.pod, limits.rules) }));
  const growing = admitted.filter(({ before, after }) => after > before);
  const findings = [
    ...limits.quotas.flatMap((quota) => [
      ...excesses(quota, admitted),
      ...growing.flatMap((one) => omissions(quota, one)),
    ]),
    ...limits.rules.flatMap((rule) => growing.flatMap((one) => breaches(rule, one))),
  ];
  return findings.map((finding) => ({ namespace, ...finding }));
}

function excesses(quota: Quota, demands: readonly Demand[]): Finding[] {
  const counted = demands
    .filter(({ pod }) => isInScope(quota, pod))
    .map((one) => ({ ...one, usage: usageOf(one.pod) }));
  return Object.entries(quota.hard).flatMap(([resource, allowed = 0]): Finding[] => {
    if (!counted.some(({ before, after, usage }) => after > before && (usage[resource] ?? 0) > 0)) return [];
    const needed = counted.reduce(
      (total, { existing, after, usage }) => total + (after - existing) * (usage[resource] ?? 0),
      quota.used[resource] ?? 0,
    );
    if (!isAbove(needed, allowed)) return [];
    const [peak, most, excess] = [needed, allowed, needed - allowed].map((amount) => formatAmount(resource, amount));
    const message = `${resource} would reach ${peak}, which is ${excess} more than the ${most} that it allows`;
    return [{ kind: 'ResourceQuota', name: quota.name, uid: quota.uid, resource, needed, allowed, message }];
  });
}

/** What one pod adds to each resource that a quota can name. */
function usageOf(pod: PodSpec | undefined): Amounts {
  const usage: Amounts = { pods: 1, 'count/pods': 1 };
  const { requests, limits } = resourcesOf(pod ?? { containers: [] });
  for (const [resource, amount] of Object.entries(requests)) usage[resource] = usage[`requests.${resource}`] = amount;
  for (const [resource, amount] of Object.entries(limits)) usage[`limits.${resource}`] = amount;
  return usage;
}

/** A quota of CPU or memory refuses a pod that does not say how much it needs. */
function omissions(quota: Quota, { target, pod }: Demand): Finding[] {
  if (pod === undefined || pod.resources !== undefined || !isInScope(quota, pod)) return [];
  return Object.keys(quota.hard).flatMap((resource): Finding[] => {
    const [, side, name] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(resource) ?? [];
    if (name === undefined) return [];
    const silent = pod.containers.find((one) => one[side === 'limits' ? 'limits' : 'requests'][name] === undefined);
    if (silent === undefined) return [];
    const message = `it refuses the pods of ${target}, whose container ${silent.name} sets no ${side ?? 'requests'}.${name}`;
    return [{ kind: 'ResourceQuota', name: quota.name, uid: quota.uid, resource, target, message }];
  });
}

function isInScope({ scopes }: Quota, pod: PodSpec | undefined): boolean {
  if (pod === undefined) return scopes.length === 0;
  const { requests, limits } = resourcesOf(pod);
  const isBestEffort = !['cpu', 'memory'].some((name) => requests[name] || limits[name]);
  const { priorityClassName: priority, activeDeadlineSeconds } = pod;
  return scopes.every(({ scopeName, operator, values }) => {
    if (scopeName.endsWith('BestEffort')) return isBestEffort === (scopeName === 'BestEffort');
    if (scopeName.endsWith('Terminating'))
      return (activeDeadlineSeconds !== undefined) === (scopeName === 'Terminating');
    if (scopeName !== 'PriorityClass') return false;
    if (operator === 'In' || operator === 'NotIn') return values.includes(priority ?? '') === (operator === 'In');
    return (priority !== undefined) === (operator === 'Exists');
  });
}

function breaches(rule: LimitRule, { target, pod }: Demand): Finding[] {
  if (pod === undefined || (rule.type !== 'Container' && rule.type !== 'Pod')) return [];
  const parts: Array<[string, Resources]> =
    rule.type === 'Pod'
      ? [['each', resourcesOf(pod)]]
      : pod.containers.map((one) => [`the container ${one.name}`, one]);
  const resources = Object.keys({ ...rule.min, ...rule.max, ...rule.maxLimitRequestRatio, ...rule.default });
  return resources.flatMap((resource) => {
    const [first] = parts.flatMap(([part, amounts]): Finding[] => {
      const breach = breachOf(rule, resource, amounts);
      if (breach === undefined) return [];
      const message = `it refuses the pods of ${target}: ${part} ${breach.message}`;
      return [{ kind: 'LimitRange', ...rule.range, resource, target, ...breach, message }];
    });
    return first ?? [];
  });
}

function breachOf(
  rule: LimitRule,
  resource: string,
  { requests, limits }: Resources,
): Pick<Shortfall, 'needed' | 'allowed' | 'message'> | undefined {
  const [request, limit] = [requests[resource], limits[resource]];
  const [min, max, ratio] = [rule.min[resource], rule.max[resource], rule.maxLimitRequestRatio[resource]];
  const past = (
    what: string,
    needed: number,
    allowed: number,
    bound: string,
    unit = resource,
  ): ReturnType<typeof breachOf> => {
    const [has, by, of] = [needed, Math.abs(needed - allowed), allowed].map((amount) => formatAmount(unit, amount));
    const side = needed > allowed ? 'above' : 'below';
    return {
      needed,
      allowed,
      message: `has a ${resource} ${what} of ${has}, which is ${by} ${side} the ${bound} of ${of}`,
    };
  };
  if ((min ?? ratio) !== undefined && request === undefined) return { message: `sets no ${resource} request` };
  if ((max ?? ratio) !== undefined && limit === undefined) return { message: `sets no ${resource} limit` };
  if (min !== undefined && request !== undefined && isAbove(min, request)) return past('request', request, min, 'min');
  if (max !== undefined && limit !== undefined && isAbove(limit, max)) return past('limit', limit, max, 'max');
  if (!request || limit === undefined) return undefined;
  if (rule.default[resource] !== undefined && isAbove(request, limit))
    return past('request', request, limit, 'default limit');
  if (ratio === undefined || !isAbove(limit / request, ratio)) return undefined;
  return past('ratio of limit to request', limit / request, ratio, 'max', '');
}

/** `ResourceQuota/compute in shop: pods would reach 89, which is 29 more than the 60 that it allows` */
export function describeShortfall({ kind, name, namespace, message }: Shortfall): string {
  return `${kind}/${name} in ${namespace}: ${message}`;
}
