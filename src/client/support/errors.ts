import { ApplicationFailure, isGrpcServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { FAILURE_TYPES, KubetideError, messageOf, type FailureType } from '../../domain/errors.ts';
import { CODEC_VARIABLE } from '../payload-codec.ts';

/** By gRPC's codes PERMISSION_DENIED, RESOURCE_EXHAUSTED and UNAUTHENTICATED. */
const GRPC_FAILURES: Readonly<Record<number, FailureType>> = { 7: 'Forbidden', 8: 'LimitExceeded', 16: 'Forbidden' };

/** Whatever Temporal's client throws, as one of the seven failure types. `subject` names the workflow for people. */
export function toKubetideError(error: unknown, subject: string): KubetideError {
  let last = error;
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof KubetideError) return cause;
    if (cause instanceof WorkflowNotFoundError) return new KubetideError('NotFound', `${subject} is not running`);
    if (cause.message.startsWith('Unknown encoding')) {
      const advice = `cannot be read without the workers' payload codec: set ${CODEC_VARIABLE}`;
      return new KubetideError('InvalidInput', `${subject} ${advice}`, { cause: error });
    }
    const name = cause instanceof ApplicationFailure ? cause.type : undefined;
    const type = FAILURE_TYPES.find((known) => known === name);
    if (type !== undefined) return new KubetideError(type, cause.message, { cause: error });
    last = cause;
  }
  const message = isGrpcServiceError(last) ? `Temporal: ${last.details}` : `${subject}: ${messageOf(last)}`;
  return new KubetideError(grpcFailureType(last), message, { cause: error });
}

/** By gRPC's codes UNKNOWN, DEADLINE_EXCEEDED, FAILED_PRECONDITION, ABORTED and INTERNAL. */
const GIVEN_UP = [2, 4, 9, 10, 13];

/** Whether Temporal took the call and then broke it off, as when it is overloaded or has to repeat a workflow task. */
export function wasGivenUp(error: unknown): boolean {
  if (isGrpcServiceError(error) && GIVEN_UP.includes(error.code)) return true;
  return error instanceof Error && wasGivenUp(error.cause);
}

export function grpcFailureType(error: unknown): FailureType {
  return (isGrpcServiceError(error) && GRPC_FAILURES[error.code]) || 'Unavailable';
}
