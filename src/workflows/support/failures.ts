import { ActivityFailure, ApplicationFailure, isCancellation, rootCause } from '@temporalio/workflow';
import { FAILURE_TYPES, KubetideError, messageOf, type Failure } from '../../domain/errors.ts';

/** The failure of a domain rule or of an activity, as plain data. Anything else, cancellation too, is thrown on. */
export function failureOf(error: unknown): Failure {
  if (error instanceof KubetideError) return { type: error.type, message: error.message };
  if (isCancellation(error) || !(error instanceof ActivityFailure || error instanceof ApplicationFailure)) throw error;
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

/** Makes a workflow of `run`. A `KubetideError` fails the workflow; any other error only fails its task, as a bug should. */
export function workflow<Args extends unknown[], Result>(
  run: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return (...args) => run(...args).catch(fail);
}
