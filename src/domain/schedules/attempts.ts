import { MINUTE, SECOND } from '../duration.ts';
import { keyOf, type Task } from './plan.ts';
import { backOff } from '../back-off.ts';

interface Attempt {
  task: Task;
  dueAt: number;
  failures: number;
  error?: string;
  isRunning?: boolean;
}

/** Longer than an HPA takes to notice a new size. A gap that it still shows then has been opened again. */
const SECOND_LOOK = 30 * SECOND;
const FIRST_RETRY = SECOND;
const LONGEST_RETRY = 2 * MINUTE;

/**
 * Remembers which tasks have been tried, since a task stays in the plan until a watch shows its effect.
 * Losing this memory costs only some requests: every task is safe to repeat.
 */
export class Attempts {
  #attempts = new Map<string, Attempt>();

  /** A copy in which nothing counts as running, for a caller that will not hear how those attempts end. */
  withoutRunning(): Attempts {
    const copy = new Attempts();
    for (const [key, attempt] of this.#attempts) {
      copy.#attempts.set(key, attempt.isRunning ? { ...attempt, isRunning: false, dueAt: 0 } : attempt);
    }
    return copy;
  }

  /** Those of the planned tasks that are due, which then count as running. What has left the plan is forgotten. */
  begin(tasks: readonly Task[], now: number): Task[] {
    const earlier = this.#attempts;
    this.#attempts = new Map(
      tasks.map((task) => {
        const key = keyOf(task);
        return [key, { dueAt: now, failures: 0, ...earlier.get(key), task }];
      }),
    );
    const due = [...this.#attempts.values()].filter(({ dueAt }) => dueAt <= now);
    for (const attempt of due) Object.assign(attempt, { dueAt: Infinity, isRunning: true });
    return due.map(({ task }) => task);
  }

  succeeded(task: Task, changed: boolean, now: number): void {
    const dueAt = changed && task.type === 'closeGap' ? now + SECOND_LOOK : Infinity;
    this.#attempts.set(keyOf(task), { task, dueAt, failures: 0 });
  }

  failed(task: Task, error: string, now: number): void {
    const failures = this.#attempts.get(keyOf(task))?.failures ?? 0;
    const dueAt = now + backOff({ first: FIRST_RETRY, longest: LONGEST_RETRY }, failures);
    this.#attempts.set(keyOf(task), { task, dueAt, failures: failures + 1, error });
  }

  nextDue(): number {
    return [...this.#attempts.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity);
  }

  failures(): Array<{ task: Task; error: string }> {
    return [...this.#attempts.values()].flatMap(({ task, error }) => (error === undefined ? [] : [{ task, error }]));
  }
}
