import * as z from 'zod';
import { isFailure } from '../../domain/errors.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Discovered, Usable } from '../client/discovery.ts';
import { CRDS, groupOf, HPAS, qualifiedName, type Resource } from '../client/resource.ts';
import { dig, toStored, type Kind } from './stored.ts';

type Sizing = Pick<Kind, 'shape' | 'paths' | 'readyKey'>;

const BUILT_IN: Sizing = { shape: 'workload', paths: { replicas: ['spec', 'replicas'] }, readyKey: 'readyReplicas' };
const ONLY_SCALE: Sizing = { ...BUILT_IN, paths: {} };
const HPA: Sizing = {
  shape: 'hpa',
  paths: { min: ['spec', 'minReplicas'], max: ['spec', 'maxReplicas'] },
  readyKey: '',
};

const WITHOUT_SCALE: Readonly<Record<string, Sizing>> = {
  'horizontalpodautoscalers.autoscaling': HPA,
  'cronjobs.batch': { shape: 'cronJob', paths: { suspend: ['spec', 'suspend'] }, readyKey: '' },
  'scaledobjects.keda.sh': {
    shape: 'scaledObject',
    paths: {
      min: ['spec', 'minReplicaCount'],
      max: ['spec', 'maxReplicaCount'],
      paused: ['metadata', 'annotations', 'autoscaling.keda.sh/paused-replicas'],
    },
    readyKey: '',
  },
};

const HOLDABLE: Usable = {
  test: (resource) => resource.namespaced && (resource.scalable || qualifiedName(resource) in WITHOUT_SCALE),
  otherwise: 'cannot be scaled: it has no /scale subresource',
};

const crdSchema = z.object({
  spec: z.object({
    versions: z.array(
      z.object({
        name: z.string(),
        schema: z.unknown().optional(),
        subresources: z.object({ scale: z.object({ specReplicasPath: z.string() }).optional() }).optional(),
      }),
    ),
  }),
});

// Equal kinds are one object, so that their views, and with them their watches, are shared.
const interned = new Map<string, Kind>();
const described = new WeakMap<Discovered, Promise<Kind>>();

export const HPA_SCALERS: Kind = intern(HPAS, HPA);

/** The kinds that a name as kubectl takes it may mean, best first. */
export async function kindsNamed(cluster: Cluster, name: string, apiVersion?: string): Promise<Kind[]> {
  const resources = await cluster.discovery.resolve(name, apiVersion, HOLDABLE);
  return Promise.all(resources.map((resource) => kindOf(cluster, resource)));
}

/** Every kind in the cluster that can be held. */
export async function allKinds(cluster: Cluster): Promise<Kind[]> {
  const resources = (await cluster.discovery.all()).filter(HOLDABLE.test);
  return Promise.all(resources.map((resource) => kindOf(cluster, resource)));
}

/** KEDA's kind, if it is installed. `suspected` asks the server again when it is not known to be. */
export async function scaledObjectKind(cluster: Cluster, suspected: boolean): Promise<Kind | undefined> {
  const known = (await cluster.discovery.all()).find((resource) => qualifiedName(resource) === 'scaledobjects.keda.sh');
  if (known !== undefined) return kindOf(cluster, known);
  if (!suspected) return undefined;
  try {
    return (await kindsNamed(cluster, 'scaledobjects.keda.sh'))[0];
  } catch (error) {
    if (isFailure(error, 'NotFound')) return undefined;
    throw error;
  }
}

/** Every Deployment has several ReplicaSets, and hardly anyone holds one. */
export function isNumerous(kind: Kind): boolean {
  return qualifiedName(kind) === 'replicasets.apps' || qualifiedName(kind) === 'replicationcontrollers';
}

function kindOf(cluster: Cluster, resource: Discovered): Promise<Kind> {
  const known = described.get(resource);
  if (known !== undefined) return known;
  const kind = sizingOf(cluster, resource).then((sizing) => intern(sizing === HPA ? HPAS : resource, sizing));
  described.set(resource, kind);
  kind.catch(() => described.delete(resource));
  return kind;
}

async function sizingOf(cluster: Cluster, resource: Discovered): Promise<Sizing> {
  const group = groupOf(resource.apiVersion);
  const fixed = WITHOUT_SCALE[qualifiedName(resource)] ?? (group === '' || group === 'apps' ? BUILT_IN : undefined);
  if (fixed !== undefined) return fixed;
  try {
    const crd = crdSchema.parse(
      await cluster.api.get({ resource: CRDS, name: qualifiedName(resource) }, { priority: 'urgent' }),
    );
    const version = crd.spec.versions.find(({ name }) => `${group}/${name}` === resource.apiVersion);
    const path = version?.subresources?.scale?.specReplicasPath;
    if (path === undefined) return ONLY_SCALE;
    const status = dig(version?.schema, 'openAPIV3Schema', 'properties', 'status', 'properties');
    const readyKey = ['readyReplicas', 'availableReplicas'].find((key) => dig(status, key) !== undefined) ?? 'replicas';
    return { shape: 'workload', paths: { replicas: path.replace(/^\./, '').split('.') }, readyKey };
  } catch (error) {
    // An aggregated API has no CRD, and a worker confined to namespaces may not read one.
    if (isFailure(error, 'NotFound') || isFailure(error, 'Forbidden')) return ONLY_SCALE;
    throw error;
  }
}

function intern({ apiVersion, kind: name, plural }: Resource, sizing: Sizing): Kind {
  const resource = { apiVersion, kind: name, plural };
  const key = JSON.stringify([resource, sizing]);
  const view: Kind['view'] = { resource, project: (object) => toStored(kind, object) };
  const kind: Kind = interned.get(key) ?? {
    ...resource,
    ...sizing,
    view,
    heldView: { ...view, labelSelector: HELD_LABEL },
  };
  interned.set(key, kind);
  return kind;
}
