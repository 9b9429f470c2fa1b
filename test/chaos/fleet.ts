// The workloads under test, and their manifests as Git has them.
import type { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { deployment, hpa, scalableCrd, statefulSet } from '../support/manifests.ts';
import type { Random } from './random.ts';

const GROUP = 'chaos.kubetide.dev';
const PER_NAMESPACE = 50;

export const WIDGET_CRD = scalableCrd({ group: GROUP, kind: 'Widget', specReplicasPath: '.spec.size' });
export const GIT = { fieldManager: 'git', force: true };
export const KINDS = ['Deployment', 'StatefulSet', 'Widget'] as const;
export const TEAMS = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];

export interface Bounds {
  min: number;
  max: number;
}

export interface Workload {
  kind: (typeof KINDS)[number];
  namespace: string;
  /** Unique across namespaces and kinds. Its HPA has the same. */
  name: string;
  team: string;
  /** Git has either `replicas` or an HPA's `bounds`. */
  replicas?: number;
  bounds?: Bounds;
  image: number;
}

export const randomBounds = (random: Random): Bounds => ({ min: random.int(1, 3), max: random.int(4, 9) });

/** A quarter are under an HPA, and a few of the rest are parked at zero by their owners. */
export function newFleet(size: number, random: Random): Workload[] {
  return Array.from({ length: size }, (_, index) => ({
    kind: (['Deployment', 'StatefulSet', 'Deployment', 'Widget', 'Deployment'] as const)[index % 5]!,
    namespace: `chaos-${Math.floor(index / PER_NAMESPACE)}`,
    name: `app-${String(index).padStart(3, '0')}`,
    team: TEAMS[index % TEAMS.length]!,
    image: 1,
    ...(index % 4 === 0 ? { bounds: randomBounds(random) } : { replicas: index % 24 === 1 ? 0 : random.int(1, 6) }),
  }));
}

export function manifestOf({ kind, namespace, name, team, replicas, image }: Workload) {
  const metadata = { namespace, name, labels: { team } };
  if (kind === 'Widget') return { apiVersion: `${GROUP}/v1`, kind, metadata, spec: { size: replicas, image } };
  const make = kind === 'Deployment' ? deployment : statefulSet;
  return make({ ...metadata, replicas, podAnnotations: { image: String(image) } });
}

/** Under an HPA the first size is not Git's, or Git's next apply would take it away. */
export function createWorkload(admin: Admin, workload: Workload) {
  const { bounds } = workload;
  if (bounds === undefined) return admin.apply(manifestOf(workload), GIT);
  return admin.create(manifestOf({ ...workload, replicas: bounds.min + 1 }));
}

export function hpaOf(workload: Workload) {
  const { namespace, name, team, bounds } = workload;
  return hpa({ namespace, name, labels: { team }, ...bounds!, target: manifestOf(workload) });
}

export const COLLECTIONS = [
  '/apis/apps/v1/deployments',
  '/apis/apps/v1/statefulsets',
  `/apis/${GROUP}/v1/widgets`,
  '/apis/autoscaling/v2/horizontalpodautoscalers',
];
