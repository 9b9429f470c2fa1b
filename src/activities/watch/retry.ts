import { setTimeout as delay } from 'node:timers/promises';
import { backOff } from '../../domain/back-off.ts';
import { SECOND } from '../../domain/duration.ts';

const RETRY = { first: SECOND / 2, longest: 5 * SECOND };

/** Repeats `work` until it succeeds, `signal` is aborted, or `onError` throws. */
export async function retrying<T>(
  signal: AbortSignal,
  work: () => Promise<T>,
  onError: (error: unknown) => void,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      onError(error);
    }
    await delay(backOff(RETRY, failures), undefined, { signal });
  }
}
