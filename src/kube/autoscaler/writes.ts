import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { toStored, type CheckedDocument } from '../../domain/autoscaler/document.ts';
import { overlay, type JsonObject } from '../../domain/autoscaler/any-case.ts';
import { keyOf, type AutoscalerName } from '../../domain/autoscaler/names.ts';
import { readRecord, storageNamespace, type AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { AutoscalerSpec } from '../../domain/autoscaler/spec.ts';
import type { AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Call, JsonPatch } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { hasStatus } from '../client/errors.ts';
import type { KubeEvent } from '../client/events.ts';
import { NAMESPACES, type Address } from '../client/resource.ts';
import { explainMissingCrds } from './reads.ts';
import { RECORDS } from './views.ts';

export type StoreOutcome = 'created' | 'configured' | 'unchanged';

const MOST_ATTEMPTS = 10;

export function addressOf({ namespace, name }: AutoscalerName): Address & { namespace: string; name: string } {
  return { resource: RECORDS.resource, namespace: storageNamespace(namespace), name };
}

/** From the server, for a write that must not act on what a cache last saw. */
export async function fetchRecord(
  cluster: Cluster,
  name: AutoscalerName,
  call: Call,
): Promise<AutoscalerRecord | undefined> {
  const object = await cluster.api.find(addressOf(name), call);
  return object === undefined ? undefined : recordIn(object, name);
}

/** Creates or updates. A dry run only says which it would be. */
export async function storeRecord(
  cluster: Cluster,
  document: CheckedDocument,
  call: Call,
): Promise<{ outcome: StoreOutcome; record?: AutoscalerRecord; previous?: AutoscalerSpec }> {
  for (let attempt = 1; ; attempt++) {
    const stored = await fetchRecord(cluster, document, call);
    if (stored?.deleting) throw new KubetideError('Conflict', `autoscaler ${keyOf(document)} is being deleted`);
    const wanted = toStored(document, stored?.document);
    if (isDeepStrictEqual(wanted, stored?.document)) return { outcome: 'unchanged', record: stored };
    const outcome = stored === undefined ? 'created' : 'configured';
    if (call.dryRun) return { outcome };
    try {
      const writing =
        stored === undefined ? create(cluster, document, wanted, call) : replace(cluster, stored, wanted, call);
      return { outcome, record: await writing, previous: stored?.spec };
    } catch (error) {
      await beforeRetry(error, attempt);
    }
  }
}

/** Writes the document that `change` makes of the record. After a conflict it reads the record and asks again. */
export async function changeRecord(
  cluster: Cluster,
  seen: AutoscalerRecord,
  change: (record: AutoscalerRecord) => JsonObject,
  call: Call,
): Promise<AutoscalerRecord> {
  for (let record: AutoscalerRecord | undefined = seen, attempt = 1; ; attempt++) {
    if (record?.uid !== seen.uid) throw noSuchAutoscaler(keyOf(seen));
    const wanted = change(record);
    if (isDeepStrictEqual(wanted, record.document)) return record;
    try {
      return await replace(cluster, record, wanted, call);
    } catch (error) {
      await beforeRetry(error, attempt);
      record = await fetchRecord(cluster, seen, call);
    }
  }
}

export function changeStatus(
  cluster: Cluster,
  seen: AutoscalerRecord,
  change: (record: AutoscalerRecord) => AutoscalerStatus,
  call: Call,
): Promise<AutoscalerRecord> {
  const withStatus = (record: AutoscalerRecord): JsonObject => {
    const status = change(record);
    return isDeepStrictEqual(status, record.status) ? record.document : overlay(record.document, { status });
  };
  return changeRecord(cluster, seen, withStatus, call);
}

export function recordEvent(cluster: Cluster, record: AutoscalerRecord, event: Omit<KubeEvent, 'object'>): void {
  const { resource, namespace, name } = addressOf(record);
  const object = { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name, uid: record.uid };
  cluster.events.record({ ...event, object });
}

export function noSuchAutoscaler(name: string): KubetideError {
  return new KubetideError('NotFound', `autoscaler ${name} does not exist`);
}

/** Throws unless another writer got in first. */
async function beforeRetry(error: unknown, attempt: number): Promise<void> {
  if (!(hasStatus(error, 409) || hasStatus(error, 404)) || attempt === MOST_ATTEMPTS) throw error;
  await delay(Math.random() * 20 * attempt);
}

/** Touches only `spec`, so the object's labels, annotations and finalizers stay. A stale version is a 409. */
async function replace(
  cluster: Cluster,
  seen: AutoscalerRecord,
  document: JsonObject,
  call: Call,
): Promise<AutoscalerRecord> {
  const patch: JsonPatch = [
    { op: 'replace', path: '/metadata/resourceVersion', value: seen.version },
    { op: 'add', path: '/spec', value: document },
  ];
  const address = addressOf(seen);
  const record = recordIn(await cluster.api.patch(address, patch, call), seen);
  cluster.caches.remember(RECORDS, address, record.version, record);
  return record;
}

async function create(
  cluster: Cluster,
  name: AutoscalerName,
  document: JsonObject,
  call: Call,
): Promise<AutoscalerRecord> {
  const { resource, namespace } = addressOf(name);
  const object = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { name: name.name },
    spec: document,
  };
  const send = (): Promise<unknown> => cluster.api.create({ resource, namespace }, object, call);
  const created = await send().catch(async (error: unknown) => {
    if (!hasStatus(error, 404) || !error.message.startsWith('namespaces ')) return explainMissingCrds(error);
    await cluster.api.create({ resource: NAMESPACES }, { metadata: { name: namespace } }, call);
    return send();
  });
  return recordIn(created, name);
}

function recordIn(object: unknown, name: AutoscalerName): AutoscalerRecord {
  const record = readRecord(object);
  if (record !== undefined) return record;
  throw new KubetideError('Conflict', `the place of autoscaler ${keyOf(name)} is taken by an object of another kind`);
}
