import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { ABSENT_AFTER, isRollCallDue, type Roster } from '../../domain/watch/roster.ts';
import { RollCall } from './owners.ts';
import { newWorkerId, reportPresence } from './presence.ts';
import { retrying } from './retry.ts';

const INTERVAL = 3 * SECOND;
/** Temporal forgets all pollers when it restarts, so a roster counts only once the others have had time to report. */
const ROUNDS_TO_SETTLE = 2;
/** Temporal's list of workflows lags, so a roll call is repeated after this long for those that it lacked. */
const LIST_LAG = MINUTE;

/** Keeps this worker on the roster and, while it is the oldest there, calls the roll when another goes. */
export class Attendance {
  readonly worker = newWorkerId();
  readonly #taskQueue: string;
  readonly #log: Log;
  #isPresent = false;
  #rollCall = new AbortController();

  constructor(taskQueue: string, log: Log) {
    this.#taskQueue = taskQueue;
    this.#log = log;
  }

  /** Whether the others would miss this worker. */
  get isPresent(): boolean {
    return this.#isPresent;
  }

  /** Runs until `signal` is aborted. `onReturn` is called when the others may have taken this worker for gone. */
  async keep(client: Client, signal: AbortSignal, onReturn: () => void): Promise<void> {
    signal.addEventListener('abort', () => (this.#isPresent = false));
    let [lastSeen, rounds] = [performance.now(), 0];
    let earlier: Roster | undefined;
    while (!signal.aborted) {
      const roster = await reportPresence(client, this.#taskQueue, this.worker).catch((error: unknown) => {
        if (!signal.aborted) this.#log.warn('The list of workers cannot be read', { cause: messageOf(error) });
      });
      this.#isPresent = !signal.aborted && roster?.present.includes(this.worker) === true;
      const wasAway = performance.now() - lastSeen > ABSENT_AFTER;
      if (!this.#isPresent || wasAway) [earlier, rounds] = [undefined, 0];
      if (roster && this.#isPresent) {
        lastSeen = performance.now();
        if (wasAway) onReturn();
        if (++rounds > ROUNDS_TO_SETTLE) {
          if (isRollCallDue(this.worker, earlier, roster)) this.#callRoll(client, roster);
          earlier = roster;
        }
      }
      await delay(this.#isPresent ? INTERVAL : INTERVAL / 3, undefined, { signal }).catch(() => undefined);
    }
    this.#rollCall.abort();
  }

  /** It replaces a roll call that is still under way. */
  #callRoll(client: Client, { present, at }: Roster): void {
    this.#rollCall.abort();
    const { signal } = (this.#rollCall = new AbortController());
    const rollCall = new RollCall(client, this.#taskQueue, present, at);
    const warn = (error: unknown): void =>
      this.#log.warn('Some workflows cannot be told which workers are left', { cause: messageOf(error) });
    const send = (): Promise<void> => retrying(signal, () => rollCall.send(), warn);
    // It rejects only when it is aborted.
    send()
      .then(() => delay(LIST_LAG, undefined, { signal }))
      .then(send)
      .catch(() => undefined);
  }
}
