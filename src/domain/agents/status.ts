import type { Failure } from '../errors.ts';
import { jsonBytes } from '../payload.ts';
import { hashOf, MAX_SET_BYTES, type Ids } from './ids.ts';
import type { AgentName } from './names.ts';
import type { BackEnd, PodStatus, AgentReport } from './report.ts';

export interface InstanceStatus extends Omit<PodStatus, 'state'> {
  id: string;
  hash: string;
  /** `unknown` until the cluster has been read for this id. */
  state: PodStatus['state'] | 'unknown';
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

const UNKNOWN = { state: 'unknown' } as const;

function statusReader(seen: SetReport | undefined): (id: string) => Omit<InstanceStatus, 'id' | 'hash'> {
  const indexes = new Map(seen?.ids.map((id, position) => [id, seen.report.statusOf[position]]));
  return (id) => seen?.report.statuses[indexes.get(id) ?? -1] ?? UNKNOWN;
}

export function countStates(ids: Ids, seen: SetReport | undefined): AgentOverview['counts'] {
  const counts: AgentOverview['counts'] = {};
  for (const { state } of ids.map(statusReader(seen))) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** The ids after `after`: at most `limit`, and no more than fit in a modest payload. */
export function pageOf(
  ids: Ids,
  seen: SetReport | undefined,
  question: unknown,
): Pick<AgentStatus, 'instances' | 'next'> {
  const { after, limit }: Record<string, unknown> = typeof question === 'object' ? { ...question } : {};
  const statusOf = statusReader(seen);
  const instances: InstanceStatus[] = [];
  let bytes = 0;
  for (const id of typeof after === 'string' ? ids.filter((one) => one > after) : ids) {
    if (bytes > MAX_SET_BYTES || instances.length === limit) return { instances, next: instances.at(-1)?.id };
    const hash = hashOf(id);
    const status = statusOf(id);
    const instance = { id, hash, ...status, pod: status.pod?.replace('*', hash) };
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
