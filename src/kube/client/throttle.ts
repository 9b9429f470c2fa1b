/** `urgent` is for a person who waits; `background` is for what can follow the sizes. */
export type Priority = 'urgent' | 'normal' | 'background';

const CONCURRENCY = 32;
const MOST_IN_FLIGHT = 256;
/** A request this old gives up its place, so that a namespace whose webhook hangs delays no other. */
const SLOW = 1000;
/** Background work waits for a lull this long, unless it has been kept waiting for `PATIENCE`. */
const LULL = 100;
const PATIENCE = 20_000;
/** Making way leaves this many places to all that is not urgent, for about as long as a resize takes. */
const MAKING_WAY = { concurrency: 1, time: 150 };

/** Called when a request may go. False if it has been withdrawn. */
type Waiter = () => boolean;

/** Decides when each request to one cluster may go: by priority, then round-robin over the namespaces. */
export class Throttle {
  readonly #interval: number;
  readonly #waiting: Record<Priority, Map<string, Waiter[]>> = {
    urgent: new Map(),
    normal: new Map(),
    background: new Map(),
  };
  readonly #inFlight = new Map<string, number>();
  #total = 0;
  /** The requests in flight that are not yet `SLOW`. */
  #placesTaken = 0;
  #foreground = 0;
  #concurrency = CONCURRENCY;
  #notBefore = 0;
  #makingWayUntil = 0;
  #lastForeground = 0;
  #lastBackground = 0;
  #timer?: NodeJS.Timeout;

  /** A rate of 0 is no limit. */
  constructor(requestsPerSecond: number) {
    this.#interval = requestsPerSecond > 0 ? 1000 / requestsPerSecond : 0;
  }

  /** `check` runs just before the work, and withdraws it by throwing. That uses up none of the rate. */
  async run<T>(priority: Priority, namespace: string, work: () => Promise<T>, check?: () => void): Promise<T> {
    await this.#waitForPlace(priority, namespace, check);
    const isForeground = priority !== 'background';
    let hasPlace = true;
    if (isForeground) this.#foreground++;
    const givePlaceUp = (): void => {
      if (hasPlace) this.#placesTaken--;
      hasPlace = false;
      this.#admit();
    };
    const timer = setTimeout(givePlaceUp, SLOW);
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      this.#count(namespace, -1);
      if (isForeground) {
        this.#foreground--;
        this.#lastForeground = performance.now();
      }
      this.#concurrency = Math.min(CONCURRENCY, this.#concurrency + 1 / this.#concurrency);
      givePlaceUp();
    }
  }

  /** After a 429: sends nothing for `pause`, then half as much at once, and recovers step by step. */
  slowDown(pause: number): void {
    const now = performance.now();
    if (this.#notBefore <= now + this.#interval) this.#concurrency = Math.max(1, this.#concurrency / 2);
    this.#notBefore = Math.max(this.#notBefore, now + pause);
  }

  /** Urgent requests are coming. Passing our queue is not enough: they would still wait in the API server's. */
  makeWay(): void {
    const now = performance.now();
    // Never for more than half the time, so that a stream of urgent work starves nothing.
    if (now > this.#makingWayUntil + MAKING_WAY.time) this.#makingWayUntil = now + MAKING_WAY.time;
  }

  #waitForPlace(priority: Priority, namespace: string, check?: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#enqueue(priority, namespace, () => {
        try {
          check?.();
          resolve();
          return true;
        } catch (error) {
          reject(error);
          return false;
        }
      });
    });
  }

  #enqueue(priority: Priority, namespace: string, waiter: Waiter): void {
    const queues = this.#waiting[priority];
    if (priority === 'background' && queues.size === 0) this.#lastBackground = performance.now();
    const queue = queues.get(namespace);
    if (queue === undefined) queues.set(namespace, [waiter]);
    else queue.push(waiter);
    this.#admit();
  }

  #admit(): void {
    const { urgent, normal, background } = this.#waiting;
    while (urgent.size + normal.size + background.size > 0) {
      const now = performance.now();
      if (now < this.#notBefore) return this.#admitAfter(this.#notBefore - now);
      if (!this.#startNext(now)) return;
      // Timers fire late; the slack lets the next requests make up for it.
      if (this.#interval > 0) this.#notBefore = Math.max(this.#notBefore, now - 20) + this.#interval;
    }
  }

  /** If nothing may start, a request that ends, or the timer that this sets, will have it asked again. */
  #startNext(now: number): boolean {
    const { urgent, normal, background } = this.#waiting;
    const isMakingWay = now < this.#makingWayUntil;
    const places = isMakingWay ? MAKING_WAY.concurrency : this.#concurrency;
    const isStarved = now - this.#lastBackground > PATIENCE;
    const isLull = this.#foreground === 0 && now >= this.#lastForeground + LULL;

    if (this.#start(urgent, this.#concurrency * 2)) this.#lastForeground = now;
    else if (isStarved && this.#start(background, places)) this.#lastBackground = now - PATIENCE + LULL;
    else if (this.#start(normal, places)) this.#lastForeground = now;
    else if (isLull && this.#start(background, places)) this.#lastBackground = now;
    else {
      if (isMakingWay || (background.size > 0 && !isLull)) this.#admitAfter(LULL / 4);
      return false;
    }
    return true;
  }

  #start(queues: Map<string, Waiter[]>, concurrency: number): boolean {
    if (this.#placesTaken >= concurrency || this.#total >= MOST_IN_FLIGHT) return false;
    for (const [namespace, queue] of queues) {
      if ((this.#inFlight.get(namespace) ?? 0) >= concurrency) continue;
      const taken = queue.findIndex((waiter) => waiter());
      queues.delete(namespace);
      if (taken < 0) continue;
      queue.splice(0, taken + 1);
      if (queue.length > 0) queues.set(namespace, queue);
      this.#placesTaken++;
      this.#count(namespace, 1);
      return true;
    }
    return false;
  }

  #count(namespace: string, change: number): void {
    this.#total += change;
    const count = (this.#inFlight.get(namespace) ?? 0) + change;
    if (count === 0) this.#inFlight.delete(namespace);
    else this.#inFlight.set(namespace, count);
  }

  #admitAfter(delay: number): void {
    if (this.#timer !== undefined) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#admit();
    }, delay);
  }
}
