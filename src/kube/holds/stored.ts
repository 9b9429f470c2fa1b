import * as z from 'zod';
import { gitOpsToolOf } from '../../domain/holds/advice.ts';
import { LEDGER_ANNOTATION, WAKE_ANNOTATION } from '../../domain/holds/ledger.ts';
import {
  FIELDS,
  type Field,
  type Manager,
  type Scalable,
  type Shape,
  type Values,
  type WakeAnnotation,
} from '../../domain/holds/scalable.ts';
import type { NamespaceInfo } from '../../domain/holds/select.ts';
import { parseQuantity } from '../../domain/quantity.ts';
import { MAX_INT32 } from '../../domain/replicas.ts';
import type { View } from '../client/cache.ts';
import { NAMESPACES, qualifiedName, type Resource } from '../client/resource.ts';

export const DOWNSCALER_ANNOTATION = 'downscaler/original-replicas';

const KEDA_FREEZES = ['autoscaling.keda.sh/paused', 'autoscaling.keda.sh/paused-scale-out'];

export type Path = readonly string[];

/** A kind whose size can be held, and where that size is. */
export interface Kind extends Resource {
  shape: Shape;
  /** Empty where only `/scale` can read and set the size. */
  paths: Partial<Record<Field, Path>>;
  /** The key of `status` that counts Ready pods. */
  readyKey: string;
  view: View<Stored>;
  /** Only held objects, for kinds too numerous to cache. */
  heldView: View<Stored>;
}

/** A `Scalable`, with what a JSON Patch must know of the object's layout. */
export interface Stored extends Scalable {
  layout: {
    kind: Kind;
    generation: number;
    hasLabels: boolean;
    hasAnnotations: boolean;
    /** How many steps of each field's path exist: in the object, and in each entry of its `managedFields`. */
    depths: Values;
    managerDepths: Values[];
    /** Kept only where the size is not in the object, so that any change prompts a read of `/scale`. */
    resourceVersion?: string;
  };
}

export function asStored(object: Scalable): Stored {
  if (!isStored(object)) throw new TypeError('this object was not read from a cluster');
  return object;
}

function isStored(object: Scalable): object is Stored {
  return 'layout' in object;
}

const strings = z.record(z.string(), z.string());

const objectSchema = z.object({
  metadata: z.object({
    namespace: z.string().default(''),
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    generation: z.number().default(0),
    creationTimestamp: z.string().default(''),
    labels: strings.optional(),
    annotations: strings.optional(),
    ownerReferences: z
      .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().optional() }))
      .optional(),
    managedFields: z
      .array(
        z.object({
          manager: z.string().default(''),
          operation: z.string(),
          apiVersion: z.string(),
          subresource: z.string().optional(),
          time: z.string().optional(),
          fieldsV1: z.unknown().optional(),
        }),
      )
      .default([]),
  }),
});

type Metadata = z.infer<typeof objectSchema>['metadata'];

/** Keeps a kilobyte or so of an object. */
export function toStored(kind: Kind, object: unknown): Stored {
  const { metadata } = objectSchema.parse(object);
  const { namespace, name, uid, labels, annotations, managedFields } = metadata;
  const paths = pathsOf(kind);
  const depthsIn = (root: unknown, prefix: string): Values =>
    Object.fromEntries(paths.map(([field, path]) => [field, depthOf(root, path, prefix)]));
  const managerDepths = managedFields.map(({ fieldsV1 }) => depthsIn(fieldsV1, 'f:'));
  const managers = managedFields.map(({ manager, operation, apiVersion, subresource }, index): Manager => {
    const fields = paths.flatMap(([field, path]) => (managerDepths[index]?.[field] === path.length ? field : []));
    return { manager, operation, apiVersion, subresource, fields };
  });
  const controller = metadata.ownerReferences?.find((owner) => owner.controller);
  const resourceVersion = paths.length === 0 ? metadata.resourceVersion : undefined;
  return {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    shape: kind.shape,
    namespace,
    name,
    uid,
    labels: labels ?? {},
    ledgerText: annotations?.[LEDGER_ANNOTATION],
    managers,
    controller: controller && `${controller.kind}/${controller.name}`,
    gitOps: gitOpsOf(metadata),
    wakeUntil: wakeAnnotationOf(metadata),
    downscaled: downscaledOf(annotations),
    ...valuesOf(paths, object),
    ...traitsOf(kind, object, metadata.generation),
    layout: {
      kind,
      generation: metadata.generation,
      hasLabels: !!labels,
      hasAnnotations: !!annotations,
      depths: depthsIn(object, ''),
      managerDepths,
      resourceVersion,
    },
  };
}

export function pathsOf({ shape, paths }: Kind): Array<[Field, Path]> {
  return FIELDS[shape].flatMap((field): Array<[Field, Path]> =>
    paths[field] === undefined ? [] : [[field, paths[field]]],
  );
}

export const NAMESPACE_VIEW: View<NamespaceInfo> = {
  resource: NAMESPACES,
  project: (object) => {
    const { metadata } = objectSchema.parse(object);
    return {
      uid: metadata.uid,
      name: metadata.name,
      labels: metadata.labels ?? {},
      wakeUntil: wakeAnnotationOf(metadata),
      downtimeReplicas: downtimeReplicasOf(metadata.annotations),
    };
  },
};

/** The value at a path, if the path exists. */
export function dig(root: unknown, ...path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = Reflect.get(value, key);
  }
  return value ?? undefined;
}

