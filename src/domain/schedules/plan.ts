import type { Evaluator, ScheduleObject } from './evaluator.ts';
import { demandOf, isIgnoredGap, type Demand, type ScheduledHpa } from './gap.ts';
import { describeObject } from './schedule.ts';

/** What one cluster holds. */
export interface Snapshot {
  schedules: ScheduleObject[];
  hpas: ScheduledHpa[];
  /** The collections that could not be read, and why. What they hold is unknown, not absent. */
  unread: Array<{ subject: string; message: string; isMissing: boolean }>;
}

export interface SetActive {
  type: 'setActive';
  schedule: ScheduleObject;
  active: boolean;
}

/** The HPA's status suggests a gap. The target itself decides whether there is one. */
export interface CloseGap {
  type: 'closeGap';
  hpa: ScheduledHpa;
  demand: Demand;
  tolerance: number;
}

interface Warn {
  type: 'warn';
  schedule: ScheduleObject;
  reason: 'InvalidSchedule' | 'QuestionableSchedule';
  message: string;
}

export type Task = SetActive | CloseGap | Warn;

export interface TaskPlan {
  /** Sizes first. */
  tasks: Task[];
  active: number;
  /** When the next step of any schedule is due. */
  until: number;
}

/** What it takes to bring a cluster in line with its schedules at `now`. */
export function planTasks(snapshot: Snapshot, evaluator: Evaluator, tolerance: number, now: number): TaskPlan {
  const plan: TaskPlan = { tasks: [], active: 0, until: Infinity };
  const values = new Map<string, number>();
  for (const schedule of snapshot.schedules) {
    const evaluation = evaluator.evaluate(schedule, now);
    if (evaluation.error !== undefined) {
      plan.tasks.push({ type: 'warn', schedule, reason: 'InvalidSchedule', message: evaluation.error });
      continue;
    }
    const { state, warning } = evaluation;
    if (warning) plan.tasks.push({ type: 'warn', schedule, reason: 'QuestionableSchedule', message: warning });
    if (state.active !== schedule.active) plan.tasks.push({ type: 'setActive', schedule, active: state.active });
    if (state.active) plan.active++;
    plan.until = Math.min(plan.until, state.until);
    values.set(describeObject(schedule), state.value);
  }
  const gaps: CloseGap[] = [];
  for (const hpa of snapshot.hpas.filter(({ scalesUp }) => scalesUp)) {
    const demand = demandOf(hpa, (schedule) => values.get(describeObject(schedule)));
    const ownTolerance = hpa.tolerance ?? tolerance;
    if (demand !== undefined && isIgnoredGap(demand, hpa.currentReplicas, ownTolerance)) {
      gaps.push({ type: 'closeGap', hpa, demand, tolerance: ownTolerance });
    }
  }
  return { ...plan, tasks: [...gaps, ...plan.tasks] };
}

/** The object that a task is about. */
export function subjectOf(task: Task): { kind: string; namespace?: string; name: string; uid: string } {
  const { namespace, name, uid } = task.type === 'closeGap' ? task.hpa : task.schedule;
  return { kind: task.type === 'closeGap' ? 'HorizontalPodAutoscaler' : task.schedule.kind, namespace, name, uid };
}

/** The same for as long as what the task was planned from stays the same. */
export function keyOf(task: Task): string {
  if (task.type === 'closeGap') return JSON.stringify(task);
  const { uid, resourceVersion, generation } = task.schedule;
  return task.type === 'warn' ? `${uid} ${generation} ${task.message}` : `${uid} ${resourceVersion} ${task.active}`;
}
