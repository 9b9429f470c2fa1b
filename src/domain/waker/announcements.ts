import { TIMES } from './limits.ts';
import type { Notice } from './members.ts';
import type { ServiceState } from './survey.ts';
import type { Workload } from './workload.ts';

/** Remembers which workloads are about to stop, from a worker's notice until they have stopped. */
export class Announcements {
  /** When each notice was first seen. */
  #notices = new Map<string, number>();
  /** Until when each workload counts as announced. */
  readonly #workloads = new Map<string, number>();

  /** Returns the uids of the workloads that are about to stop. */
  observe(notices: readonly Notice[], workloads: readonly Workload[], now: number): Set<string> {
    const named = notices.filter(({ uid }) => !this.#notices.has(uid)).flatMap((notice) => notice.workloads);
    // A sleep that keeps failing is announced again and again, which must not keep the slices on an awake Service.
    for (const uid of named) if (!this.#workloads.has(uid)) this.#workloads.set(uid, now + TIMES.notice);
    this.#notices = new Map(notices.map(({ uid }) => [uid, this.#notices.get(uid) ?? now]));
    for (const { uid, isAsleep } of workloads) if (isAsleep) this.#workloads.delete(uid);
    for (const [uid, until] of this.#workloads) if (until <= now) this.#workloads.delete(uid);
    return new Set(this.#workloads.keys());
  }

  /** The notices that need no more waiting for. `lacking` are the Services whose slices are yet to come. */
  answered(notices: readonly Notice[], lacking: readonly ServiceState[], now: number): Notice[] {
    const unready = new Set(lacking.flatMap(({ behind }) => behind.map(({ uid }) => uid)));
    return notices.filter(
      ({ uid, workloads }) =>
        !workloads.some((workload) => unready.has(workload)) ||
        now - (this.#notices.get(uid) ?? now) > TIMES.noticeWait,
    );
  }
}
