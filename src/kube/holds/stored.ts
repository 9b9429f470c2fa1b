import * as z from 'zod';
import { gitOpsToolOf } from '../../domain/holds/advice.ts';
import { LEDGER_ANNOTATION, WAKE_ANNOTATION } from '../../domain/holds/ledger.ts';
import { readByEntry, type DescribedKind } from '../../domain/holds/read-by-entry.ts';
import type { Scalable, WakeAnnotation } from '../../domain/holds/scalable.ts';
import type { NamespaceInfo } from '../../domain/holds/select.ts';
import type { Slot } from '../../domain/kinds/fields.ts';
import { dig } from '../../domain/kinds/path.ts';
import type { Shape } from '../../domain/kinds/shape.ts';
import type { View } from '../client/cache.ts';
import { NAMESPACES, type Resource } from '../client/resource.ts';
import { readOwnership, type Ownership } from './ownership.ts';

export const DOWNSCALER_ANNOTATION = 'downscaler/original-replicas';

/** A kind that a cluster serves, with its entry. */
export interface Kind extends Resource, DescribedKind {
  shape: Shape;
  hasScale: boolean;
  view: View<Stored>;
  /** Only held objects, for kinds too numerous to cache. */
  heldView: View<Stored>;
}

/** A `Scalable`, with what a JSON Patch must know of the object's layout. */
export interface Stored extends Scalable {
  layout: Omit<Ownership, 'managers'> & {
    kind: Kind;
    generation: number;
    /** Set while its controller has not seen that generation. */
    observedGeneration?: number;
    hasLabels: boolean;
    hasAnnotations: boolean;
    slots: Slot[];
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
  const marks = { kind: kind.kind, labels: labels ?? {}, ledgerText: annotations?.[LEDGER_ANNOTATION] };
  const { traits, slots, needsScale } = readByEntry(kind, object, marks);
  const { managers, managerDepths, taken } = readOwnership(managedFields, slots);
  const [controller, owner] = [true, false].map((isController) => {
    const found = metadata.ownerReferences?.find((one) => Boolean(one.controller) === isController);
    return found && `${found.kind}/${found.name}`;
  });
  const observed = dig(object, 'status', 'observedGeneration');
  return {
    apiVersion: kind.apiVersion,
    ...marks,
    namespace,
    name,
    uid,
    managers,
    controller,
    owner,
    gitOps: gitOpsOf(metadata),
    wakeUntil: wakeAnnotationOf(metadata),
    downscaled: downscaledOf(annotations),
    ...traits,
    layout: {
      kind,
      generation: metadata.generation,
      observedGeneration: typeof observed === 'number' && observed < metadata.generation ? observed : undefined,
      hasLabels: !!labels,
      hasAnnotations: !!annotations,
      slots,
      managerDepths,
      taken,
      resourceVersion: needsScale ? metadata.resourceVersion : undefined,
    },
  };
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
