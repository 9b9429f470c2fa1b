import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  rootCause,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { FAILURE_TYPES, KubetideError, messageOf, type Failure } from '../../domain/errors.ts';

/** The failure of a domain rule or of an activity, as plain data. Anything else, cancellation too, is thrown on. */
export function failureOf(error: unknown): Failure {
  if (error instanceof KubetideError) return { type: error.type, message: error.message };
  if (isCancellation(error) || !(error instanceof ActivityFailure || error instanceof ApplicationFailure)) throw error;
  // Only a cluster's own task queue has this timeout, apart from the doctor's.
  if (error.cause instanceof TimeoutFailure && error.cause.timeoutType === 'SCHEDULE_TO_START')
    return { type: 'Unavailable', message: 'no worker that serves the cluster took the task in time' };
  let cause: unknown = error;
  while (cause instanceof Error && !(cause instanceof ApplicationFailure)) cause = cause.cause;
  const name = cause instanceof ApplicationFailure ? cause.type : undefined;
  const type = FAILURE_TYPES.find((known) => known === name) ?? 'Unavailable';
  return { type, message: rootCause(error) ?? messageOf(error) };
}

/** Throws what callers are promised: an `ApplicationFailure` of one of the seven types. */
export function fail(error: unknown): never {
  const { type, message } = failureOf(error);
  throw ApplicationFailure.nonRetryable(message, type);
}

/**
 * Makes a workflow of `run`. A `KubetideError` fails the workflow; any other error only fails its task, as a bug should.
 * A second argument is state that skips admission, so it is dropped unless an earlier run has passed it on.
 */
export function workflow<Args extends [input?: unknown, carried?: unknown], Result>(
  run: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return (...args) => {
    if (!hasContinuedAsNew()) args.splice(1);
    return run(...args).catch(fail);
  };
}

/** Retries and cron runs also follow an earlier run, but repeat the caller's arguments. A reset keeps these facts. */
function hasContinuedAsNew(): boolean {
  const { continuedFromExecutionRunId, attempt, cronSchedule } = workflowInfo();
  return continuedFromExecutionRunId !== undefined && attempt === 1 && cronSchedule === undefined;
}
