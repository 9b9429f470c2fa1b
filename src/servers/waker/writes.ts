import { SECOND } from '../../domain/duration.ts';
import { isFailure, messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';

/** The watch has this long to show a write, before the same one is sent again. */
const REPEAT_AFTER = 2 * SECOND;
/** What was refused, as by a webhook or a quota, would most likely be refused again. */
const AFTER_REFUSAL = 10 * SECOND;

/** Sends a waker's writes in the background, so that no caller waits for them. */
export class Writes {
  readonly #log: Log;
  readonly #recent = new Set<string>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** `key` names the object, and the version of it that the write is based on. A repeat that comes too soon is left out. */
  send(key: string, write: () => Promise<void>): void {
    if (this.#recent.has(key)) return;
    this.#recent.add(key);
    void this.#attempt(key, write).then((pause) => setTimeout(() => this.#recent.delete(key), pause).unref());
  }

  async #attempt(key: string, write: () => Promise<void>): Promise<number> {
    try {
      await write();
      return REPEAT_AFTER;
    } catch (error) {
      // Someone else was first, and the next round plans from what they did.
      if (isFailure(error, 'Conflict') || isFailure(error, 'NotFound')) return REPEAT_AFTER;
      this.#log.warn('A write failed', { object: key, cause: messageOf(error) });
      return isFailure(error, 'Unavailable') ? REPEAT_AFTER : AFTER_REFUSAL;
    }
  }

  /** The write has shown in the watch, so the same key stands for a new one from now on. */
  settle(key: string): void {
    this.#recent.delete(key);
  }
}
