import { LRUCache } from 'lru-cache';
import { SECOND } from '../../domain/duration.ts';
import { TIMES } from '../../domain/waker/limits.ts';
import type { PageFacts } from '../../domain/waker/page.ts';
import type { ServiceState } from '../../domain/waker/survey.ts';
import { extendedEnd, reviewAt, runningWake } from '../../domain/waker/wake.ts';
import { needsWake, type Workload } from '../../domain/waker/workload.ts';
import type { WakePlacer } from './wake-placer.ts';

/** The page goes on reporting a failure while the next attempt runs. */
const FAILURE_SHOWN = 30 * SECOND;

/** How long each Service's last wake took, by its uid. */
const lastWakes = new LRUCache<string, number>({ max: 20_000 });

/** How the wake of one Service is going: whether it has been asked for, has failed, or has begun. */
export class Waking {
  readonly #placer: WakePlacer;
  readonly #onFailure: () => void;
  #askedAt?: number;
  #failedAt = -Infinity;
  #begunAt?: number;
  /** This waker saw the Service asleep, so it knows how long the whole wake takes. */
  #sawSleep = false;

  constructor(placer: WakePlacer, onFailure: () => void) {
    this.#placer = placer;
    this.#onFailure = onFailure;
  }

  /** A caller wants the Service awake. Returns why that cannot be, if it cannot. */
  ask(state: ServiceState, now: number): 'spent' | 'notStarted' | undefined {
    const sleepers = sleepersOf(state, now);
    if (sleepers.length === 0) return undefined;
    if (sleepers.every(({ sleep }) => sleep?.isSpent)) return 'spent';
    if (now - this.#failedAt < TIMES.afterFailure) return 'notStarted';
    if (this.#askedAt === undefined) {
      this.#askedAt = now;
      this.#place(state, sleepers, now);
    }
    return undefined;
  }

  observe(state: ServiceState, now: number): void {
    const sleepers = sleepersOf(state, now);
    if (state.backends.length > 0) {
      if (this.#sawSleep && this.#begunAt !== undefined) lastWakes.set(state.service.uid, now - this.#begunAt);
      [this.#askedAt, this.#begunAt, this.#sawSleep] = [undefined, undefined, false];
    } else if (sleepers.length === 0) {
      [this.#askedAt, this.#failedAt] = [undefined, -Infinity];
      this.#begunAt ??= now;
    } else {
      [this.#begunAt, this.#sawSleep] = [undefined, true];
      if (this.#askedAt === undefined) return;
      // The request may have met a wake that was just ending, so it is repeated until it shows.
      if (now - this.#askedAt < TIMES.wakeStart) this.#place(state, sleepers, now);
      else this.#fail();
    }
  }

  /** Extends the namespace's wake if its end is near and the Service is in use. */
  keepAwake({ service, around }: ServiceState, isInUse: () => boolean, now: number): void {
    const running = runningWake(around.workloads);
    const until = running && now >= reviewAt(running) ? extendedEnd(running, now) : undefined;
    if (until === undefined || !isInUse()) return;
    const reason = `connections to Service ${service.name} are open`;
    void this.#placer.place({ namespace: service.namespace, until, reason }, running?.wake.workflow);
  }

  /** Asks for the wake too. */
  pageFacts(state: ServiceState, maxWait: number, now: number): PageFacts {
    const { service, around, behind } = state;
    const elapsed = now - (this.#begunAt ?? now);
    const hasFailed = now - this.#failedAt < FAILURE_SHOWN;
    const workloads = [...new Set([...behind, ...around.workloads.filter(({ sleep }) => sleep !== undefined)])];
    return {
      namespace: service.namespace,
      service: service.name,
      workloads: workloads.toSorted((a, b) => orderOf(a) - orderOf(b) || (a.name < b.name ? -1 : 1)),
      elapsed,
      expected: lastWakes.get(service.uid),
      failure: this.ask(state, now) ?? (hasFailed ? 'notStarted' : elapsed >= maxWait ? 'timedOut' : undefined),
    };
  }

  #place({ service }: ServiceState, sleepers: readonly Workload[], now: number): void {
    const length = Math.max(...sleepers.map(({ sleep }) => Math.min(sleep?.rule.for ?? 0, sleep?.rule.maxWake ?? 0)));
    // A wake that someone has ended for a workload wakes it again once it has a new end.
    const running = runningWake(sleepers.filter(({ wake }) => wake?.isDismissed));
    const until = (running && extendedEnd(running, now)) ?? running?.wake.until ?? now + length;
    const request = { namespace: service.namespace, until, reason: `a connection to Service ${service.name}` };
    void this.#placer.place(request, running?.wake.workflow).then((isPlaced) => isPlaced || this.#fail());
  }

  #fail(): void {
    if (this.#askedAt === undefined) return;
    [this.#askedAt, this.#failedAt] = [undefined, Date.now()];
    this.#onFailure();
  }
}

function sleepersOf({ behind }: ServiceState, now: number): Workload[] {
  return behind.filter((workload) => needsWake(workload, now));
}

function orderOf({ sleep }: Workload): number {
  return sleep?.order ?? 0;
}
