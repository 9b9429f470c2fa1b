import { redact } from '../../domain/redact.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { activity, type Attempt } from '../support/attempt.ts';

/** An activity whose outages are reported without the address that did not answer. */
export function discreetActivity<Input, Output>(
  work: (input: Input, attempt: Attempt) => Promise<Output>,
): (input: Input) => Promise<Output> {
  return activity((input, attempt) =>
    work(input, attempt).catch((error: unknown) => {
      if (!isFailure(error, 'Unavailable')) throw error;
      throw new KubetideError(error.type, redact(error.message), { retryable: error.retryable });
    }),
  );
}
