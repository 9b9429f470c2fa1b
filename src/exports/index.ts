// The package's main entry. It loads neither the worker nor the Kubernetes client.
export { Kubetide, type ConnectOptions } from '../client/kubetide.ts';
export { KubetideError, type Failure, type FailureType } from '../domain/errors.ts';

export type { Attribution } from '../domain/attribution.ts';
export type { Where } from '../domain/where.ts';

export type { PolicyManifest, ScalingPolicyInput } from '../domain/policies/schema.ts';
export type { PolicyStatus } from '../domain/policies/state.ts';

export type { ChangeResult, ChangeStatus, HoldResult } from '../domain/changes/change.ts';
export type { DeletedHpa, HpaDescription, HpaSearch } from '../domain/changes/hpa.ts';
export type {
  DeleteHpaInput,
  Extension,
  FindHpasInput,
  HpaRef,
  ResizeHpaInput,
  ScaleTargetInput,
  WakeInput,
} from '../domain/changes/input.ts';
export type { TargetResult } from '../domain/holds/claim.ts';

export type { HistoryQuery } from '../client/inspect/history.ts';
export type { TargetRef } from '../client/inspect/targets.ts';
export type { HistoryEntry } from '../domain/inspect/history.ts';
export type { Explanation } from '../domain/inspect/explanation.ts';

export type { InstancesInput } from '../client/agents/index.ts';
export type { InstancesResult } from '../domain/agents/change.ts';
export type { FabricStatus } from '../domain/agents/fabric.ts';
export type { AgentRef, FollowFabricInput, RolloutInput } from '../domain/agents/input.ts';
export type { RolloutStatus } from '../domain/agents/rollout.ts';
export type { AgentOverview, AgentStatus } from '../domain/agents/status.ts';

export type { ScheduleListing } from '../domain/schedules/listing.ts';
export type { SchedulesStatus } from '../domain/schedules/status.ts';
export type { ListSchedulesInput } from '../workflows/schedules/list.ts';
export type { ScalingSchedulesInput } from '../workflows/schedules/workflow.ts';

export type { AutoscalerExplanation, AutoscalerRef } from '../client/autoscaler/index.ts';
export type { LoopStatus as AutoscalerLoopStatus } from '../domain/autoscaler/loop.ts';
export type { Autoscaler } from '../domain/autoscaler/record.ts';
export type { AutoscalerInput } from '../workflows/autoscaler/workflow.ts';
