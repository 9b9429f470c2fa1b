import { randomInt } from 'node:crypto';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { SECOND } from '../../domain/duration.ts';
import { nextCallStep, type CallStep, type Refusal } from '../../domain/waker/call.ts';
import { TIMES, type CallerLimits } from '../../domain/waker/limits.ts';
import { clientSpeaksFirst, type Backend } from '../../domain/waker/network.ts';
import { pageReply } from '../../domain/waker/page.ts';
import { probeOf, type Probe } from '../../domain/waker/probes.ts';
import { plainReply } from '../../domain/waker/replies.ts';
import { isTerminatingPod, podAddresses, type ServiceState } from '../../domain/waker/survey.ts';
import { Caller } from './caller.ts';
import type { WakePlacer } from './wake-placer.ts';
import { Waking } from './waking.ts';

/** What became of a connection. */
export type Outcome = 'forwarded' | 'page' | 'dropped' | Probe | Refusal;

/** What all entrances of a waker share. */
export interface Commons {
  limits: CallerLimits;
  /** The callers that count against the limits. */
  held: Set<Caller>;
  placer: WakePlacer;
  /** The host at which an address of the cluster is reached. */
  route: (address: string) => string;
  count: (outcome: Outcome) => void;
}

/** A pod that has just started is not met by more new connections at once than its backlog takes. */
const MOST_DIALS = 64;
const REDIAL_PAUSE = 200;
/** A browser asks for the page every two seconds, and has no connection in between. */
const PAGE_PRESENCE = 5 * SECOND;

/** Takes the connections of one Service, and sees each through until it is answered or reaches a pod. */
export class Entrance {
  readonly #commons: Commons;
  readonly #waking: Waking;
  readonly #dials = pLimit(MOST_DIALS);
  /** The callers that are neither answered nor forwarded yet. One that is `listening` has not asked for anything. */
  readonly #waiting = new Map<Caller, 'listening' | 'held' | 'dialling'>();
  readonly #forwarded = new Set<Caller>();
  #places = 0;
  #pageSentAt = -Infinity;
  /** Missing once the Service is gone, or may not be reached through a waker. */
  #state?: ServiceState;

  constructor(commons: Commons) {
    this.#commons = commons;
    this.#waking = new Waking(commons.placer, () => this.#advanceAll());
  }

  get connections(): number {
    return this.#waiting.size + this.#forwarded.size;
  }

  /** Call it at each change, and at least once a second. */
  update(state: ServiceState | undefined, now: number): void {
    this.#state = state?.guardedBy === undefined ? state : undefined;
    if (this.#state !== undefined) this.#waking.observe(this.#state, now);
    this.#advanceAll();
    const hasViewer = now - this.#pageSentAt < PAGE_PRESENCE;
    if (state !== undefined && (hasViewer || this.connections > 0))
      this.#waking.keepAwake(state, () => hasViewer || this.#hasOutsideCaller(state), now);
  }

  accept(socket: Socket, portName: string): void {
    const { held, limits } = this.#commons;
    const caller = new Caller(socket, portName);
    if (held.size < limits.maxHeld && this.#places < limits.maxHeldPerService) {
      held.add(caller);
      this.#places++;
    }
    this.#waiting.set(caller, 'listening');
    const advance = (): void => this.#advance(caller);
    const silence = setTimeout(advance, TIMES.silence + 1);
    caller.listen(advance, () => {
      clearTimeout(silence);
      this.#forwarded.delete(caller);
      this.#finish(caller, 'dropped');
    });
    advance();
  }

  /** Sends away those who wait, and cuts the rest off. */
  close(): void {
    for (const caller of this.#waiting.keys()) this.#answer(caller, 'unavailable');
    for (const caller of this.#forwarded) caller.close();
  }

  #advanceAll(): void {
    for (const caller of this.#waiting.keys()) this.#advance(caller);
  }

  #advance(caller: Caller): void {
    const phase = this.#waiting.get(caller);
    if (phase === undefined || phase === 'dialling') return;
    const state = this.#state;
    if (state === undefined) return this.#answer(caller, 'unavailable');
    const now = Date.now();
    const step = this.#nextStep(caller, state, now);
    switch (step) {
      case 'listen':
        return;
      case 'hold':
        return this.#hold(caller, state, now);
      case 'forward':
        return void this.#forward(caller);
      case 'page':
        this.#pageSentAt = now;
        caller.answer(pageReply(this.#waking.pageFacts(state, this.#commons.limits.maxWait, now)));
        return this.#finish(caller, 'page');
      case 'drop':
        return caller.close();
      default:
        return this.#answer(caller, step);
    }
  }

  #nextStep(caller: Caller, { service, behind, backends }: ServiceState, now: number): CallStep {
    const { opening, portName } = caller;
    const port = service.ports.find(({ name }) => name === portName);
    if (port === undefined) return 'unavailable';
    const isNewRequest = opening.type === 'http' && this.#waiting.get(caller) === 'listening';
    return nextCallStep({
      opening,
      probe: isNewRequest ? probeOf(opening.head, behind.find(({ sleep }) => sleep)?.sleep?.rule.ignore) : undefined,
      age: now - caller.acceptedAt,
      hasEnded: caller.hasEnded,
      clientSpeaksFirst: clientSpeaksFirst(port),
      hasPlace: this.#commons.held.has(caller),
      hasBackend: backends.some((backend) => backend.portName === portName),
      maxWait: this.#commons.limits.maxWait,
    });
  }

  #hold(caller: Caller, state: ServiceState, now: number): void {
    const isNew = this.#waiting.get(caller) === 'listening';
    if (isNew && isTerminatingPod(state.around, caller.address)) return this.#answer(caller, 'unavailable');
    this.#waiting.set(caller, 'held');
    const refusal = this.#waking.ask(state, now);
    if (refusal !== undefined) this.#answer(caller, refusal);
  }

  async #forward(caller: Caller): Promise<void> {
    const phase = this.#waiting.get(caller) ?? 'held';
    this.#waiting.set(caller, 'dialling');
    const isForwarded = await this.#dials(() => {
      const backend = this.#waiting.has(caller) ? this.#pickBackend(caller.portName) : undefined;
      return backend !== undefined && caller.forwardTo(this.#commons.route(backend.address), backend.port);
    });
    if (isForwarded) {
      this.#forwarded.add(caller);
      return this.#finish(caller, 'forwarded');
    }
    await delay(REDIAL_PAUSE);
    if (!this.#waiting.has(caller)) return;
    if (!this.#commons.held.has(caller)) return this.#answer(caller, 'full');
    this.#waiting.set(caller, phase);
    this.#advance(caller);
  }

  #pickBackend(portName: string): Backend | undefined {
    const backends = this.#state?.backends.filter((backend) => backend.portName === portName) ?? [];
    return backends.length === 0 ? undefined : backends[randomInt(backends.length)];
  }

  #answer(caller: Caller, why: Probe | Refusal): void {
    caller.answer(plainReply(why));
    this.#finish(caller, why);
  }

  #finish(caller: Caller, outcome: Outcome): void {
    if (this.#commons.held.delete(caller)) this.#places--;
    if (this.#waiting.delete(caller)) this.#commons.count(outcome);
  }

  /** An application's pool of connections to its own database is no sign that anybody uses it. */
  #hasOutsideCaller({ around }: ServiceState): boolean {
    const insiders = podAddresses(around);
    const waiting = [...this.#waiting].filter(([, phase]) => phase !== 'listening').map(([caller]) => caller);
    return [...this.#forwarded, ...waiting].some(({ address }) => !insiders.has(address));
  }
}
