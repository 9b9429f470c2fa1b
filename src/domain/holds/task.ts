// What a pass wants of one group, as plain data, so that it can be planned again after the group has changed.
import { KubetideError } from '../errors.ts';
import { decide, isInvolved, releaseOnly, type ClaimOnGroup, type Progress } from './decide.ts';
import { NO_HOLD_LIMITS, type Edit } from './edit.ts';
import { planGroup, type GroupPlan } from './group-plan.ts';
import type { Group } from './group.ts';
import { NOBODY } from './hold.ts';
import { nameOf, type Scalable } from './scalable.ts';

export type Intent =
  | ({ type: 'claim' } & ClaimOnGroup)
  /** The same edit whatever becomes of the group. It places no hold, so no limit applies. */
  | { type: 'edit'; edit: Edit }
  /** A new baseline for the workload, unless it has come to have neither that nor `expect`. */
  | { type: 'baseline'; replicas: number; expect?: number };

export interface Task {
  group: Group;
  /** The object that results and Events name. */
  subject: Scalable;
  intent: Intent;
}

export interface TaskPlan {
  /** Beside a refusal, it only takes holds off. */
  plan?: GroupPlan;
  refusal?: KubetideError;
}

export function planTask({ group, intent }: Omit<Task, 'subject'>, now: number, written: Progress = 'no'): TaskPlan {
  const limits = intent.type === 'claim' ? intent.limits : NO_HOLD_LIMITS;
  try {
    return { plan: planGroup(group, editFor(group, intent, now, written), { now, limits }), refusal: undefined };
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    if (intent.type !== 'claim' || !isInvolved(group, intent.owner)) return { plan: undefined, refusal: error };
    // No limit keeps a hold that has ended from coming off.
    const edit = releaseOnly(group, intent, now);
    return { ...planTask({ group, intent: { type: 'edit', edit } }, now), refusal: error };
  }
}

/** The group as it is, with other people's changes taken in as the next write would. */
export function planNothing(group: Group, now: number): GroupPlan {
  return planGroup(group, { owner: NOBODY }, { now, limits: NO_HOLD_LIMITS });
}

/** The replicas that the group's workload has without holds. */
export function baselineReplicas(group: Group, now: number): number {
  const member = planNothing(group, now).members.find(({ object }) => object === group.workload);
  return member?.ledger?.baseline.replicas ?? group.workload?.values.replicas ?? 1;
}

function editFor(group: Group, intent: Intent, now: number, written: Progress): Edit {
  if (intent.type === 'claim') return decide(group, intent, now, written);
  if (intent.type === 'edit') return intent.edit;
  if (written === 'yes' || group.workload === undefined) return { owner: NOBODY };
  const { replicas, expect } = intent;
  const found = baselineReplicas(group, now);
  if (expect === undefined || found === expect || found === replicas) return { owner: NOBODY, baseline: { replicas } };
  throw new KubetideError('Conflict', `the size of ${nameOf(group.workload)} is ${found}, not the expected ${expect}`);
}
