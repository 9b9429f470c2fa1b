import { checkDocument, type CheckedDocument } from '../../domain/autoscaler/document.ts';
import { overlay, type JsonObject } from '../../domain/autoscaler/any-case.ts';
import { AUTOSCALER_KIND, publicPart, type Autoscaler, type AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { checkLimits, DELETED, rivalWarnings } from '../../domain/autoscaler/eligibility.ts';
import { parseUuid } from '../../domain/autoscaler/uuid.ts';
import type { AutoscalerName } from '../../domain/autoscaler/names.ts';
import { isFailure, KubetideError, unlessNotFound } from '../../domain/errors.ts';
import { checkNamespace, checkReplicas } from '../../domain/limits.ts';
import { isNewer } from '../client/cache.ts';
import { findRecord, listRecords } from './reads.ts';
import { scaleWorkload } from './scale.ts';
import { readTarget, type ClusterAccess } from './targets.ts';
import { addressOf, changeRecord, fetchRecord, noSuchAutoscaler, storeRecord, type StoreOutcome } from './writes.ts';
import { clearZeroMark, isStillAtZero } from './zero.ts';

export interface Stored extends AutoscalerName {
  outcome: StoreOutcome;
  /** Absent after a dry run that would have written. */
  autoscaler?: Autoscaler;
  /** The bounds that it had, if it was changed. */
  before?: { min: number; max: number };
  /** What was stored, and is unlikely to be meant. */
  warnings?: string[];
}

export interface Removed {
  deleted: boolean;
  /** The workload that the autoscaler had taken to zero, and the size that it was given back. */
  restored?: { kind: string; name: string; replicas: number };
}

const CACHE_PATIENCE = 3000;

export async function store(
  request: { document?: unknown; namespace?: string; dryRun?: boolean },
  access: ClusterAccess,
): Promise<Stored> {
  const document = checkDocument(request.document, request.namespace);
  await admit(access, document);
  const { outcome, record, previous } = await storeRecord(access.cluster, document, {
    ...access.call,
    dryRun: request.dryRun,
  });
  if (record !== undefined)
    await untilCached(access, record, (seen) => seen !== undefined && !isNewer(record.version, seen.version));
  const { namespace, name, spec } = document;
  const neighbours = await listRecords(access.cluster, access.observer, namespace).catch(unlessNotFound);
  const warnings = rivalWarnings(document, spec.scaleTargetRef, neighbours ?? []);
  const before = previous && { min: previous.minInstance, max: previous.maxInstance };
  return { namespace, name, outcome, autoscaler: record && publicPart(record), before, warnings };
}

/** Writes only the parts that are given, so a caller's old copy of the rest overwrites nothing. */
export async function update(
  { uuid, spec, status }: { uuid: string; spec?: unknown; status?: Partial<AutoscalerStatus> },
  access: ClusterAccess,
): Promise<Autoscaler> {
  const name = parseUuid(uuid);
  checkNamespace(access.limits, name.namespace);
  if (spec !== undefined) await admit(access, checkDocument({ kind: AUTOSCALER_KIND, metadata: name, spec }));
  const change = (latest: AutoscalerRecord): JsonObject =>
    overlay(withUuid(latest, uuid).document, {
      ...(spec !== undefined && { spec }),
      ...(status !== undefined && { status: { ...latest.status, ...status } }),
    });
  const record = withUuid(await fetchRecord(access.cluster, name, access.call), uuid);
  return publicPart(await changeRecord(access.cluster, record, change, access.call));
}

/** The target keeps the size that it has, unless the autoscaler took it to zero: nothing else would bring it back. */
export async function remove(name: AutoscalerName, access: ClusterAccess): Promise<Removed> {
  const { cluster, limits, call } = access;
  checkNamespace(limits, name.namespace);
  const record = await fetchRecord(cluster, name, call);
  if (record === undefined || !(await cluster.api.delete(addressOf(name), record.uid, call))) return { deleted: false };
  // The mark's finalizer keeps the record until the workload is back.
  const left = await fetchRecord(cluster, name, call);
  const restored = left?.uid === record.uid ? await restoreFromZero(access, left) : undefined;
  await untilCached(access, name, (seen) => seen?.uid !== record.uid || seen.deleting);
  return { deleted: true, restored };
}

async function restoreFromZero(access: ClusterAccess, record: AutoscalerRecord): Promise<Removed['restored']> {
  if (record.zeroMark === undefined) return undefined;
  const { target, replicas } = record.zeroMark;
  const isAtZero = await isStillAtZero(access.cluster, record, access.call);
  if (isAtZero) {
    checkReplicas(access.limits, 'minInstance', replicas);
    await scaleWorkload(access, record, { target, from: 0, to: replicas, reason: DELETED });
  }
  await clearZeroMark(access.cluster, record, access.call);
  return isAtZero ? { kind: target.kind, name: target.name, replicas } : undefined;
}

export function withUuid(record: AutoscalerRecord | undefined, uuid: string): AutoscalerRecord {
  if (record?.uuid !== uuid) throw noSuchAutoscaler(uuid);
  return record;
}

/** A target that does not exist yet is admitted, since manifests are applied in any order. */
async function admit(access: ClusterAccess, { namespace, spec }: CheckedDocument): Promise<void> {
  checkLimits(access.limits, namespace, spec);
  if (spec.scaleTargetRef.apiVersion === undefined) return;
  try {
    const { block } = await readTarget(access, namespace, spec.scaleTargetRef);
    if (block?.code === 'OtherScaler') throw new KubetideError('Conflict', block.reason);
  } catch (error) {
    if (!isFailure(error, 'NotFound')) throw error;
  }
}

/** Lets the caller read its own write. */
async function untilCached(
  { observer }: ClusterAccess,
  name: AutoscalerName,
  holds: (seen?: AutoscalerRecord) => boolean,
): Promise<void> {
  const until = Date.now() + CACHE_PATIENCE;
  while (!holds(await findRecord(observer, name)) && Date.now() < until) await observer.nextChange(until);
}
