// Which kinds have held objects. It is found out by asking, so that the other kinds cost no watch.
import pLimit from 'p-limit';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { isFailure, KubetideError, toFailure, type Failure } from '../../domain/errors.ts';
import { recordIn } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import { dig } from '../../domain/kinds/path.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Discovered } from '../client/discovery.ts';
import { qualifiedName, type Resource } from '../client/resource.ts';
import { canCarryLedger, isAlwaysSwept, isHoldable, kindsWhere } from './kinds.ts';
import type { Kind } from './stored.ts';

/**
 * How long after each answer a kind is asked about again: one that can be held, and one that only an entry since removed
 * could have been. Without the right, asking often would only fill the audit log.
 */
const PAUSES = {
  given: { holdable: MINUTE, other: 10 * MINUTE },
  failed: { holdable: 10 * SECOND, other: MINUTE },
  forbidden: { holdable: 10 * MINUTE, other: Infinity },
};
const TICK = 5 * SECOND;
const SEARCHES_AT_ONCE = 8;

const byCluster = new WeakMap<Cluster, HeldKinds>();

export function heldKindsOf(cluster: Cluster): HeldKinds {
  const known = byCluster.get(cluster) ?? new HeldKinds(cluster);
  byCluster.set(cluster, known);
  return known;
}

class HeldKinds {
  readonly #cluster: Cluster;
  /** By qualified name. A kind stays for as long as the process does, since what was held once is likely to be again. */
  readonly #found = new Set<string>();
  readonly #dueAt = new Map<string, number>();
  readonly #listeners = new Set<() => void>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** The kinds to read in order to see all that is held, as far as is known. */
  list(): Promise<Kind[]> {
    return kindsWhere(this.#cluster, (one) => this.#isKnown(one));
  }

  /** Those of them that can no longer be held. */
  former(): Promise<Kind[]> {
    return kindsWhere(this.#cluster, (one) => this.#found.has(qualifiedName(one)) && !isHoldable(this.#cluster, one));
  }

  /** An object of this kind is held. */
  note(resource: Resource): void {
    if (this.#found.has(qualifiedName(resource))) return;
    this.#found.add(qualifiedName(resource));
    for (const listener of this.#listeners) listener();
  }

  /** Asks about every kind now. Returns why some that can be held could not be asked about. */
  search(namespace: string | undefined, call: Call): Promise<Failure[]> {
    return this.#search(namespace, call, (name) => this.#dueAt.get(name) !== Infinity);
  }

  /** Asks about each kind in its turn until `signal` is aborted, and calls `onFound` for each new one. */
  follow(signal: AbortSignal, onFound: () => void): void {
    let isSearching = false;
    const isDue = (name: string): boolean => Date.now() >= (this.#dueAt.get(name) ?? 0);
    const searchDue = (): void => {
      if (isSearching) return;
      isSearching = true;
      // The reads that the search is for report a cluster that does not answer.
      void this.#search(undefined, { signal, priority: 'background' }, isDue)
        .catch(() => undefined)
        .finally(() => (isSearching = false));
    };
    if (signal.aborted) return;
    const timer = setInterval(searchDue, TICK).unref();
    this.#listeners.add(onFound);
    signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.#listeners.delete(onFound);
    });
    searchDue();
  }

  #isKnown(resource: Discovered): boolean {
    return this.#found.has(qualifiedName(resource)) || isAlwaysSwept(this.#cluster, resource);
  }

  async #search(namespace: string | undefined, call: Call, isDue: (name: string) => boolean): Promise<Failure[]> {
    const resources = (await this.#cluster.discovery.all()).filter(
      (resource) => canCarryLedger(resource) && !this.#isKnown(resource) && isDue(qualifiedName(resource)),
    );
    const failures = await pLimit(SEARCHES_AT_ONCE).map(resources, async (resource) => {
      const canBeHeld = isHoldable(this.#cluster, resource);
      const errors = await Promise.all(this.#cluster.scopes(namespace).map((one) => this.#ask(resource, one, call)));
      const failure = errors.find((error) => error?.retryable);
      const answer = errors.every((error) => isFailure(error, 'Forbidden'))
        ? 'forbidden'
        : failure
          ? 'failed'
          : 'given';
      const pause = PAUSES[answer][canBeHeld ? 'holdable' : 'other'];
      if (namespace === undefined) this.#dueAt.set(qualifiedName(resource), Date.now() + pause);
      return canBeHeld && failure ? [toFailure(failure)] : [];
    });
    return failures.flat();
  }

  async #ask(resource: Discovered, namespace: string | undefined, call: Call): Promise<KubetideError | undefined> {
    // Operators copy the label to what they make, where it does not count.
    const isHeld = (object: unknown): boolean => {
      const labels = { [HELD_LABEL]: String(dig(object, 'metadata', 'labels', HELD_LABEL)) };
      return recordIn({ kind: resource.kind, labels }) !== undefined;
    };
    try {
      const options = { ...call, labelSelector: HELD_LABEL, metadataOnly: true };
      if ((await this.#cluster.api.list({ resource, namespace }, isHeld, options)).items.includes(true))
        this.note(resource);
      return undefined;
    } catch (error) {
      if (error instanceof KubetideError) return error;
      throw error;
    }
  }
}
