// The suite's own view of the cluster: a direct watch, which shares neither code nor a proxy with the workers.
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { Admin } from '../../src/sandbox/kubernetes/admin.ts';
import { COLLECTIONS } from './fleet.ts';

/** One version of a workload or an HPA. */
export interface Version {
  /** The workload's name, or `NAME/hpa`. */
  key: string;
  uid: string;
  resourceVersion: string;
  size: { replicas?: number; min?: number; max?: number };
  /** kubetide's label and annotation. The model compares and searches them, but does not parse them. */
  label?: string;
  ledger?: string;
  /** Everything of kubetide's that the object carries. */
  traces: string[];
}

const texts = z.record(z.string(), z.string()).default({});
const count = z.number().optional();
const objectSchema = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    labels: texts,
    annotations: texts,
    managedFields: z.array(z.object({ manager: z.string().optional() })).default([]),
  }),
  spec: z.object({ replicas: count, size: count, minReplicas: count, maxReplicas: count }),
});
const listSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }), items: z.array(z.unknown()) });
const eventSchema = z.object({ type: z.string(), object: z.unknown() });

export const hpaKey = (name: string) => `${name}/hpa`;

export function versionOf(object: unknown): Version {
  const { metadata, spec } = objectSchema.parse(object);
  const { name, uid, resourceVersion, labels, annotations, managedFields } = metadata;
  const isHpa = spec.maxReplicas !== undefined;
  const traces = [
    ...Object.keys(labels).map((key) => `label ${key}`),
    ...Object.keys(annotations).map((key) => `annotation ${key}`),
    ...managedFields.map(({ manager }) => `field manager ${manager}`),
  ];
  return {
    key: isHpa ? hpaKey(name) : name,
    uid,
    resourceVersion,
    size: isHpa ? { min: spec.minReplicas, max: spec.maxReplicas } : { replicas: spec.replicas ?? spec.size },
    label: labels['kubetide.dev/held'],
    ledger: annotations['kubetide.dev/ledger'],
    traces: traces.filter((trace) => trace.includes('kubetide')),
  };
}

export class Witness {
  /** The latest version of each object, even of one that has since been deleted. */
  readonly latest = new Map<string, Version>();
  onChange?: (before: Version | undefined, after: Version) => void;
  readonly #admin: Admin;
  readonly #stopped = new AbortController();

  constructor(admin: Admin) {
    this.#admin = admin;
    for (const path of COLLECTIONS) void this.#follow(path);
  }

  /** Reads everything afresh, so that no verdict rests on a watch that is behind. */
  async refresh() {
    await Promise.all(COLLECTIONS.map((path) => this.#list(path)));
  }

  stop() {
    this.#stopped.abort();
  }

  async #follow(path: string) {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      try {
        for await (const event of this.#admin.watch(`${path}?resourceVersion=${await this.#list(path)}`, signal)) {
          const { type, object } = eventSchema.parse(event);
          if (type === 'ERROR') break;
          this.#see(versionOf(object));
        }
      } catch {
        // The API server is being restarted.
      }
      await delay(250);
    }
  }

  async #list(path: string) {
    const { metadata, items } = listSchema.parse(await this.#admin.request('GET', path));
    for (const item of items) this.#see(versionOf(item));
    return metadata.resourceVersion;
  }

  #see(version: Version) {
    const before = this.latest.get(version.key);
    if (before !== undefined && Number(before.resourceVersion) >= Number(version.resourceVersion)) return;
    this.latest.set(version.key, version);
    this.onChange?.(before?.uid === version.uid ? before : undefined, version);
  }
}
