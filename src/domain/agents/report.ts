import type { Failure } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { truncate } from '../text.ts';
import { byHash, byHealth, mayBelongTo, type AgentPod, type KudoPlan } from './objects.ts';
import { keyOf, timesReplaced, type PassMemory } from './memory.ts';
import { isFulfilled, type AgentPlan, type PlanInput } from './plan.ts';

export interface BackEnd {
  kind: 'Instance' | 'PodTemplate';
  name: string;
  plan?: KudoPlan;
}

export interface PodStatus {
  state: AgentPod['state'] | 'missing';
  pod?: string;
  reason?: string;
  /** Of its containers, and replacements of the pod in a row. */
  restarts?: number;
}

/** What an activity saw. It is small for any set: pods that are alike share an entry. */
export interface AgentReport {
  agrees: boolean;
  obstacle?: Failure;
  backEnds: BackEnd[];
  /** In a pod's name, `*` stands for its hash. */
  statuses: PodStatus[];
  /** For each id in order, its index in `statuses`. */
  statusOf: number[];
  memory: PassMemory;
  cap: number;
}

export interface DigestedReport {
  report: AgentReport;
  digest: string;
}

/** Past this many different entries, further ones keep only their state. */
const MOST_DETAILED = 500;
const MOST_BACK_ENDS = 50;
/** A pod that ends again after so many replacements is in a crash loop. */
const CRASH_LOOP = 2;

export function reportOf(input: PlanInput, plan: AgentPlan): AgentReport {
  const { wanted, objects, cap } = input;
  const pods = byHash(objects.pods);
  const entries = new Map<string, { index: number; status: PodStatus }>();
  const statusOf = wanted.map(({ hash }) => {
    const full = statusFor(input, hash, pods.get(hash) ?? []);
    const status = entries.size < MOST_DETAILED || entries.has(JSON.stringify(full)) ? full : { state: full.state };
    const key = JSON.stringify(status);
    const entry = entries.get(key) ?? { index: entries.size, status };
    entries.set(key, entry);
    return entry.index;
  });
  const backEnds: readonly BackEnd[] = objects.instances.length > 0 ? objects.instances : objects.templates;
  return {
    agrees: isFulfilled(plan),
    obstacle: plan.obstacle,
    backEnds: backEnds.slice(0, MOST_BACK_ENDS).map(({ kind, name, plan: kudo }) => ({ kind, name, plan: kudo })),
    statuses: [...entries.values()].map(({ status }) => status),
    statusOf,
    memory: plan.memory,
    cap,
  };
}

export function withDigest(report: AgentReport): DigestedReport {
  return { report, digest: shortHash(JSON.stringify(report), 7) };
}

/** Several Instances each run a pod for an id, and the least healthy speaks for it. */
function statusFor({ objects, memory }: PlanInput, hash: string, pods: readonly AgentPod[]): PodStatus {
  const sorted = pods.toSorted(byHealth);
  const each = objects.instances.map((instance) => sorted.find((pod) => mayBelongTo(pod, instance)));
  const own = each.filter((pod) => pod !== undefined);
  const pod = each.length === 0 ? sorted[0] : own.toSorted(byHealth)[each.length - 1];
  const replaced = memory.replaced[keyOf(hash)] ?? 0;
  if (pod === undefined) return { state: 'missing', restarts: replaced || undefined };
  return {
    state: pod.state === 'failed' && timesReplaced(memory, pod) >= CRASH_LOOP ? 'crashLoop' : pod.state,
    pod: pod.name.replace(hash, '*'),
    reason: pod.reason && truncate(pod.reason, 60),
    restarts: pod.restarts + replaced || undefined,
  };
}
