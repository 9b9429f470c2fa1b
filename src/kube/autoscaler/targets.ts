import { setImmediate, setTimeout as delay } from 'node:timers/promises';
import type { Block } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import { redact } from '../../domain/redact.ts';
import type { AutoscalerSpec, TargetRef } from '../../domain/autoscaler/spec.ts';
import { bcsTarget, workloadTarget, type Target } from '../../domain/autoscaler/target.ts';
import { messageOf, toFailure, type FailureType } from '../../domain/errors.ts';
import { checkNamespace, checkReplicas, type Limits } from '../../domain/limits.ts';
import { truncate } from '../../domain/text.ts';
import { cached, readBcsTarget } from './reads.ts';
import type { Cluster } from '../client/cluster.ts';
import { readWorkload } from '../holds/baseline.ts';
import type { Observer } from '../client/observer.ts';

export interface Scene {
  cluster: Cluster;
  observer: Observer;
  limits: Limits;
  /** Why this worker must leave the cluster's BCS targets alone. */
  bcsRefusal?: string;
}

export interface Resolved {
  record: AutoscalerRecord;
  target: Target;
}

export function checkLimits(limits: Limits, namespace: string, spec: AutoscalerSpec): void {
  checkNamespace(limits, namespace);
  checkReplicas(limits, 'spec.maxInstance', spec.maxInstance);
}

export async function readTarget({ cluster, observer }: Scene, namespace: string, ref: TargetRef): Promise<Target> {
  const { apiVersion } = ref;
  if (apiVersion !== undefined) {
    return workloadTarget(ref, await readWorkload(cluster, observer, { ...ref, apiVersion, namespace }));
  }
  const { deployment, application } = await readBcsTarget(cached(observer), namespace, ref);
  return bcsTarget(ref, deployment, application);
}

/** Reads that are begun together all outlive a garbage collection, which makes a large pass dearer than its size. */
const AT_ONCE = 50;

/**
 * Each record's target, from the caches. What goes wrong closes that one target. With `patience`, the records whose
 * targets take longer than so many milliseconds are left out.
 */
export async function resolveTargets(
  scene: Scene,
  records: readonly AutoscalerRecord[],
  patience?: number,
): Promise<Resolved[]> {
  const resolved: Resolved[] = [];
  const reads: Array<Promise<unknown>> = [];
  for (const record of records) {
    reads.push(resolve(scene, record).then((target) => resolved.push({ record, target })));
    if (reads.length % AT_ONCE === 0) await setImmediate();
  }
  const all = Promise.all(reads);
  await (patience === undefined ? all : Promise.race([all, delay(patience, undefined, { ref: false })]));
  return withoutRivals(resolved);
}

/** Of two autoscalers for one target, the older scales. */
function withoutRivals(resolved: readonly Resolved[]): Resolved[] {
  const owners = new Map<string, AutoscalerRecord>();
  for (const { record, target } of resolved) {
    if (target.gate !== undefined) continue;
    const rival = owners.get(target.id);
    const isOlder = rival === undefined || record.createdAt + record.name < rival.createdAt + rival.name;
    if (isOlder) owners.set(target.id, record);
  }
  return resolved.map((one) => {
    const owner = one.target.gate === undefined ? owners.get(one.target.id) : undefined;
    if (owner === undefined || owner === one.record) return one;
    return { ...one, target: closed('OtherScaler', `its target is already scaled by autoscaler ${keyOf(owner)}`) };
  });
}

const CODES: Partial<Record<FailureType, Block['code']>> = { NotFound: 'NoTarget', InvalidInput: 'Invalid' };

async function resolve(scene: Scene, { namespace, spec, problem = '', deleting }: AutoscalerRecord): Promise<Target> {
  if (deleting) return closed('Refused', 'it is being deleted');
  if (spec === undefined) return closed('Invalid', problem);
  const isBcs = spec.scaleTargetRef.apiVersion === undefined;
  if (isBcs && scene.bcsRefusal !== undefined) return closed('Refused', scene.bcsRefusal);
  try {
    checkLimits(scene.limits, namespace, spec);
  } catch (error) {
    return closed('Refused', messageOf(error));
  }
  try {
    return await readTarget(scene, namespace, spec.scaleTargetRef);
  } catch (error) {
    const { type, message } = toFailure(error);
    return closed(CODES[type] ?? 'Unavailable', redact(message));
  }
}

function closed(code: Block['code'], reason: string): Target {
  return { gate: { code, reason: truncate(reason, 400) } };
}
