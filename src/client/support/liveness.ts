// Whether a worker will answer. Temporal itself waits for one for ever.
import { setTimeout as delay } from 'node:timers/promises';
import type { WorkflowExecutionDescription, WorkflowHandle } from '@temporalio/client';
import { KubetideError } from '../../domain/errors.ts';
import { hasFailingTasks } from '../../domain/failing-tasks.ts';

/** How long a task may lie unclaimed before no worker counts as polling. */
export const WORKER_PATIENCE = 10_000;

const CHECKS = 5;
/** A workflow's start and its first task. */
const UNTOUCHED_HISTORY = 2;

/**
 * Resolves, with the workflow as it then stands, once a task has waited too long for a worker. A worker that goes on
 * taking other tasks is only busy, which shows in the time of the queue's `lastPoll`.
 */
export async function untilUnclaimed(
  handle: WorkflowHandle,
  lastPoll: () => Promise<number>,
  signal: AbortSignal,
): Promise<WorkflowExecutionDescription> {
  let idleChecks = 0;
  let last = { length: 0, poll: 0 };
  for (;;) {
    await delay(WORKER_PATIENCE / CHECKS, undefined, { signal });
    // A check that fails says nothing of the call that it accompanies, which reports its own failures.
    const description = await handle.describe().catch(() => undefined);
    if (description === undefined) continue;
    const isPending = description.raw.pendingWorkflowTask != null;
    const poll = isPending && !hasFailingTasks(description) ? await lastPoll().catch(() => last.poll) : last.poll;
    const isWaiting = isPending && description.historyLength === last.length && poll === last.poll;
    idleChecks = isWaiting ? idleChecks + 1 : 0;
    if (idleChecks === CHECKS) return description;
    last = { length: description.historyLength, poll };
  }
}

export function isUntouched({ historyLength }: WorkflowExecutionDescription): boolean {
  return historyLength <= UNTOUCHED_HISTORY;
}

export function noWorker(namespace: string, taskQueue: string): KubetideError {
  const where = `task queue "${taskQueue}" in Temporal namespace "${namespace}"`;
  return new KubetideError('Unavailable', `no worker is polling ${where}: start one with "kubetide worker"`);
}

export function failingTasks(id: string): KubetideError {
  return new KubetideError('Unavailable', `the tasks of ${id} keep failing: see the workflow in the Temporal UI`);
}
