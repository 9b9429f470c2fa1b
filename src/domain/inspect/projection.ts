// What sizes will be. These run the planner on objects in memory, and so have no rules of their own.
import type { OpenWindow } from '../calendar/ask.ts';
import { NO_HOLD_LIMITS } from '../holds/edit.ts';
import { planGroup } from '../holds/group-plan.ts';
import type { Group } from '../holds/group.ts';
import { NOBODY, type HoldRequest } from '../holds/hold.ts';
import { formatLedger } from '../holds/ledger-format.ts';
import { HELD_LABEL } from '../holds/ledger.ts';
import { afterStep, begin, nextStep } from '../holds/progress.ts';
import { podsOf, type Scalable, type Shape, type Values } from '../holds/scalable.ts';
import type { Step } from '../holds/step.ts';
import { planTask, type Intent } from '../holds/task.ts';
import { isScaler, PLAIN } from '../kinds/shape.ts';

/** All that decides a target's size, beside holds. */
export interface Sizing extends Pick<Scalable, 'frozenBy' | 'hasOldPods' | 'hazards'> {
  /** That of the scaler, if there is one. */
  shape: Shape;
  /** Under a scaler, it has the workload's replicas too. */
  baseline: Values;
  /** The worker's cap. */
  maxReplicas?: number;
}

/** More than any task needs. */
const MOST_STEPS = 16;

export function holdsOfWindows(open: readonly OpenWindow[]): HoldRequest[] {
  return open.map(({ name, ask, until }) => ({ id: name, ask, until }));
}

/** The size that these holds would give a target that has none, and where they would do less than they ask. */
export function project(sizing: Sizing, holds: readonly HoldRequest[]): { values: Values; notes: string[] } {
  const limits = { ...NO_HOLD_LIMITS, maxReplicas: sizing.maxReplicas ?? Infinity };
  const edit = { owner: NOBODY, holds: holds.map((hold) => ({ ...hold, until: Infinity })) };
  const { members, after } = planGroup(groupOf(sizing), edit, { now: 0, limits });
  return { values: onceScaled(sizing.shape, after), notes: members.flatMap(({ notes }) => notes) };
}

/** The size once the scaler, if there is one, has brought the replicas within its bounds. */
export function onceScaled(shape: Shape, values: Values): Values {
  return values.replicas === undefined || !isScaler(shape) ? values : { ...values, replicas: podsOf(shape, values) };
}

/** The group after a pass at this time, if every patch goes through. */
export function afterPass(group: Group, intent: Intent, now: number): Group {
  const subject = group.workload ?? group.scaler;
  if (subject === undefined) return group;
  let task = begin({ group, subject, intent, ...planTask({ group, intent }, now) }, NOBODY);
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const next = nextStep(task, 'tidy');
    if (next === undefined) break;
    task = afterStep(task, next.object, next.step, patched(next.object, next.step), now);
  }
  return task.group;
}

/** A target with no ledger, at its baseline. */
export function groupOf({ shape, baseline, frozenBy, hasOldPods, hazards }: Sizing): Group {
  const blank = { apiVersion: '', kind: '', namespace: '', name: '', uid: '', labels: {}, managers: [] };
  const { replicas, ...own } = baseline;
  const pods = { ready: replicas ?? 1, total: replicas ?? 1, observed: true };
  if (!isScaler(shape)) return { workload: { ...blank, shape, values: baseline, pods, hasOldPods, hazards } };
  return {
    scaler: { ...blank, shape, values: own, frozenBy, scales: blank },
    workload:
      replicas === undefined ? undefined : { ...blank, shape: PLAIN, values: { replicas }, pods, hasOldPods, hazards },
  };
}

function patched(object: Scalable, step: Step): Scalable {
  const tidied = { ...object, managers: [], downscaled: undefined };
  if (step.type === 'tidy') return step.last ? { ...tidied, labels: {}, ledgerText: undefined } : tidied;
  const { label, annotation } = formatLedger(object, step.ledger);
  return { ...tidied, values: step.ledger.written, labels: { [HELD_LABEL]: label }, ledgerText: annotation };
}
