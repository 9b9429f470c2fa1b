// The suite's own view of the clusters: direct watches, which share neither code nor a proxy with the workers.
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { PAUSED_REPLICAS } from '../support/keda.ts';
import { COLLECTIONS, RUN_STRATEGIES, scalerKey } from './fleet.ts';

/** One version of a workload or a scaler. */
export interface Version {
  /** A workload's name, `NAME/hpa`, `NAME/keda`, or `keda-hpa-NAME/hpa` for the HPA that KEDA owns. */
  key: string;
  uid: string;
  /** These put all versions of one cluster in order, as it has one etcd. */
  resourceVersion: number;
  size: { replicas?: number; min?: number; max?: number; paused?: number; suspend?: number };
  /** The name of a scaler's workload. */
  scales?: string;
  /** `isObserved`: its controller has seen the spec. `isRolledOut`: and no pod is of an older one. */
  pods?: { ready: number; isObserved: boolean; isRolledOut: boolean };
  /** kubetide's label and annotation. The model compares and searches them, but does not parse them. */
  label?: string;
  ledger?: string;
  /** Everything of kubetide's that the object carries. */
  traces: string[];
  /** The field managers of its size, for the journal. */
  sizeOwners: string[];
  isGone?: boolean;
  /** It came from a list, so versions before it may have gone unseen. */
  followsGap?: boolean;
}

const texts = z.record(z.string(), z.string()).default({});
const count = z.number().optional();
const managerSchema = z.object({
  manager: z.string().optional(),
  subresource: z.string().optional(),
  fieldsV1: z.object({ 'f:spec': z.looseObject({}).default({}) }).optional(),
});
const objectSchema = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.coerce.number(),
    generation: count,
    labels: texts,
    annotations: texts,
    managedFields: z.array(managerSchema).default([]),
  }),
  spec: z.object({
    replicas: count,
    size: count,
    minReplicas: count,
    maxReplicas: count,
    minReplicaCount: count,
    maxReplicaCount: count,
    suspend: z.boolean().optional(),
    runStrategy: z.string().optional(),
    scaleTargetRef: z.object({ name: z.string() }).optional(),
    template: z.unknown().optional(),
  }),
  status: z
    .object({ observedGeneration: count, replicas: count, readyReplicas: count, updatedReplicas: count })
    .default({}),
});
const listSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }), items: z.array(z.unknown()) });
const eventSchema = z.object({ type: z.string(), object: z.unknown() });

const SIZE_FIELD = /^f:((min|max)?[rR]eplica(s|Count)|size|suspend|runStrategy)$/;
/** The users' own annotations. */
const NO_TRACE = /^annotation (sandbox\.kubetide\.dev\/|kubetide\.dev\/wake-until)/;

export function versionOf(object: unknown): Version {
  const parsed = objectSchema.parse(object);
  const { uid, resourceVersion, generation, labels, annotations, managedFields } = parsed.metadata;
  const { observedGeneration, replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = parsed.status;
  const isObserved = observedGeneration === generation;
  const isRolledOut = isObserved && updatedReplicas === replicas;
  const traces = [
    ...Object.keys(labels).map((key) => `label ${key}`),
    ...Object.keys(annotations).map((key) => `annotation ${key}`),
    ...managedFields.map(({ manager }) => `field manager ${manager}`),
  ];
  return {
    ...keyAndSizeOf(parsed),
    uid,
    resourceVersion,
    scales: parsed.spec.scaleTargetRef?.name,
    pods: parsed.spec.template === undefined ? undefined : { ready: readyReplicas, isObserved, isRolledOut },
    label: labels['kubetide.dev/held'],
    ledger: annotations['kubetide.dev/ledger'],
    traces: traces.filter((trace) => trace.includes('kubetide') && !NO_TRACE.test(trace)),
    sizeOwners: managedFields
      .filter(({ fieldsV1 }) => Object.keys(fieldsV1?.['f:spec'] ?? {}).some((field) => SIZE_FIELD.test(field)))
      .map(({ manager, subresource }) => [manager, subresource].filter(Boolean).join('/')),
  };
}

function keyAndSizeOf({ metadata: { name, annotations }, spec }: z.infer<typeof objectSchema>) {
  if (spec.suspend !== undefined) return { key: name, size: { suspend: Number(spec.suspend) } };
  if (spec.runStrategy) return { key: name, size: { suspend: RUN_STRATEGIES.indexOf(spec.runStrategy) } };
  if (spec.scaleTargetRef === undefined) return { key: name, size: { replicas: spec.replicas ?? spec.size } };
  if (spec.maxReplicas !== undefined)
    return { key: scalerKey(name, 'hpa'), size: { min: spec.minReplicas, max: spec.maxReplicas } };
  const paused = PAUSED_REPLICAS in annotations ? { paused: Number(annotations[PAUSED_REPLICAS]) } : {};
  return { key: scalerKey(name, 'keda'), size: { min: spec.minReplicaCount, max: spec.maxReplicaCount, ...paused } };
}

export class Witness {
  /** The latest version of each object, even of one that has since been deleted. */
  readonly latest = new Map<string, Version>();
  onChange?: (before: Version | undefined, after: Version) => void;
  readonly #admins: Admin[];
  readonly #stopped = new AbortController();

  constructor(admins: Admin[]) {
    this.#admins = admins;
    setMaxListeners(admins.length * COLLECTIONS.length, this.#stopped.signal);
    for (const admin of admins) for (const path of COLLECTIONS) void this.#follow(admin, path);
  }

  /** Reads everything afresh, so that no verdict rests on a watch that is behind. */
  async refresh(admins = this.#admins) {
    await Promise.all(admins.flatMap((admin) => COLLECTIONS.map((path) => this.#list(admin, path))));
  }

  stop() {
    this.#stopped.abort();
  }

  async #follow(admin: Admin, path: string) {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      try {
        for await (const event of admin.watch(path, signal, await this.#list(admin, path))) {
          const { type, object } = eventSchema.parse(event);
          if (type === 'ERROR') break;
          this.#see({ ...versionOf(object), isGone: type === 'DELETED' });
        }
      } catch {
        // The API server is being restarted.
      }
      await delay(250);
    }
  }

  async #list(admin: Admin, path: string) {
    const { metadata, items } = listSchema.parse(await admin.request('GET', path));
    for (const item of items) this.#see({ ...versionOf(item), followsGap: true });
    return metadata.resourceVersion;
  }

  #see(version: Version) {
    const before = this.latest.get(version.key);
    if (before !== undefined && before.resourceVersion >= version.resourceVersion) return;
    this.latest.set(version.key, version);
    this.onChange?.(before?.uid === version.uid ? before : undefined, version);
  }
}
