import { truncate } from '../text.ts';
import type { BcsApplication, BcsDeployment } from './bcs.ts';
import type { Block } from './loop.ts';
import type { TargetRef } from './spec.ts';
import { isAtMarkedZero, type ZeroMark } from './zero.ts';

/** The status of a workload that its autoscaler has taken to zero. */
export const IDLE = 'Idle';

/** A target that may be scaled now. */
export interface ScalableTarget {
  block?: undefined;
  /** The same for two autoscalers that would scale the same thing. */
  id: string;
  status: string;
  /** The size that the autoscaler edits: a workload's baseline. */
  size: number;
  /** The size that runs and is measured. A hold keeps it apart from `size`. */
  live: number;
  /** How many of a workload's pods are Ready. */
  ready?: number;
  /** Set if the autoscaler has taken the workload to zero and can no longer watch over it: why, and its new size. */
  restore?: { to: number; reason: string };
  /** Set for a BCS target. */
  application?: BcsApplication;
}

export interface BlockedTarget {
  block: Block;
  /** Absent if there is nothing to write down. */
  status?: string;
  live?: number;
}

export type Target = ScalableTarget | BlockedTarget;

/** `deployment` counts only if `ref` names one; `application` is then the deployment's. */
export function bcsTarget(ref: TargetRef, deployment?: BcsDeployment, application?: BcsApplication): Target {
  if (ref.kind === 'deployment') {
    if (deployment === undefined) return blocked('NoTarget', `deployment ${ref.name} does not exist`);
    if (deployment.status !== 'Running') return notRunning('deployment', deployment);
    if (deployment.application === undefined) return blocked('NoTarget', `deployment ${ref.name} has no application`);
  }
  if (application === undefined)
    return blocked('NoTarget', `application ${deployment?.application ?? ref.name} does not exist`);
  const { namespace, name, status, instances } = application;
  if (status !== 'Running' && status !== 'Abnormal') return notRunning('application', application);
  return { id: `${namespace}/${name}`, status, size: instances, live: instances, application };
}

interface Workload {
  uid: string;
  replicas: number;
  baseline: number;
  ready?: number;
  scaler?: { kind: string; name: string };
}

export function workloadTarget({ kind, name }: TargetRef, workload: Workload | undefined, mark?: ZeroMark): Target {
  if (workload === undefined) return blocked('NoTarget', `${kind} ${name} does not exist`);
  const { uid, replicas, baseline, ready, scaler } = workload;
  if (mark !== undefined && isAtMarkedZero(mark, workload)) {
    // An HPA leaves a workload at zero alone, so it must be given one that runs.
    const restore = scaler && { to: mark.replicas, reason: `${scaler.kind} ${scaler.name} now scales it` };
    return { id: uid, status: IDLE, size: 0, live: replicas, ready, restore };
  }
  if (scaler) return blocked('OtherScaler', `${kind} ${name} is already scaled by ${scaler.kind} ${scaler.name}`);
  if (replicas === 0 || baseline === 0) {
    const reason = `${kind} ${name} ${baseline === 0 ? 'has been scaled to zero by someone else' : 'is asleep'}`;
    return { block: { code: 'Asleep', reason }, status: 'Asleep', live: replicas };
  }
  return { id: uid, status: 'Running', size: baseline, live: replicas, ready };
}

export function blocked(code: Block['code'], reason: string): BlockedTarget {
  return { block: { code, reason: truncate(reason, 400) } };
}

function notRunning(kind: string, { name, status }: { name: string; status: string }): BlockedTarget {
  return { block: { code: 'NotRunning', reason: `${kind} ${name} is ${status}` }, status };
}
