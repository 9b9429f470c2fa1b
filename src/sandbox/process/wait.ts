import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';

const PATIENCE = 2 * MINUTE;

/** Polls until `check` neither throws nor answers false. `signal` ends the wait with its reason. */
export async function waitUntil(what: string, check: () => unknown, signal?: AbortSignal): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  for (let cause = ''; ; await sleep(100)) {
    signal?.throwIfAborted();
    try {
      if ((await check()) !== false) return;
    } catch (error) {
      cause = `: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) {
      throw new KubetideError('Unavailable', `waited ${formatDuration(PATIENCE)} in vain until ${what}${cause}`);
    }
  }
}
