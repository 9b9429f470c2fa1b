import type { Failure } from '../errors.ts';
import { jsonBytes } from '../payload.ts';
import { hashOf, MAX_SET_BYTES, type Ids, type Wanted } from './ids.ts';
import type { InstanceSettings, SettingsById } from './instance-settings.ts';
import { dnsLabelFor, type AgentName } from './names.ts';
import type { BackEnd, PodStatus, AgentReport } from './report.ts';

export interface InstanceStatus extends Omit<PodStatus, 'state' | 'subdomain'> {
  id: string;
  hash: string;
  /** `unknown` until the cluster has been read for this id. */
  state: PodStatus['state'] | 'unknown';
  /** Its name in the cluster's DNS, if the template has a `subdomain`. */
  address?: string;
  settings?: InstanceSettings;
}

export interface LastChange {
  at: string;
  added: number;
  removed: number;
  by?: string;
  reason?: string;
}

export interface Warning extends Failure {
  at: string;
}

export interface AgentOverview extends AgentName {
  cluster: string;
  /** `waiting`: for an Instance or a template. `blocked`: until that object or the set changes. */
  state: 'reconciling' | 'agreed' | 'waiting' | 'retrying' | 'blocked';
  problem?: Failure;
  count: number;
  /** How many ids are in each state. */
  counts: Partial<Record<InstanceStatus['state'], number>>;
  backEnds: BackEnd[];
  lastChange?: LastChange;
  /** The last few refused signals and unreadable parameters. */
  warnings: Warning[];
  /** What is wrong at present without stopping the agent, such as a budget that blocks drains. */
  notices?: string[];
  /** How many pods were made from an older template. */
  outdated?: number;
}

export interface AgentStatus extends AgentOverview {
  instances: InstanceStatus[];
  /** Set when more ids follow: ask again with `{after: next}`. */
  next?: string;
}

/** A report, and the set that it is about. */
export interface SetReport {
  ids: Ids;
  report: AgentReport;
}

type KnownStatus = Omit<PodStatus, 'state'> & Pick<InstanceStatus, 'state'>;

const UNKNOWN = { state: 'unknown' } as const;

function statusReader(seen: SetReport | undefined): (id: string) => KnownStatus {
  const indexes = new Map(seen?.ids.map((id, position) => [id, seen.report.statusOf[position]]));
  return (id) => seen?.report.statuses[indexes.get(id) ?? -1] ?? UNKNOWN;
}

export function countStates(ids: Ids, seen: SetReport | undefined): AgentOverview['counts'] {
  const counts: AgentOverview['counts'] = {};
  for (const { state } of ids.map(statusReader(seen))) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

export function countOutdated(seen: SetReport | undefined): number {
  return seen?.report.statusOf.filter((index) => seen.report.statuses[index]?.outdated).length ?? 0;
}

export function instanceStatus(
  namespace: string,
  { id, hash, settings }: Wanted[number],
  known: KnownStatus,
): InstanceStatus {
  const { subdomain, pod, ...status } = known;
  const address = subdomain && `${dnsLabelFor(id)}.${subdomain}.${namespace}.svc`;
  return { id, hash, ...status, pod: pod?.replace('*', hash), address, settings };
}

/** The ids after `after`, or those among `only`: at most `limit`, and no more than fit in a modest payload. */
export function pageOf(
  ids: Ids,
  seen: SetReport | undefined,
  question: unknown,
  { namespace = '', settings = [] }: { namespace?: string; settings?: SettingsById } = {},
): Pick<AgentStatus, 'instances' | 'next'> {
  const { after, limit, only }: Record<string, unknown> = typeof question === 'object' ? { ...question } : {};
  const [statusOf, settingsOf] = [statusReader(seen), new Map(settings)];
  const asked = Array.isArray(only) ? new Set<unknown>(only) : undefined;
  const instances: InstanceStatus[] = [];
  let bytes = 0;
  for (const id of ids.filter((one) => (typeof after !== 'string' || one > after) && (asked?.has(one) ?? true))) {
    if (bytes > MAX_SET_BYTES || instances.length === limit) return { instances, next: instances.at(-1)?.id };
    const instance = instanceStatus(namespace, { id, hash: hashOf(id), settings: settingsOf.get(id) }, statusOf(id));
    instances.push(instance);
    bytes += jsonBytes(instance);
  }
  return { instances };
}

/** `2 running, 1 missing`. */
export function describeCounts(counts: AgentOverview['counts']): string {
  const parts = Object.entries(counts).map(([state, count]) => `${count} ${state}`);
  return parts.join(', ') || 'none';
}

export function describeBackEnd({ kind, name, plan }: BackEnd): string {
  const message = plan?.message ? `: ${plan.message}` : '';
  return `${kind}/${name}${plan === undefined ? '' : ` (plan ${plan.name} ${plan.status}${message})`}`;
}
