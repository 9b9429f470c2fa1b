// Which tasks of a pass go to the API server, and in what order.
import { hasStep } from './group.ts';
import type { Worked } from './report.ts';
import type { Step } from './step.ts';

export function needs(type: Step['type']): (task: Worked) => boolean {
  return ({ plan, error }) => error === undefined && plan !== undefined && hasStep(plan, type);
}

/** One task of each namespace after another, so that a large namespace, or one that hangs, keeps no other waiting. */
export function interleaveByNamespace<Task extends { subject: { namespace: string } }>(tasks: readonly Task[]): Task[] {
  const seen = new Map<string, number>();
  const queued = tasks.map((task) => {
    const turn = seen.get(task.subject.namespace) ?? 0;
    seen.set(task.subject.namespace, turn + 1);
    return { task, turn };
  });
  return queued.toSorted((a, b) => a.turn - b.turn).map(({ task }) => task);
}
