import { toFailure, type Failure } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { byHash, byHealth, mayBelongTo } from './objects.ts';
import type { AgentPod, AgentObjects, KudoInstance, Parameters, PodTemplate } from './objects.ts';
import { capRefusal, type Wanted } from './ids.ts';
import { holdsExactly, parametersFor, readList, withOtherSpacing } from './kudo.ts';
import { keyOf, replacementTime, type PassMemory } from './memory.ts';
import { AGENT_LABEL, type AgentName } from './names.ts';

export interface PlanInput extends AgentName {
  wanted: Wanted;
  objects: AgentObjects;
  memory: PassMemory;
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
export interface AgentPlan {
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
  memory: PassMemory;
}

/** A plan that keeps completing without its pods will not make them. */
const MOST_RERUNS = 5;

export function planFor(input: PlanInput): AgentPlan {
  const { wanted, objects, memory, cap } = input;
  const idle: AgentPlan = {
    writes: [],
    deletions: [],
    replacements: [],
    creations: [],
    awaitsRoom: false,
    dueAt: Infinity,
    memory: { plans: {}, replaced: countsOf(wanted, memory) },
  };
  const refusal = capRefusal(wanted.length, wanted.length > cap ? presentSize(objects) : 0, cap);
  if (refusal !== undefined) return { ...idle, obstacle: toFailure(refusal) };
  if (objects.instances.length > 0) return planForKudo(input, idle);
  const [template, ...others] = objects.templates;
  if (template !== undefined && others.length === 0) return planForTemplate(input, template, idle);
  return { ...idle, obstacle: withoutBackEnd(input) };
}

function planForKudo(input: PlanInput, idle: AgentPlan): AgentPlan {
  const { wanted, objects, memory } = input;
  const pods = byHash(objects.pods);
  const writes: ParameterWrite[] = [];
  const plans: PassMemory['plans'] = {};
  for (const instance of objects.instances) {
    const { uid, parameters, plan, run } = instance;
    const lacksPods = wanted.some(({ hash }) => !pods.get(hash)?.some((pod) => mayBelongTo(pod, instance)));
    const last = memory.plans[uid];
    if (lacksPods && last !== undefined) plans[uid] = last;
    if (!holdsExactly(parameters, wanted)) {
      writes.push({ instance, parameters: parametersFor(wanted), isRerun: false });
    } else if (lacksPods && plan?.status === 'COMPLETE' && last?.run !== run && (last?.reruns ?? 0) < MOST_RERUNS) {
      writes.push({ instance, parameters: { instances: withOtherSpacing(parameters.instances ?? '') }, isRerun: true });
    }
  }
  const kept = wanted.flatMap(({ hash }) => pods.get(hash) ?? []);
  return { ...idle, ...planForPods(input, kept), writes, memory: { ...idle.memory, plans } };
}

function planForTemplate(input: PlanInput, template: PodTemplate, idle: AgentPlan): AgentPlan {
  const { wanted, objects } = input;
  const pods = byHash(objects.pods);
  const kept = wanted.flatMap(({ hash }) => pods.get(hash)?.toSorted(byHealth)[0] ?? []);
  return {
    ...idle,
    ...planForPods(input, kept),
    creations: wanted.filter(({ hash }) => !pods.has(hash)).map((instance) => ({ template, instance })),
    awaitsRoom: kept.some(({ state }) => state === 'terminating'),
  };
}

function planForPods(
  { objects, memory, now }: PlanInput,
  kept: readonly AgentPod[],
): Pick<AgentPlan, 'deletions' | 'replacements' | 'dueAt'> {
  const keep = new Set(kept);
  const times = kept.map((pod) => replacementTime(memory, pod));
  return {
    deletions: objects.pods.filter((pod) => !keep.has(pod) && pod.state !== 'terminating'),
    replacements: kept.filter((pod) => replacementTime(memory, pod) <= now),
    dueAt: times.reduce((first, time) => (time > now ? Math.min(first, time) : first), Infinity),
  };
}

function withoutBackEnd({ namespace, agent, wanted, objects }: PlanInput): Failure | undefined {
  const where = `in namespace ${namespace} with the label ${AGENT_LABEL}=${agent}`;
  if (objects.templates.length > 1) {
    const names = objects.templates.map(({ name }) => name).slice(0, 5);
    return { type: 'Ambiguous', message: `there is more than one PodTemplate ${where}: ${names.join(', ')}` };
  }
  if (wanted.length === 0 && objects.pods.length === 0) return undefined;
  return { type: 'NotFound', message: `there is no KUDO Instance or PodTemplate ${where}` };
}

function presentSize({ instances, pods }: AgentObjects): number {
  return Math.max(byHash(pods).size, ...instances.map(({ parameters }) => readList(parameters.instances)?.length ?? 0));
}

function countsOf(wanted: Wanted, { replaced }: PassMemory): PassMemory['replaced'] {
  const keys = new Set(wanted.map(({ hash }) => keyOf(hash)));
  return Object.fromEntries(Object.entries(replaced).filter(([key]) => keys.has(key)));
}

export function hasWork({ writes, deletions, replacements, creations }: AgentPlan): boolean {
  return writes.length + deletions.length + replacements.length + creations.length > 0;
}

/** Whether the cluster agrees with the set. Its pods need not be Ready. */
export function isFulfilled(plan: AgentPlan): boolean {
  return !hasWork(plan) && !plan.awaitsRoom && plan.obstacle === undefined;
}

/** The same for the same work on the same versions, so that what was refused for good is not sent again. */
export function fingerprintOf({ writes, deletions, replacements, creations }: AgentPlan): string {
  const owners = [...writes.map(({ instance }) => instance), ...creations.slice(0, 1).map(({ template }) => template)];
  const pods = [...deletions, ...replacements].map(({ uid }) => uid);
  return shortHash([...owners.map(({ uid, version }) => uid + version), ...pods].toSorted().join(), 7);
}

/** Leaves out the pods of Instances whose parameters were not written: their plans would only make them again. */
export function withoutPodsOf(pods: readonly AgentPod[], unwritten: readonly KudoInstance[]): AgentPod[] {
  return pods.filter((pod) => !unwritten.some((instance) => mayBelongTo(pod, instance)));
}
