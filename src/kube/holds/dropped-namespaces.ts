import { MINUTE } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { readLedger } from '../../domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import type { Cluster } from '../client/cluster.ts';
import { heldKindsOf } from './held-kinds.ts';
import { allKinds } from './kinds.ts';
import { toStored, type Kind, type Stored } from './stored.ts';

/** During a rolling update, a worker with the old settings may place holds after the first search. */
const SEARCH_INTERVAL = 10 * MINUTE;

/**
 * A worker that is confined to named namespaces watches no others. These are the others in which its installation has
 * holds from before it was confined, as far as its rights still let it see them.
 */
export class DroppedNamespaces {
  readonly #cluster: Cluster;
  readonly #install: string;
  #found: string[] = [];
  #searchAt = 0;

  constructor(cluster: Cluster, install: string) {
    this.#cluster = cluster;
    this.#install = install;
  }

  async list(signal: AbortSignal): Promise<string[]> {
    const { namespaces: allowed } = this.#cluster;
    if (allowed === undefined || Date.now() < this.#searchAt) return this.#found;
    const failures: KubetideError[] = [];
    const noted = (error: unknown): [] => {
      if (!(error instanceof KubetideError)) throw error;
      failures.push(error);
      return [];
    };
    const kinds = await allKinds(this.#cluster).catch(noted);
    const held = await Promise.all(kinds.map((kind) => this.#listHeld(kind, signal).catch(noted)));
    const ours = held.flat().filter((object) => this.#isOurs(object));
    for (const { layout } of ours) heldKindsOf(this.#cluster).note(layout.kind);
    const namespaces = ours.map(({ namespace }) => namespace);
    const isIncomplete = failures.some(({ retryable }) => retryable);
    this.#found = [...new Set([...namespaces, ...(isIncomplete ? this.#found : [])])].filter(
      (namespace) => !allowed.includes(namespace),
    );
    // Without cluster-wide rights, asking again would only fill the audit log.
    const pause = failures.length === kinds.length ? Infinity : SEARCH_INTERVAL;
    this.#searchAt = Date.now() + (isIncomplete ? MINUTE / 2 : pause);
    return this.#found;
  }

  async #listHeld(kind: Kind, signal: AbortSignal): Promise<Stored[]> {
    const parse = (object: unknown): Stored => toStored(kind, object);
    return (await this.#cluster.api.list({ resource: kind }, parse, { signal, labelSelector: HELD_LABEL })).items;
  }

  #isOurs(object: Stored): boolean {
    const { holds = [], writer } = readLedger(object).ledger ?? {};
    return [writer, ...holds.map(({ owner }) => owner)].some((owner) => owner?.install === this.#install);
  }
}
