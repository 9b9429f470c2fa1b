import { SECOND } from '../../domain/duration.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { WakeRequest, Wakes } from '../../domain/waker/wake.ts';

const PAUSE = SECOND;

/** Makes at most one call a second for each namespace, however many callers there are. */
export class WakePlacer {
  readonly #wakes: Wakes;
  readonly #log: Log;
  readonly #recent = new Map<string, Promise<boolean>>();

  constructor(wakes: Wakes, log: Log) {
    this.#wakes = wakes;
    this.#log = log;
  }

  /** Extends the wake that runs as `workflow`, or else starts one. False if that failed. */
  place(request: WakeRequest, workflow?: string): Promise<boolean> {
    const { namespace } = request;
    const recent = this.#recent.get(namespace);
    if (recent !== undefined) return recent;
    const call = this.#send(request, workflow).finally(() =>
      setTimeout(() => this.#recent.delete(namespace), PAUSE).unref(),
    );
    this.#recent.set(namespace, call);
    return call;
  }

  async #send(request: WakeRequest, workflow: string | undefined): Promise<boolean> {
    const { namespace, reason } = request;
    try {
      await (workflow === undefined ? this.#wakes.start(request) : this.#wakes.extend(workflow, request));
      this.#log.info(workflow === undefined ? 'A wake was asked for' : 'A wake was extended', { namespace, reason });
      return true;
    } catch (error) {
      this.#log.warn('A wake could not be placed', { namespace, reason, cause: messageOf(error) });
      return false;
    }
  }
}
