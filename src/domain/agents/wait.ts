// Waiting until added ids are Ready, and removed ones are gone.
import { fitting } from '../payload.ts';
import { someOf } from '../text.ts';
import { nameIds } from './audit.ts';
import type { Verb } from './change.ts';
import type { Ids, Wanted } from './ids.ts';
import type { AgentObjects } from './objects.ts';
import { podStatuses } from './report.ts';
import { instanceStatus, type InstanceStatus } from './status.ts';
import type { AgentPlace } from './task.ts';

export interface WaitTask extends AgentPlace {
  verb: Verb;
  ids: Ids;
  deadline: number;
}

export interface WaitResult {
  outcome: 'agreed' | 'superseded' | 'pending';
  /** The instances that were added or set. Of a very large change, only the first. */
  instances: InstanceStatus[];
  /** What is still awaited. */
  problem?: string;
}

const MAX_RESULT_BYTES = 128 * 1024;

/** How far a change has come. `problem` is undefined once it is complete. */
export function progressOf(
  { verb, namespace }: Pick<WaitTask, 'verb' | 'namespace'>,
  wanted: Wanted,
  objects: AgentObjects,
): Omit<WaitResult, 'outcome'> & { missing: Ids } {
  const hashes = new Set(wanted.map(({ hash }) => hash));
  const leaving = verb === 'add' ? [] : objects.pods.filter(({ hash }) => hashes.has(hash) === (verb === 'remove'));
  const statusOf = podStatuses(objects);
  const instances = verb === 'remove' ? [] : wanted.map((one) => instanceStatus(namespace, one, statusOf(one)));
  const finished = new Set(
    objects.templates[0]?.runsOnce ? objects.pods.flatMap((pod) => (pod.hasSucceeded ? pod.hash : [])) : [],
  );
  const unready = instances.filter(({ state, hash }) => state !== 'running' && !finished.has(hash));
  const names = new Map(wanted.map(({ id, hash }) => [hash, id]));
  const awaited = [
    ...unready.map(({ id, state, reason }) => `${nameIds([id])} is ${state}${reason ? ` (${reason})` : ''}`),
    ...leaving.map(({ id, hash, name }) => `${nameIds([id ?? names.get(hash) ?? name])} still has a pod`),
  ];
  return {
    instances: fitting(instances, MAX_RESULT_BYTES),
    problem: someOf(awaited) || undefined,
    missing: unready.filter(({ state }) => state === 'missing').map(({ id }) => id),
  };
}
