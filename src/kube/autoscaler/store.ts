import { checkDocument, type CheckedDocument } from '../../domain/autoscaler/document.ts';
import { overlay, type JsonObject } from '../../domain/autoscaler/any-case.ts';
import { AUTOSCALER_KIND, publicPart, type Autoscaler, type AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import { parseUuid } from '../../domain/autoscaler/uuid.ts';
import type { AutoscalerName } from '../../domain/autoscaler/names.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { checkNamespace } from '../../domain/limits.ts';
import { findRecord } from './reads.ts';
import {
  addressOf,
  changeRecord,
  fetchRecord,
  noSuchAutoscaler,
  storeRecord,
  type StoreOutcome,
} from './writes.ts';
import { isNewer } from '../client/cache.ts';
import type { Attempt } from '../../activities/support/attempt.ts';
import { checkLimits, readTarget, type Scene } from './targets.ts';

export interface Stored extends AutoscalerName {
  outcome: StoreOutcome;
  /** Absent after a dry run that would have written. */
  autoscaler?: Autoscaler;
}

const CACHE_PATIENCE = 3000;

export async function store(
  request: { document?: unknown; namespace?: string; dryRun?: boolean },
  scene: Scene,
  attempt: Attempt,
): Promise<Stored> {
  const document = checkDocument(request.document, request.namespace);
  await admit(scene, document);
  const { outcome, record } = await storeRecord(scene.cluster, document, { ...attempt, dryRun: request.dryRun });
  if (record !== undefined)
    await untilCached(scene, record, (seen) => seen !== undefined && !isNewer(record.version, seen.version));
  return { namespace: document.namespace, name: document.name, outcome, autoscaler: record && publicPart(record) };
}

/** Writes only the parts that are given, so a caller's old copy of the rest overwrites nothing. */
export async function update(
  { uuid, spec, status }: { uuid: string; spec?: unknown; status?: Partial<AutoscalerStatus> },
  scene: Scene,
  attempt: Attempt,
): Promise<Autoscaler> {
  const name = parseUuid(uuid);
  checkNamespace(scene.limits, name.namespace);
  if (spec !== undefined) await admit(scene, checkDocument({ kind: AUTOSCALER_KIND, metadata: name, spec }));
  const change = (latest: AutoscalerRecord): JsonObject =>
    overlay(withUuid(latest, uuid).document, {
      ...(spec !== undefined && { spec }),
      ...(status !== undefined && { status: { ...latest.status, ...status } }),
    });
  const record = withUuid(await fetchRecord(scene.cluster, name, attempt), uuid);
  return publicPart(await changeRecord(scene.cluster, record, change, attempt));
}

/** The target keeps the size that it has. */
export async function remove(name: AutoscalerName, scene: Scene, attempt: Attempt): Promise<{ deleted: boolean }> {
  checkNamespace(scene.limits, name.namespace);
  const record = await fetchRecord(scene.cluster, name, attempt);
  const deleted = record !== undefined && (await scene.cluster.api.delete(addressOf(name), record.uid, attempt));
  if (deleted) await untilCached(scene, name, (seen) => seen?.uid !== record.uid || seen.deleting);
  return { deleted };
}

export function withUuid(record: AutoscalerRecord | undefined, uuid: string): AutoscalerRecord {
  if (record?.uuid !== uuid) throw noSuchAutoscaler(uuid);
  return record;
}

/** A target that does not exist yet is admitted, since manifests are applied in any order. */
async function admit(scene: Scene, { namespace, spec }: CheckedDocument): Promise<void> {
  checkLimits(scene.limits, namespace, spec);
  if (spec.scaleTargetRef.apiVersion === undefined) return;
  try {
    const { gate } = await readTarget(scene, namespace, spec.scaleTargetRef);
    if (gate?.code === 'OtherScaler') throw new KubetideError('Conflict', gate.reason);
  } catch (error) {
    if (!isFailure(error, 'NotFound')) throw error;
  }
}

/** Lets the caller read its own write. */
async function untilCached(
  { observer }: Scene,
  name: AutoscalerName,
  holds: (seen?: AutoscalerRecord) => boolean,
): Promise<void> {
  const until = Date.now() + CACHE_PATIENCE;
  while (!holds(await findRecord(observer, name)) && Date.now() < until) await observer.nextChange(until);
}
