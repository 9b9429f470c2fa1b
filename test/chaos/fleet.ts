// The workloads under test, and their manifests as Git has them.
import type { Admin, Manifest } from '../../src/sandbox/kubernetes/admin.ts';
import { scaledObject, type Trigger } from '../support/keda.ts';
import { standInDefinition } from '../support/kinds.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../support/manifests.ts';
import type { Random } from './random.ts';

const GROUP = 'chaos.kubetide.dev';
const PER_NAMESPACE = 40;

export const WIDGET_CRD = scalableCrd({ group: GROUP, kind: 'Widget', specReplicasPath: '.spec.size' });
export const MACHINE_CRD = standInDefinition({ kind: 'VirtualMachine', name: 'virtualmachines.kubevirt.io' });
export const GIT = { fieldManager: 'git', force: true };
export const CLUSTERS = ['east', 'west'] as const;
/** Its ScalingPolicies may name the other cluster. */
export const HUB = CLUSTERS[0];
export const KINDS = ['Deployment', 'StatefulSet', 'Widget', 'CronJob', 'VirtualMachine'] as const;
export const TEAMS = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
export const READY = 'sandbox.kubetide.dev/ready';

export interface Bounds {
  min: number;
  max: number;
}

export interface Scaler extends Bounds {
  type: 'hpa' | 'keda';
  trigger?: Trigger;
}

export interface Workload {
  kind: (typeof KINDS)[number];
  cluster: (typeof CLUSTERS)[number];
  /** Both clusters have namespaces of the same names. */
  namespace: string;
  /** Unique across clusters, namespaces and kinds. Its scaler has the same. */
  name: string;
  team: string;
  /** Git has one of these three. */
  replicas?: number;
  scaler?: Scaler;
  suspend?: boolean;
  image: number;
  /** How long its pods take to be Ready. */
  readyAfter?: string;
}

/** No minimum is above any maximum, so one bound never pushes the other. A minimum of 0 stays. */
export const randomBounds = (random: Random, old?: Bounds): Bounds => ({
  min: old?.min === 0 ? 0 : random.int(1, 3),
  max: random.int(4, 9),
});

/** An idle trigger with a minimum of 0 would stop the workload rightly, which would hide one that is stranded. */
export const randomTrigger = (random: Random, { min }: Bounds) =>
  random.pick<Trigger>(min === 0 ? ['failing', 'active'] : ['failing', 'needs-pods', 'needs-pods', 'idle', 'active']);

const KIND_CYCLE = [0, 1, 0, 2, 0, 4, 1, 3, 0, 2, 0].map((index) => KINDS[index]!);

/** A fifth are under an HPA and a fifth under KEDA. A few of the rest are stopped by their owners. */
export function newFleet(size: number, random: Random): Workload[] {
  return Array.from({ length: size }, (_, index) => {
    const kind = KIND_CYCLE[index % KIND_CYCLE.length]!;
    return {
      kind,
      cluster: CLUSTERS[index % CLUSTERS.length]!,
      namespace: `chaos-${Math.floor(index / CLUSTERS.length / PER_NAMESPACE)}`,
      name: `app-${String(index).padStart(3, '0')}`,
      team: TEAMS[index % TEAMS.length]!,
      image: 1,
      ...sizeOf(kind, index, random),
    };
  });
}

function sizeOf(kind: Workload['kind'], index: number, random: Random): Partial<Workload> {
  if (!hasSize({ kind })) return { suspend: random.chance(0.2) };
  if (index % 5 === 0) return { scaler: { type: 'hpa', ...randomBounds(random) } };
  if (index % 5 !== 2) return { replicas: index % 25 === 1 ? 0 : random.int(1, 4) };
  const bounds = { ...randomBounds(random), ...(random.chance(0.2) && { min: 0 }) };
  return { scaler: { type: 'keda', ...bounds, trigger: randomTrigger(random, bounds) } };
}

