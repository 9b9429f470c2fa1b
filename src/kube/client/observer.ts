import { setTimeout as delay } from 'node:timers/promises';
import type { Cache, CacheEvent, View } from './cache.ts';
import type { Caches } from './caches.ts';

/** What an observer needs of its cluster. */
interface Observable {
  caches: Caches;
  /** Set when the worker is confined to these namespaces. */
  namespaces: readonly string[] | undefined;
  scopes: (namespace: string | undefined) => ReadonlyArray<string | undefined>;
}

/** Whether a change to one object is worth waking the reader for. */
export type Interest<T> = (change: CacheEvent<T>) => boolean;

/** One cache as one reader uses it. */
interface Feed<T> {
  cache: Cache<T>;
  /** Of the reads since the reader last woke. */
  interests: Array<Interest<T>>;
  /** Some read named no interest, so every change counts from then on. */
  hearsAll: boolean;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * One reader's use of a cluster's shared caches: read, decide, then wait until something that was read changes.
 * A read throws while its watch is broken, so a failure is never mistaken for an empty list.
 */
export class Observer {
  readonly #cluster: Observable;
  readonly #signal: AbortSignal;
  readonly #feeds = new Map<View<unknown>, Map<string | undefined, Promise<Feed<unknown>>>>();
  readonly #interested = new Set<{ interests: unknown[] }>();
  readonly #cleanUps: Array<() => void> = [];
  #changed = false;
  #wake?: () => void;
  #closed = false;

  constructor(cluster: Observable, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** The objects of a namespaced kind, in one namespace or in all that the worker may use. */
  async list<T>(view: View<T>, namespace?: string, interest?: Interest<T>): Promise<T[]> {
    const scopes = this.#cluster.scopes(namespace);
    const lists = scopes.map(async (scope) => (await this.#read(view, scope, interest)).list(scope));
    return (await Promise.all(lists)).flat();
  }

  async listClusterScoped<T>(view: View<T>): Promise<T[]> {
    return (await this.#read(view, undefined)).list();
  }

  /** No namespace: a cluster-scoped object. */
  async get<T>(
    view: View<T>,
    namespace: string | undefined,
    name: string,
    interest?: Interest<T>,
  ): Promise<T | undefined> {
    return (await this.#read(view, namespace, interest)).get(namespace, name);
  }

  /** Waits briefly until the cache has seen a write that some worker made, and replaces its watch if it lags. */
  async catchUp<T>(view: View<T>, namespace: string, version: string): Promise<void> {
    const cache = await this.#read(view, namespace, () => false);
    for (let waited = 0; waited < 5000 && !cache.hasReached(version); waited += 10) {
      if (waited === 2000) cache.reconnect();
      await delay(10, undefined, { signal: this.#signal });
    }
  }

  /** Resolves when something that was read has changed since the last call, or at the time `until`. */
  async nextChange(until: number = Infinity): Promise<void> {
    this.#signal.throwIfAborted();
    if (!this.#changed) {
      const wake = (): void => this.#wake?.();
      const timer = setTimeout(wake, Math.max(0, Math.min(until - Date.now() + 1, LONGEST_TIMER)));
      this.#signal.addEventListener('abort', wake);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      clearTimeout(timer);
      this.#signal.removeEventListener('abort', wake);
    }
    this.#changed = false;
    for (const feed of this.#interested) feed.interests = [];
    this.#signal.throwIfAborted();
  }

  /** Ends the wait as a change would, for news that no cache has. */
  interrupt(): void {
    this.#changed = true;
    this.#wake?.();
  }

  /** For a reader that will not wait, so that no change need be looked at for it. */
  stopListening(): void {
    this.#changed = true;
  }

  close(): void {
    this.#closed = true;
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }

  async #read<T>(view: View<T>, namespace: string | undefined, interest?: Interest<T>): Promise<Cache<T>> {
    const scopes = this.#feeds.get(view) ?? new Map<string | undefined, Promise<Feed<unknown>>>();
    const opening = scopes.get(namespace) ?? this.#open(view, namespace);
    this.#feeds.set(view, scopes.set(namespace, opening));
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each is stored under the view that made it
    const feed = (await opening) as Feed<T>;
    this.#signal.throwIfAborted();
    if (interest === undefined) feed.hearsAll = true;
    else feed.interests.push(interest);
    this.#interested.add(feed);
    if (feed.cache.failure !== undefined) throw feed.cache.failure;
    return feed.cache;
  }

  /** Shares the cluster-wide watch, unless the worker has rights only in namespaces. */
  async #open(view: View<unknown>, namespace: string | undefined): Promise<Feed<unknown>> {
    const wide = namespace === undefined || this.#cluster.namespaces === undefined;
    let lease = this.#cluster.caches.lease(view, wide ? undefined : namespace);
    await lease.cache.firstAnswer;
    if (wide && namespace !== undefined && lease.cache.failure?.type === 'Forbidden') {
      lease.release();
      lease = this.#cluster.caches.lease(view, namespace);
      await lease.cache.firstAnswer;
    }
    const feed: Feed<unknown> = { cache: lease.cache, interests: [], hearsAll: false };
    const concerns = (change: CacheEvent<unknown>): boolean =>
      (namespace === undefined || change.namespace === namespace) &&
      (feed.hearsAll || feed.interests.some((interest) => interest(change)));
    const unsubscribe = lease.cache.subscribe((change) => {
      if (this.#changed || (change !== 'health' && !concerns(change))) return;
      this.interrupt();
    });
    this.#cleanUps.push(unsubscribe, lease.release);
    if (this.#closed) this.close();
    return feed;
  }
}
