import { Counter, Gauge, Registry } from 'prom-client';
import type { Outcome } from './entrance.ts';
import type { Waker } from './waker.ts';

export class WakerMetrics {
  readonly #registry = new Registry();
  readonly #slices = this.#gauge('slices', 'EndpointSlices that lead to the wakers.');
  readonly #held = this.#gauge('held_connections', 'Connections that count against --max-held.');
  readonly #open = this.#gauge('open_connections', 'Connections that are held or being forwarded.');
  readonly #outcomes = new Counter({
    name: 'kubetide_waker_connections_total',
    help: 'Connections, by what became of them.',
    labelNames: ['outcome'],
    registers: [this.#registry],
  });

  readonly count = (outcome: Outcome): void => this.#outcomes.inc({ outcome });

  async report({ slices, held, connections }: Waker['status']): Promise<{ body: string; type: string }> {
    this.#slices.set(slices);
    this.#held.set(held);
    this.#open.set(connections);
    return { body: await this.#registry.metrics(), type: this.#registry.contentType };
  }

  #gauge(name: string, help: string): Gauge {
    return new Gauge({ name: `kubetide_waker_${name}`, help, registers: [this.#registry] });
  }
}
