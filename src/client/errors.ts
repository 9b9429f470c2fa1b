import { ApplicationFailure, isGrpcServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { FAILURE_TYPES, KubetideError, messageOf } from '../domain/errors.ts';

const RESOURCE_EXHAUSTED = 8;
const REFUSED = [7, 16];

/** Whatever Temporal's client throws, as one of the seven failure types. `subject` names the workflow for people. */
export function toKubetideError(error: unknown, subject: string): KubetideError {
  let last = error;
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof KubetideError) return cause;
    if (cause instanceof WorkflowNotFoundError) return new KubetideError('NotFound', `${subject} is not running`);
    const name = cause instanceof ApplicationFailure ? cause.type : undefined;
    const type = FAILURE_TYPES.find((known) => known === name);
    if (type !== undefined) return new KubetideError(type, cause.message, { cause: error });
    last = cause;
  }
  if (!isGrpcServiceError(last))
    return new KubetideError('Unavailable', `${subject}: ${messageOf(last)}`, { cause: error });
  const code: number = last.code;
  const type = code === RESOURCE_EXHAUSTED ? 'LimitExceeded' : REFUSED.includes(code) ? 'Forbidden' : 'Unavailable';
  return new KubetideError(type, `Temporal: ${last.details}`, { cause: error });
}
