// The package's main entry. It loads neither the worker nor the Kubernetes client.
export { Kubetide, type ConnectOptions } from './client.ts';
export { KubetideError, type Failure, type FailureType } from './domain/errors.ts';

export type { Attribution } from './domain/attribution.ts';
export type { Where } from './domain/where.ts';

export type { PolicyManifest, ScalingPolicyInput } from './domain/policy/schema.ts';
export type { PolicyStatus } from './domain/policy/state.ts';

export type { ChangeResult, ChangeStatus } from './domain/changes/change.ts';
export type { DeletedHpa, HpaDescription, HpaSearch } from './domain/changes/hpa.ts';
export type {
  DeleteHpaInput,
  Extension,
  FindHpasInput,
  HpaRef,
  ResizeHpaInput,
  ScaleTargetInput,
  WakeInput,
} from './domain/changes/input.ts';
export type { TargetResult } from './domain/holds/claim.ts';

export type { HistoryQuery } from './client/history.ts';
export type { TargetRef } from './client/targets.ts';
export type { HistoryEntry } from './domain/history.ts';
export type { Explanation } from './domain/holds/explanation.ts';

export type { InstancesInput } from './client/agents.ts';
export type { InstancesResult } from './domain/agents/change.ts';
export type { FabricStatus } from './domain/agents/fabric.ts';
export type { AgentRef, FollowFabricInput } from './domain/agents/input.ts';
export type { AgentOverview, AgentStatus } from './domain/agents/status.ts';

export type { ScheduleListing } from './domain/schedules/listing.ts';
export type { SchedulesStatus } from './domain/schedules/status.ts';
export type { ListSchedulesInput } from './workflows/list-schedules.ts';
export type { ScalingSchedulesInput } from './workflows/scaling-schedules.ts';

export type { AutoscalerExplanation, AutoscalerRef } from './client/autoscalers.ts';
export type { LoopStatus as AutoscalerLoopStatus } from './domain/autoscaler/loop.ts';
export type { Autoscaler } from './domain/autoscaler/record.ts';
export type { AutoscalerInput } from './workflows/autoscaler.ts';
