// The messages that the workflows and their callers share. A workflow checks what it is sent, so that is `unknown` here.
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { InstancesResult } from '../../domain/agents/change.ts';
import type { FabricStatus } from '../../domain/agents/fabric.ts';
import type { AgentStatus } from '../../domain/agents/status.ts';
import type { RolloutStatus } from '../../domain/agents/rollout.ts';

export const agentStatusQuery = defineQuery<AgentStatus, [unknown?]>('status');
export const revisionQuery = defineQuery<number>('revision');
export const fabricStatusQuery = defineQuery<FabricStatus, [unknown?]>('status');
export const fabricAppliedUpdate = defineUpdate<FabricStatus, [unknown]>('applied');
export const fabricNewsSignal = defineSignal<[unknown]>('fabricNews');

/** Each way to change an agent's set can be sent as an update, which answers, or as a signal, which needs no worker. */
export const instancesUpdates = {
  set: defineUpdate<InstancesResult, [unknown]>('setInstances'),
  add: defineUpdate<InstancesResult, [unknown]>('addInstances'),
  remove: defineUpdate<InstancesResult, [unknown]>('removeInstances'),
};
export const instancesSignals = {
  set: defineSignal<[unknown]>('setInstances'),
  add: defineSignal<[unknown]>('addInstances'),
  remove: defineSignal<[unknown]>('removeInstances'),
};

export const rolloutStatusQuery = defineQuery<RolloutStatus, [unknown?]>('status');
export const rolloutUpdates = {
  pause: defineUpdate<RolloutStatus, [unknown]>('pause'),
  resume: defineUpdate<RolloutStatus, [unknown]>('resume'),
};
