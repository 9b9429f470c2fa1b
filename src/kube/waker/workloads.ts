import * as z from 'zod';
import { MINUTE } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { dig } from '../../domain/kinds/path.ts';
import { runsPods, workloadOf, type Workload } from '../../domain/waker/workload.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { allKinds, isNumerous } from '../holds/kinds.ts';
import { toStored, type Kind } from '../holds/stored.ts';

const labelsSchema = z.record(z.string(), z.string());

/** Follows the workloads of every kind that can sleep, and that the waker may list. */
export class WorkloadReader {
  readonly #cluster: Cluster;
  readonly #views = new Map<Kind, { view: View<Workload>; last: Workload[] }>();
  #kinds?: Kind[];
  #discoveredAt = 0;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async read(observer: Observer): Promise<Workload[]> {
    const kinds = this.#kinds ?? (await this.#discover());
    // Callers do not wait while new kinds are looked for.
    if (Date.now() - this.#discoveredAt > MINUTE) this.#discover().catch(() => undefined);
    return (await Promise.all(kinds.map((kind) => this.#readKind(kind, observer)))).flat();
  }

  async #discover(): Promise<Kind[]> {
    this.#discoveredAt = Date.now();
    this.#cluster.discovery.forget();
    const kinds = (await allKinds(this.#cluster)).filter((kind) => runsPods(kind) && !isNumerous(kind));
    // An API server that has just started lists no custom kinds, so none is ever dropped.
    return (this.#kinds = [...new Set([...(this.#kinds ?? []), ...kinds])]);
  }

  /** A kind that cannot be read stays as it was last seen, and holds up no other. */
  async #readKind(kind: Kind, observer: Observer): Promise<Workload[]> {
    const known = this.#views.get(kind) ?? { view: viewOf(kind), last: [] };
    this.#views.set(kind, known);
    try {
      known.last = await observer.list(known.view);
    } catch (error) {
      if (!(error instanceof KubetideError)) throw error;
      if (error.type === 'NotFound') known.last = [];
    }
    return known.last;
  }
}

function viewOf(kind: Kind): View<Workload> {
  return {
    resource: kind,
    project: (object) => {
      const podLabels = labelsSchema.safeParse(dig(object, 'spec', 'template', 'metadata', 'labels')).data;
      return workloadOf(toStored(kind, object), podLabels);
    },
  };
}