/** A database and its client, which only one policy selects. */
function newPair(cluster: Workload['cluster'], namespace: string, suffix: string) {
  const shared = { cluster, namespace, team: 'none', image: 1, replicas: 2 };
  const first: Workload = { ...shared, kind: 'StatefulSet', name: `db-${suffix}`, readyAfter: '1s' };
  const second: Workload = { ...shared, kind: 'Deployment', name: `api-${suffix}` };
  return { first, second };
}

/** Their order and their learnt leads are checked. */
export const ORDERED_PAIRS = CLUSTERS.map((cluster) => newPair(cluster, 'ordered', cluster));
/** Connections wake this one. */
export const VISITED = newPair(CLUSTERS[1], 'visited', 'visited');
export const PAIRS = [...ORDERED_PAIRS, VISITED];

export const hasSize = ({ kind }: Pick<Workload, 'kind'>) => kind !== 'CronJob' && kind !== 'VirtualMachine';
/** Not the strategy that kubetide falls back on, so that a machine shows whether its own came back. */
export const RUN_STRATEGIES = ['RerunOnFailure', 'Halted'];

export const hasPods = ({ kind }: Workload) => kind === 'Deployment' || kind === 'StatefulSet';

export function manifestOf({ kind, namespace, name, team, replicas, suspend, image, readyAfter }: Workload) {
  const metadata = { namespace, name, labels: { team } };
  if (kind === 'Widget') return { apiVersion: `${GROUP}/v1`, kind, metadata, spec: { size: replicas, image } };
  if (kind === 'VirtualMachine')
    return {
      apiVersion: 'kubevirt.io/v1',
      kind,
      metadata,
      spec: { runStrategy: RUN_STRATEGIES[Number(suspend)], image },
    };
  if (kind === 'CronJob') {
    const pod = { restartPolicy: 'Never', containers: [{ name: 'job', image: `example/job:${image}` }] };
    const spec = { schedule: '0 3 * * *', suspend, jobTemplate: { spec: { template: { spec: pod } } } };
    return { apiVersion: 'batch/v1', kind, metadata, spec };
  }
  const options = { ...metadata, replicas, podAnnotations: { image: String(image), [READY]: readyAfter ?? '0s' } };
  if (kind === 'Deployment') return deployment({ ...options, spec: { revisionHistoryLimit: 2 } });
  return statefulSet({ ...options, spec: { podManagementPolicy: 'Parallel' } });
}

/** Under a scaler the first size is not Git's, or Git's next apply would take it away. */
export function createWorkload(admin: Admin, workload: Workload) {
  const { scaler } = workload;
  if (workload.kind === 'VirtualMachine') return createMachine(admin, manifestOf(workload));
  if (scaler === undefined) return admin.apply(manifestOf(workload), GIT);
  return admin.create(manifestOf({ ...workload, replicas: scaler.min + 1 }));
}

/** No operator runs, so its status says both that it is Ready and that it has stopped, and it holds up no order. */
async function createMachine(admin: Admin, manifest: Manifest) {
  const created = await admin.apply(manifest, GIT);
  await admin.patch(manifest, { status: { ready: true, printableStatus: 'Stopped' } }, { subresource: 'status' });
  return created;
}

export function scalerOf(workload: Workload, { type, ...settings }: Scaler = workload.scaler!) {
  const { namespace, name, team } = workload;
  const shared = { namespace, name, labels: { team }, target: manifestOf(workload) };
  return type === 'keda'
    ? scaledObject({ ...shared, ...settings })
    : hpa({ ...shared, min: Math.max(1, settings.min), max: settings.max });
}

export const scalerKey = (name: string, type: Scaler['type']) => `${name}/${type}`;

export const COLLECTIONS = [
  '/apis/apps/v1/deployments',
  '/apis/apps/v1/statefulsets',
  '/apis/batch/v1/cronjobs',
  `/apis/${GROUP}/v1/widgets`,
  '/apis/kubevirt.io/v1/virtualmachines',
  '/apis/autoscaling/v2/horizontalpodautoscalers',
  '/apis/keda.sh/v1alpha1/scaledobjects',
];
