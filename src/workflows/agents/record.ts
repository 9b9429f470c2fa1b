import { patched } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.ts';
import type { ClusterRef } from '../../domain/where.ts';
import type { AgentState } from './state.ts';

/** `promptly` or `persistently`. */
export type Caller = (cluster: ClusterRef, summary: string) => Activities;

/** False while a run of the first release replays. Such a run writes its record as soon as it has caught up. */
export function keepsRecord(): boolean {
  return patched('agent-record');
}

/** Brings the cluster's record of the set up to date. */
export async function record(agent: AgentState, call: Caller, { isStopped = false } = {}): Promise<void> {
  const { cluster } = agent.carried.target;
  const { set, place } = agent;
  if (set.needsInheritance) {
    set.inherit(
      await call(cluster, 'Read the set that this one replaces').readStoredSet({ ...place, isOptional: true }),
    );
  }
  const { ids, settings } = set.desired;
  if (agent.recordedIds === ids && agent.recordDigest !== undefined && !set.hasUnrecordedChanges && !isStopped) return;
  const changes = set.takeChanges();
  const task = { ...place, ids, settings, newcomers: set.choresFor(set.desired).newcomers, isStopped, changes };
  try {
    agent.carried.record = await call(cluster, `Record the ${isStopped ? 'stop' : 'set'} in the cluster`).recordAgent(
      task,
    );
    agent.recordedIds = ids;
  } catch (error) {
    set.putBack(changes);
    throw error;
  }
}
