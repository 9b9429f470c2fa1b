import * as z from 'zod';
import { messageOf } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { validate } from '../validate.ts';
import { anyCase, isObject, valueAt, type JsonObject } from './any-case.ts';
import { specSchema, type AutoscalerSpec } from './spec.ts';
import { storedStatusSchema, timeSchema, type AutoscalerStatus } from './status.ts';
import { formatUuid } from './uuid.ts';
import { parseZeroMark, ZERO_MARK, type ZeroMark } from './zero.ts';
import type { AutoscalerName } from './names.ts';

/** An autoscaler as the store gives it out. It has a `spec` or a `problem`. */
export interface Autoscaler extends AutoscalerName {
  uuid: string;
  /** As it is stored, in its writer's spelling. */
  document: JsonObject;
  spec?: AutoscalerSpec;
  /** Why it cannot be used. */
  problem?: string;
  status: AutoscalerStatus;
}

/** With what is needed of the `Crd` object around it. */
export interface AutoscalerRecord extends Autoscaler {
  uid: string;
  version: string;
  createdAt: string;
  deleting: boolean;
  finalizers?: string[];
  zeroMark?: ZeroMark;
  /** Changes when the record is edited, re-created or scaled, and so outdates a decision. */
  stamp: string;
}

export const AUTOSCALER_KIND = 'autoscaler';

const PREFIX = `${AUTOSCALER_KIND}-`;

export function storageNamespace(namespace: string): string {
  return PREFIX + namespace;
}

const wrapperSchema = z.object({
  metadata: z.object({
    namespace: z.string(),
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    creationTimestamp: z.string(),
    deletionTimestamp: z.string().optional(),
    finalizers: z.array(z.string()).optional(),
    annotations: z.object({ [ZERO_MARK]: z.string().optional() }).optional(),
  }),
  spec: z.unknown().optional(),
});
const identitySchema = anyCase({ metadata: anyCase({ creationTimestamp: timeSchema.optional() }).optional() });
const contentSchema = anyCase({ spec: specSchema(false) });

/** Undefined for a `Crd` of another kind. A bad autoscaler is a record with a `problem`. */
export function readRecord(object: unknown): AutoscalerRecord | undefined {
  const { metadata, spec: inner } = wrapperSchema.parse(object);
  const document = isObject(inner) ? inner : {};
  const kind = valueAt(document, 'kind') || AUTOSCALER_KIND;
  if (!metadata.namespace.startsWith(PREFIX) || typeof kind !== 'string') return undefined;
  if (kind.trim().toLowerCase() !== AUTOSCALER_KIND) return undefined;

  const name = { namespace: metadata.namespace.slice(PREFIX.length), name: metadata.name };
  const content = readContent(name, document);
  const status = storedStatusSchema.parse(valueAt(document, 'status'));
  return {
    ...name,
    ...content,
    document,
    status,
    uid: metadata.uid,
    version: metadata.resourceVersion,
    createdAt: metadata.creationTimestamp,
    deleting: metadata.deletionTimestamp !== undefined,
    finalizers: metadata.finalizers,
    zeroMark: parseZeroMark(metadata.annotations?.[ZERO_MARK]),
    stamp: shortHash(JSON.stringify([metadata.uid, content, status.ScaleNumber])),
  };
}

function readContent(name: AutoscalerName, document: JsonObject): Pick<Autoscaler, 'uuid' | 'spec' | 'problem'> {
  let uuid = formatUuid(name);
  try {
    uuid = formatUuid(name, validate(identitySchema, document).metadata?.creationTimestamp);
    return { uuid, spec: validate(contentSchema, document).spec };
  } catch (error) {
    return { uuid, problem: messageOf(error).replaceAll('\n', '; ') };
  }
}

export function publicPart({ uuid, namespace, name, document, spec, problem, status }: Autoscaler): Autoscaler {
  return { uuid, namespace, name, document, spec, problem, status };
}
