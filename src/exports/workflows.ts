// The entry `kubetide/workflows`, for a team's own bundle and for typed children.
import type { ScalingPolicyInput } from '../domain/policies/schema.ts';
import type { PolicyStatus } from '../domain/policies/state.ts';
import type { Where } from '../domain/where.ts';
import * as all from '../workflows/index.ts';

/** @internal A worker needs every workflow, also those that only the command and the client start. */
export * from '../workflows/index.ts';

/** A workflow as callers see it: without the state that it passes to itself when it continues as new. */
type Started<Run extends (input: never) => unknown> = (input: Parameters<Run>[0]) => ReturnType<Run>;

export const scalingPolicy: (input: ScalingPolicyInput) => Promise<PolicyStatus> = all.scalingPolicy;
export const describeHpa: Started<typeof all.describeHpa> = all.describeHpa;
export const findHpas: Started<typeof all.findHpas> = all.findHpas;
export const deleteHpa: Started<typeof all.deleteHpa> = all.deleteHpa;
export const resizeHpa: Started<typeof all.resizeHpa> = all.resizeHpa;
export const scaleTarget: Started<typeof all.scaleTarget> = all.scaleTarget;
export const wake: Started<typeof all.wake> = all.wake;
export const reconcileAgent: Started<typeof all.reconcileAgent> = all.reconcileAgent;
export const addInstances: Started<typeof all.addInstances> = all.addInstances;
export const removeInstances: Started<typeof all.removeInstances> = all.removeInstances;
export const rollOutAgent: Started<typeof all.rollOutAgent> = all.rollOutAgent;
export const followFabric: Started<typeof all.followFabric> = all.followFabric;
export const scalingSchedules: Started<typeof all.scalingSchedules> = all.scalingSchedules;
export const autoscaler: Started<typeof all.autoscaler> = all.autoscaler;
export const listSchedules: Started<typeof all.listSchedules> = all.listSchedules;
export const autoscalerStore: typeof all.autoscalerStore = all.autoscalerStore;
export const sweep: (where: Where) => Promise<never> = all.sweep;

// `executeChild(resizeHpa, …)` takes the workflow's type from the function's name, and a wrapped function has none.
for (const [name, run] of Object.entries(all)) Object.defineProperty(run, 'name', { value: name });
