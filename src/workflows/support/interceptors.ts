import { workflowInfo, type WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { OVERTAKEN_QUERY } from '../../domain/overtaken-query.ts';

/** Temporal's id for a query that comes in a task of its own. */
const LONE_QUERY = 'legacy_query';

/**
 * To answer such a query, SDK 1.28 also runs events that no workflow task has covered yet, with the clock of the last task,
 * and keeps that run for the next task. Its timers are then wrong, and its history may never replay. Failing the query
 * is the one way to have the run thrown away.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let last = { historyLength: 0, historySize: 0 };
  let isAhead = false;
  return {
    internals: [
      {
        activate(input, next): void {
          const jobs = input.activation.jobs ?? [];
          if (isAhead && jobs.some(({ queryWorkflow }) => queryWorkflow?.queryId === LONE_QUERY))
            throw new Error(OVERTAKEN_QUERY);
          if (jobs.some(({ queryWorkflow }) => !queryWorkflow)) {
            // Only the start of a task tells the history's size.
            const { historyLength, historySize, unsafe } = workflowInfo();
            const hasGrown = unsafe.isReplaying && historyLength > last.historyLength;
            isAhead = historySize === last.historySize && (isAhead || hasGrown);
            last = { historyLength, historySize };
          }
          next(input);
        },
      },
    ],
  };
};
