// Which tasks of a pass go to the API server, and in what order.
import { isWaiting } from './pass.ts';
import { needs, type TaskProgress } from './progress.ts';

/** The tasks that have something to write. Those that only note a wait come after the sizes. */
export function dueOf(tasks: readonly TaskProgress[]): TaskProgress[] {
  const due = interleaveByNamespace(tasks.filter(needs('write')));
  return [...due.filter((task) => !isWaiting(task)), ...due.filter(isWaiting)];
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
