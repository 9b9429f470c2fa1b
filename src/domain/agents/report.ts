import type { Failure } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { truncate } from '../text.ts';
import {
  byHash,
  byHealth,
  isOutdated,
  mayBelongTo,
  type AgentObjects,
  type AgentPod,
  type KudoPlan,
} from './objects.ts';
import { emptyMemory, keyOf, MOST_FINISHED, timesReplaced, type PassMemory } from './memory.ts';
import { isFulfilled, type AgentPlan, type PlanInput } from './plan.ts';
import type { Wanted } from './ids.ts';
import { settingsText } from './instance-settings.ts';
import { dnsLabelFor } from './names.ts';
import { blockingBudgets, BUDGET_ADVICE, describeBudget } from './notices.ts';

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
  /** The pod was made from an older template. */
  outdated?: true;
  /** Set if the pod has the host name of its id there. */
  subdomain?: string;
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
  /** What is wrong without stopping the agent. */
  notices?: string[];
  /** The first pods that have run once, each with the position of its id. */
  finished?: Array<{ uid: string; index: number }>;
}

export interface DigestedReport {
  report: AgentReport;
  digest: string;
}

/** Past this many different entries, further ones keep only their state. */
const MOST_DETAILED = 500;
const MOST_BACK_ENDS = 50;
const MOST_NOTICES = 5;
/** A pod that ends again after so many replacements is in a crash loop. */
const CRASH_LOOP = 2;

export function reportOf(input: PlanInput, plan: AgentPlan): AgentReport {
  const { wanted, objects, cap } = input;
  const statusFor = podStatuses(objects, input.memory);
  const entries = new Map<string, { index: number; status: PodStatus }>();
  const statusOf = wanted.map((instance) => {
    const full = statusFor(instance);
    const isDetailed = entries.size < MOST_DETAILED || entries.has(JSON.stringify(full));
    const status = isDetailed ? full : { state: full.state, outdated: full.outdated };
    const key = JSON.stringify(status);
    const entry = entries.get(key) ?? { index: entries.size, status };
    entries.set(key, entry);
    return entry.index;
  });
  const backEnds: readonly BackEnd[] = objects.instances.length > 0 ? objects.instances : objects.templates;
  const notices = noticesOf(input).slice(0, MOST_NOTICES);
  const finished = plan.finished
    .slice(0, MOST_FINISHED)
    .map(({ uid, hash }) => ({ uid, index: wanted.findIndex((one) => one.hash === hash) }));
  return {
    agrees: isFulfilled(plan),
    obstacle: plan.obstacle,
    backEnds: backEnds.slice(0, MOST_BACK_ENDS).map(({ kind, name, plan: kudo }) => ({ kind, name, plan: kudo })),
    statuses: [...entries.values()].map(({ status }) => status),
    statusOf,
    memory: plan.memory,
    cap,
    ...(notices.length > 0 && { notices }),
    ...(finished.length > 0 && { finished }),
  };
}

export function withDigest(report: AgentReport): DigestedReport {
  return { report, digest: shortHash(JSON.stringify(report), 7) };
}

function noticesOf({ wanted, objects }: PlanInput): string[] {
  const ignoresSettings = objects.instances.length > 0 && wanted.some(({ settings }) => settingsText(settings));
  return [
    ...(ignoresSettings ? ["The instances' settings have no effect, because KUDO makes the pods."] : []),
    ...blockingBudgets(objects).map((budget) => `${describeBudget(budget)}. ${BUDGET_ADVICE}`),
  ];
}

/** Makes a reader of each id's status. Several Instances each run a pod for an id, and the least healthy speaks for it. */
export function podStatuses(
  objects: AgentObjects,
  memory: PassMemory = emptyMemory(),
): (instance: Wanted[number]) => PodStatus {
  const pods = byHash(objects.pods);
  const template = objects.instances.length === 0 && objects.templates.length === 1 ? objects.templates[0] : undefined;
  return ({ id, hash }) => {
    const sorted = pods.get(hash)?.toSorted(byHealth) ?? [];
    const each = objects.instances.map((instance) => sorted.find((pod) => mayBelongTo(pod, instance)));
    const own = each.filter((pod) => pod !== undefined);
    const pod = each.length === 0 ? sorted[0] : own.toSorted(byHealth)[each.length - 1];
    const replaced = memory.replaced[keyOf(hash)] ?? 0;
    if (pod === undefined) return { state: 'missing', restarts: replaced || undefined };
    const state = pod.state === 'failed' && timesReplaced(memory, pod) >= CRASH_LOOP ? 'crashLoop' : pod.state;
    return {
      state: template?.runsOnce && pod.hasSucceeded ? 'terminating' : state,
      pod: pod.name.replace(hash, '*'),
      reason: pod.reason && truncate(pod.reason, 60),
      restarts: pod.restarts + replaced || undefined,
      outdated: (template && isOutdated(pod, template)) || undefined,
      subdomain: pod.subdomain && pod.hostname === dnsLabelFor(id) ? pod.subdomain : undefined,
    };
  };
}
