import { setTimeout as delay } from 'node:timers/promises';
import type { Clusters } from '../kube/client/clusters.ts';

/** However often metrics are scraped, a cluster is asked no more often than this. */
const INTERVAL = 5000;
/** Well within Prometheus' default timeout of 10 s. */
const PATIENCE = 3000;

/** Whether the clusters for which this worker has credentials answer to them. */
export class Reachability {
  readonly #clusters: Clusters;
  #latest?: { at: number; answers: Promise<Array<[string, boolean]>> };

  constructor(clusters: Clusters) {
    this.#clusters = clusters;
  }

  byContext(): Promise<Array<[string, boolean]>> {
    if (this.#latest === undefined || Date.now() - this.#latest.at > INTERVAL) {
      const own = this.#clusters.directory().clusters.filter(({ taskQueue }) => taskQueue === undefined);
      this.#latest = { at: Date.now(), answers: Promise.all(own.map(({ context }) => this.#ask(context))) };
    }
    return this.#latest.answers;
  }

  async #ask(context: string): Promise<[string, boolean]> {
    // Unlike /version, this path is closed to anonymous users.
    const request = { method: 'GET', path: '/api', priority: 'urgent', signal: AbortSignal.timeout(PATIENCE) } as const;
    const answer = this.#clusters.get(context).api.request(request);
    const isAnswered = answer.then(Boolean, () => false);
    return [context, await Promise.race([isAnswered, delay(PATIENCE, false, { ref: false })])];
  }
}
