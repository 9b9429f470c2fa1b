import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf, toFailure } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import {
  SUBSCRIBER_TYPES,
  type Subscribed,
  type Subscription,
  type WatchEnd,
} from '../../domain/watch/subscription.ts';
import { activity, type Attempt } from '../support/attempt.ts';
import { Attendance } from './attendance.ts';
import { Owner } from './owners.ts';
import { retrying } from './retry.ts';

/** Returns when its workflow has something to do. It may be started again with the same input at any time. */
export type Watch<Input, Result> = (input: Input, attempt: Pick<Attempt, 'signal' | 'report'>) => Promise<Result>;

/** Workflows call it through `watch()`. */
export type WatchActivity<Input, Result> = (
  input: Input & { subscription?: Subscription },
) => Promise<Result | Subscribed>;

interface Running {
  owner: Owner;
  /** By Temporal's clock. */
  scheduledAt: number;
  stop: AbortController;
  checkedAt: number;
}

/** A watch that ends this soon answers through its activity, which saves a signal. */
const FIRST_LOOK = 500;
/** How long a watch of the first release runs before its workflow is made to schedule a new one. */
const OLD_WATCH_TIME = 20 * SECOND;
/** Owners are asked in turn whether they still want their watches, so the load on Temporal has a bound. */
const CHECKS = { count: 30, every: 3 * SECOND };
const HAND_BACK_TIME = 3 * SECOND;

/** The watches that run in this worker after their activities have completed. */
export class Watches {
  /** By workflow, activity type and cluster. */
  readonly #running = new Map<string, Running>();
  readonly #closing = new AbortController();
  readonly #attendance: Attendance;
  readonly #taskQueue: string;
  readonly #log: Log;
  #isStarted = false;
  #isAttending = false;

  constructor(taskQueue: string, log: Log) {
    this.#attendance = new Attendance(taskQueue, log);
    this.#taskQueue = taskQueue;
    this.#log = log;
    setMaxListeners(0, this.#closing.signal);
  }

  /**
   * Until this is called, each watch stays inside its activity, which heartbeats. Such a worker learns of Temporal only
   * through tasks, so after a restart it could not call the roll for the watches that it had.
   */
  start(client: Client): void {
    this.#isStarted = true;
    this.#attend(client);
    void this.#keepChecking();
  }

  /** Has other workers take the watches over at once. Call it when this one takes no more tasks. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.race([this.#handBack(), delay(HAND_BACK_TIME, undefined, { ref: false })]);
  }

  /**
   * Makes an activity of a watch. A workflow of the first release takes no signal, so its watch is ended after a while
   * with the result of `endNow`, which must be one that makes it watch again.
   */
  activity<Input extends object, Result>(
    watch: Watch<Input, Result>,
    endNow?: Watch<Input, Result>,
  ): WatchActivity<Input, Result> {
    return activity(async (input, attempt) => {
      const { subscription } = input;
      const stop = new AbortController();
      setMaxListeners(0, stop.signal);
      const result = this.#retrying(stop.signal, () => watch(input, { signal: stop.signal, report: attempt.report }));
      const waiting = AbortSignal.any([attempt.signal, stop.signal]);
      const mayLeave = subscription === undefined ? endNow !== undefined : this.#isReachable(subscription);
      const free = this.#whenFreeToLeave(subscription === undefined ? OLD_WATCH_TIME : FIRST_LOOK, mayLeave, waiting);
      const early = await Promise.race([result.then((value) => ({ value })), free]).catch((error: unknown) => {
        stop.abort();
        throw error;
      });
      if (early === undefined && subscription !== undefined) {
        this.#adopt('context' in input ? String(input.context) : '', subscription, stop, result);
        return { watchedBy: this.#attendance.worker };
      }
      stop.abort();
      return early === undefined ? (endNow ?? watch)(input, attempt) : early.value;
    });
  }

  #attend(client: Client): void {
    if (this.#isAttending) return;
    this.#isAttending = true;
    void this.#attendance.keep(client, this.#closing.signal, () => void this.#handBack());
  }

  /** Whether a roll call would reach the workflow of the current activity. */
  #isReachable({ taskQueue }: Subscription): boolean {
    return taskQueue === this.#taskQueue && SUBSCRIBER_TYPES.includes(Context.current().info.workflowType ?? '');
  }

  /** Resolves when the activity may complete although its watch has not: never, unless `mayLeave`. */
  async #whenFreeToLeave(wait: number, mayLeave: boolean, signal: AbortSignal): Promise<void> {
    // A worker that was not started can still call the roll for one that was.
    this.#attend(Context.current().client);
    do await delay(wait, undefined, { signal });
    while (!(mayLeave && this.#isStarted && this.#attendance.isPresent));
  }

  /** A cluster that is down then costs no attempts in Temporal. A context that this worker lacks needs another worker. */
  #retrying<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    return retrying(signal, work, (error) => {
      if (error instanceof KubetideError && (!error.retryable || error.type === 'NotFound')) throw error;
      const { workflowExecution, activityType } = Context.current().info;
      this.#log.warn('A watch failed', { owner: workflowExecution?.workflowId, activityType, cause: messageOf(error) });
    });
  }

  #adopt(context: string, { id }: Subscription, stop: AbortController, result: Promise<unknown>): void {
    const { client, info } = Context.current();
    const { workflowExecution: run = { workflowId: '', runId: '' }, scheduledTimestampMs: scheduledAt } = info;
    const key = JSON.stringify([run.workflowId, info.activityType, context]);
    const other = this.#running.get(key);
    // A task that its workflow has cancelled can arrive after the one that replaced it.
    if (other !== undefined && other.scheduledAt > scheduledAt) return stop.abort();
    other?.stop.abort();

    const running = { owner: new Owner(client, run, id), scheduledAt, stop, checkedAt: performance.now() };
    this.#running.set(key, running);
    stop.signal.addEventListener('abort', () => this.#running.delete(key));
    const ended = result.then((value): WatchEnd => ({ outcome: 'returned', result: value }), endOfFailure);
    void ended.then((end) => this.#end(running, end));
  }

  /** Stops a watch, and tries until its workflow knows. */
  async #end({ owner, stop }: Running, end: WatchEnd): Promise<void> {
    if (stop.signal.aborted) return;
    stop.abort();
    const warn = (error: unknown): void =>
      this.#log.warn('A workflow cannot be told that its watch has ended', { cause: messageOf(error) });
    // It rejects only once the worker stops, and then a roll call follows.
    await retrying(this.#closing.signal, () => owner.tell(end), warn).catch(() => undefined);
  }

  async #handBack(): Promise<void> {
    await Promise.all([...this.#running.values()].map((running) => this.#end(running, { outcome: 'dropped' })));
  }

  async #keepChecking(): Promise<void> {
    const { signal } = this.#closing;
    const check = async (running: Running): Promise<void> => {
      running.checkedAt = performance.now();
      if (!(await running.owner.stillWants(this.#attendance.worker))) running.stop.abort();
    };
    while (await delay(CHECKS.every, true, { signal }).catch(() => false)) {
      const inTurn = [...this.#running.values()].toSorted((a, b) => a.checkedAt - b.checkedAt);
      // A watch whose owner cannot answer goes on.
      await Promise.allSettled(inTurn.slice(0, CHECKS.count).map(check));
    }
  }
}

function endOfFailure(error: unknown): WatchEnd {
  const isFinal = error instanceof KubetideError && !error.retryable;
  return isFinal ? { outcome: 'failed', failure: toFailure(error) } : { outcome: 'dropped' };
}
