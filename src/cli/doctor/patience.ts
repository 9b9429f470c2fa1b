import { setTimeout as delay } from 'node:timers/promises';
import { formatDuration } from '../../domain/duration.ts';
import { KubetideError, toFailure, type Failure } from '../../domain/errors.ts';

export type Answer<T> = { value: T; failure?: never } | { value?: never; failure: Failure };

/** The result or failure of `work`, or a failure once the time is up. */
export function within<T>(milliseconds: number, work: () => Promise<T>): Promise<Answer<T>> {
  const done = new AbortController();
  const timeout = delay(milliseconds, undefined, { signal: done.signal }).then(() => {
    throw new KubetideError('Unavailable', `no answer within ${formatDuration(milliseconds)}`);
  });
  return Promise.race([work(), timeout])
    .then(
      (value) => ({ value }),
      (error: unknown) => ({ failure: toFailure(error) }),
    )
    .finally(() => done.abort());
}
