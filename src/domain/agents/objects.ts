// What the cluster has for one agent.

interface Owner {
  name: string;
  uid: string;
  /** Changes when the spec does. */
  version: string;
}

export interface KudoPlan {
  name: string;
  /** KUDO's word, such as `IN_PROGRESS`, `COMPLETE` or `FATAL_ERROR`. */
  status: string;
  message?: string;
}

export interface KudoInstance extends Owner {
  kind: 'Instance';
  parameters: Partial<Parameters>;
  /** The plan that is scheduled, or else the one that ran last. */
  plan?: KudoPlan;
  /** Tells one run of a plan from the next. */
  run: string;
}

export interface Parameters {
  instances: string;
  origInstances: string;
}

interface Container {
  env?: Array<{ name: string }>;
}

export interface PodTemplate extends Owner {
  kind: 'PodTemplate';
  labels: Record<string, string>;
  annotations: Record<string, string>;
  spec: { containers: Container[]; initContainers?: Container[] };
}

export interface AgentPod {
  name: string;
  uid: string;
  hash: string;
  /** Known for the pods of a template. */
  id?: string;
  /** The name of the KUDO Instance that made it. */
  instance?: string;
  state: 'running' | 'starting' | 'terminating' | 'failed' | 'crashLoop';
  reason?: string;
  restarts: number;
  createdAt: number;
  /** Set once the pod has ended, and will never run again. */
  endedAt?: number;
}

/** Instances come first: where there is one, templates do not count. */
export interface AgentObjects {
  instances: readonly KudoInstance[];
  templates: readonly PodTemplate[];
  pods: readonly AgentPod[];
}

/** The pods by the hash of their id. */
export function byHash(pods: readonly AgentPod[]): Map<string, AgentPod[]> {
  const groups = new Map<string, AgentPod[]>();
  for (const pod of pods) groups.set(pod.hash, [...(groups.get(pod.hash) ?? []), pod]);
  return groups;
}

/** A pod that names no Instance may be that of any. */
export function mayBelongTo(pod: AgentPod, instance: KudoInstance): boolean {
  return pod.instance === undefined || pod.instance === instance.name;
}

const STATES: ReadonlyArray<AgentPod['state']> = ['running', 'starting', 'crashLoop', 'failed', 'terminating'];

/** The healthiest first, then the oldest. */
export function byHealth(a: AgentPod, b: AgentPod): number {
  return STATES.indexOf(a.state) - STATES.indexOf(b.state) || a.createdAt - b.createdAt || (a.name < b.name ? -1 : 1);
}
