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