function depthOf(root: unknown, path: Path, prefix: string): number {
  let value = root;
  const missing = path.findIndex((key) => (value = dig(value, prefix + key)) === undefined);
  return missing < 0 ? path.length : missing;
}

/** A field's value as the object spells it. */
export function toJson(field: Field, value: number): unknown {
  return field === 'suspend' ? value === 1 : field === 'paused' ? String(value) : value;
}

function valuesOf(paths: ReadonlyArray<[Field, Path]>, object: unknown): Pick<Scalable, 'values' | 'defect'> {
  const values: Values = {};
  for (const [field, path] of paths) {
    const found = dig(object, ...path);
    if (found === undefined) continue;
    const value = Number(found);
    const isCount = Number.isInteger(value) && value >= 0 && value <= MAX_INT32 && toJson(field, value) === found;
    if (!isCount) return { values, defect: `${path.join('.')} is not a count` };
    values[field] = value;
  }
  return { values };
}

function traitsOf(kind: Kind, object: unknown, generation: number): Partial<Scalable> {
  const { shape, readyKey } = kind;
  const [spec, status] = [dig(object, 'spec'), dig(object, 'status')];
  const count = (key: string): number => Number(dig(status, key)) || 0;
  if (shape === 'cronJob') return dig(spec, 'startingDeadlineSeconds') === undefined ? { runsMissedJob: true } : {};
  if (shape !== 'workload') {
    const text = (key: string): string | undefined =>
      z.string().safeParse(dig(spec, 'scaleTargetRef', key)).data || undefined;
    const scales = {
      apiVersion: text('apiVersion') ?? 'apps/v1',
      kind: text('kind') ?? 'Deployment',
      name: text('name') ?? '',
    };
    return {
      scales,
      idles: dig(spec, 'idleReplicaCount') === undefined ? undefined : true,
      frozenBy: freezeOf(object),
    };
  }
  // Some operators keep no observed generation, or keep a hash there.
  const observedGeneration = dig(status, 'observedGeneration');
  const observed = typeof observedGeneration !== 'number' || observedGeneration >= generation;
  return {
    pods: { ready: count(readyKey), total: count('replicas') + count('terminatingReplicas'), observed },
    requests: requestsOf(dig(spec, 'template', 'spec', 'containers')),
    hasOldPods: hasOldPods(qualifiedName(kind), status) || undefined,
    deletesVolumes: dig(spec, 'persistentVolumeClaimRetentionPolicy', 'whenScaled') === 'Delete' || undefined,
  };
}

/** From zero, these controllers start only the newest revision. A StatefulSet does so whatever its partition. */
function hasOldPods(kind: string, status: unknown): boolean {
  const old = (Number(dig(status, 'replicas')) || 0) - (Number(dig(status, 'updatedReplicas')) || 0);
  if (kind === 'deployments.apps' || kind === 'statefulsets.apps') return old > 0;
  // Old pods that linger after a promotion no longer serve.
  return kind === 'rollouts.argoproj.io' && old > 0 && dig(status, 'stableRS') !== dig(status, 'currentPodHash');
}

/** KEDA takes any text but a spelling of false for true. */
function freezeOf(object: unknown): string | undefined {
  return KEDA_FREEZES.find((key) => {
    const text = dig(object, 'metadata', 'annotations', key);
    return typeof text === 'string' && !/^(0|f|F|false|False|FALSE)$/.test(text);
  });
}

function requestsOf(containers: unknown): Scalable['requests'] {
  if (!Array.isArray(containers)) return undefined;
  const sum = (resource: string): number =>
    containers.reduce((total: number, container: unknown) => {
      const of = (kind: string): unknown => dig(container, 'resources', kind, resource);
      return total + quantityOf(of('requests') ?? of('limits'));
    }, 0);
  return { cpu: sum('cpu'), memory: sum('memory') };
}

function quantityOf(value: unknown): number {
  try {
    return typeof value === 'string' ? parseQuantity(value) : Number(value) || 0;
  } catch {
    return 0;
  }
}

function gitOpsOf({ labels = {}, annotations = {}, managedFields }: Metadata): Scalable['gitOps'] {
  if ('argocd.argoproj.io/tracking-id' in annotations || 'argocd.argoproj.io/instance' in labels) return 'argocd';
  if ('helm.toolkit.fluxcd.io/name' in labels) return 'flux-helm';
  if ('kustomize.toolkit.fluxcd.io/name' in labels) return 'flux-kustomize';
  return managedFields.map(({ manager }) => gitOpsToolOf(manager)).find((tool) => tool !== undefined);
}

function wakeAnnotationOf({ annotations, managedFields, creationTimestamp }: Metadata): WakeAnnotation | undefined {
  const text = annotations?.[WAKE_ANNOTATION];
  if (text === undefined) return undefined;
  const writer = managedFields.find(({ fieldsV1 }) =>
    dig(fieldsV1, 'f:metadata', 'f:annotations', `f:${WAKE_ANNOTATION}`),
  );
  return { text, setAt: Date.parse(writer?.time ?? creationTimestamp) || 0 };
}

function downscaledOf(annotations: Metadata['annotations']): Scalable['downscaled'] {
  const original = annotations?.[DOWNSCALER_ANNOTATION];
  if (original === undefined || !/^(-1|\d{1,9})$/.test(original)) return undefined;
  return { original: Number(original), to: downtimeReplicasOf(annotations) };
}

function downtimeReplicasOf(annotations: Metadata['annotations']): number | undefined {
  const text = annotations?.['downscaler/downtime-replicas'] ?? annotations?.['downscaler/downscale-replicas'];
  return text !== undefined && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}
