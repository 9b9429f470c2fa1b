import { toFailure, type Failure } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { byHash, byHealth, mayBelongTo } from './objects.ts';
import type { AgentPod, Found, KudoInstance, Parameters, PodTemplate } from './objects.ts';
import { capRefusal, type Wanted } from './ids.ts';
import { holdsExactly, parametersFor, readList, respelt } from './kudo.ts';
import { keyOf, replacementTime, type Memory } from './memory.ts';
import { AGENT_LABEL, type AgentName } from './names.ts';

export interface Situation extends AgentName {
  wanted: Wanted;
  found: Found;
  memory: Memory;
  /** The worker's cap on the size of a set. */
  cap: number;
  now: number;
}

export interface ParameterWrite {
  instance: KudoInstance;
  parameters: Partial<Parameters>;
  /** The set is right, and the write only makes KUDO run its plan again. */
  isRerun: boolean;
}

/** What to do now, in this order. */
export interface Plan {
  writes: ParameterWrite[];
  deletions: AgentPod[];
  /** Pods of wanted ids that have ended and waited out their back-off. Deleting them makes room for new ones. */
  replacements: AgentPod[];
  creations: Array<{ template: PodTemplate; instance: Wanted[number] }>;
  /** Why the set cannot be reached until someone acts. */
  obstacle?: Failure;
  /** Whether a wanted id has no pod until an old one has gone. */
  awaitsRoom: boolean;
  /** When time alone brings more to do. */
  dueAt: number;
  /** Without what no longer matters. */
  memory: Memory;
}

/** A plan that keeps completing without its pods will not make them. */
const MOST_RERUNS = 5;

export function planFor(situation: Situation): Plan {
  const { wanted, found, memory, cap } = situation;
  const idle: Plan = {
    writes: [],
    deletions: [],
    replacements: [],
    creations: [],
    awaitsRoom: false,
    dueAt: Infinity,
    memory: { plans: {}, replaced: countsOf(wanted, memory) },
  };
  const refusal = capRefusal(wanted.length, wanted.length > cap ? presentSize(found) : 0, cap);
  if (refusal !== undefined) return { ...idle, obstacle: toFailure(refusal) };
  if (found.instances.length > 0) return planForKudo(situation, idle);
  const [template, ...others] = found.templates;
  if (template !== undefined && others.length === 0) return planForTemplate(situation, template, idle);
  return { ...idle, obstacle: withoutBackEnd(situation) };
}

function planForKudo(situation: Situation, idle: Plan): Plan {
  const { wanted, found, memory } = situation;
  const pods = byHash(found.pods);
  const writes: ParameterWrite[] = [];
  const plans: Memory['plans'] = {};
  for (const instance of found.instances) {
    const { uid, parameters, plan, run } = instance;
    const lacksPods = wanted.some(({ hash }) => !pods.get(hash)?.some((pod) => mayBelongTo(pod, instance)));
    const last = memory.plans[uid];
    if (lacksPods && last !== undefined) plans[uid] = last;
    if (!holdsExactly(parameters, wanted)) {
      writes.push({ instance, parameters: parametersFor(wanted), isRerun: false });
    } else if (lacksPods && plan?.status === 'COMPLETE' && last?.run !== run && (last?.reruns ?? 0) < MOST_RERUNS) {
      writes.push({ instance, parameters: { instances: respelt(parameters.instances ?? '') }, isRerun: true });
    }
  }
  const kept = wanted.flatMap(({ hash }) => pods.get(hash) ?? []);
  return { ...idle, ...planForPods(situation, kept), writes, memory: { ...idle.memory, plans } };
}

function planForTemplate(situation: Situation, template: PodTemplate, idle: Plan): Plan {
  const { wanted, found } = situation;
  const pods = byHash(found.pods);
  const kept = wanted.flatMap(({ hash }) => pods.get(hash)?.toSorted(byHealth)[0] ?? []);
  return {
    ...idle,
    ...planForPods(situation, kept),
    creations: wanted.filter(({ hash }) => !pods.has(hash)).map((instance) => ({ template, instance })),
    awaitsRoom: kept.some(({ state }) => state === 'terminating'),
  };
}

function planForPods(
  { found, memory, now }: Situation,
  kept: readonly AgentPod[],
): Pick<Plan, 'deletions' | 'replacements' | 'dueAt'> {
  const keep = new Set(kept);
  const times = kept.map((pod) => replacementTime(memory, pod));
  return {
    deletions: found.pods.filter((pod) => !keep.has(pod) && pod.state !== 'terminating'),
    replacements: kept.filter((pod) => replacementTime(memory, pod) <= now),
    dueAt: times.reduce((first, time) => (time > now ? Math.min(first, time) : first), Infinity),
  };
}

function withoutBackEnd({ namespace, agent, wanted, found }: Situation): Failure | undefined {
  const where = `in namespace ${namespace} with the label ${AGENT_LABEL}=${agent}`;
  if (found.templates.length > 1) {
    const names = found.templates.map(({ name }) => name).slice(0, 5);
    return { type: 'Ambiguous', message: `there is more than one PodTemplate ${where}: ${names.join(', ')}` };
  }
  if (wanted.length === 0 && found.pods.length === 0) return undefined;
  return { type: 'NotFound', message: `there is no KUDO Instance or PodTemplate ${where}` };
}

function presentSize({ instances, pods }: Found): number {
  return Math.max(byHash(pods).size, ...instances.map(({ parameters }) => readList(parameters.instances)?.length ?? 0));
}

function countsOf(wanted: Wanted, { replaced }: Memory): Memory['replaced'] {
  const keys = new Set(wanted.map(({ hash }) => keyOf(hash)));
  return Object.fromEntries(Object.entries(replaced).filter(([key]) => keys.has(key)));
}

export function hasWork({ writes, deletions, replacements, creations }: Plan): boolean {
  return writes.length + deletions.length + replacements.length + creations.length > 0;
}

/** Whether the cluster agrees with the set. Its pods need not be Ready. */
export function isFulfilled(plan: Plan): boolean {
  return !hasWork(plan) && !plan.awaitsRoom && plan.obstacle === undefined;
}

/** The same for the same work on the same versions, so that what was refused for good is not sent again. */
export function fingerprintOf({ writes, deletions, replacements, creations }: Plan): string {
  const owners = [...writes.map(({ instance }) => instance), ...creations.slice(0, 1).map(({ template }) => template)];
  const pods = [...deletions, ...replacements].map(({ uid }) => uid);
  return shortHash([...owners.map(({ uid, version }) => uid + version), ...pods].toSorted().join(), 7);
}

/** Leaves out the pods of Instances whose parameters were not written: their plans would only make them again. */
export function sparing(pods: readonly AgentPod[], unwritten: readonly KudoInstance[]): AgentPod[] {
  return pods.filter((pod) => !unwritten.some((instance) => mayBelongTo(pod, instance)));
}
