// What the parts of one round share.
import { setTimeout as delay } from 'node:timers/promises';
import type { Workload } from './fleet.ts';
import type { Model } from './model/model.ts';
import type { Random } from './random.ts';
import type { Stage } from './stage.ts';
import type { Witness } from './witness.ts';

export interface Scene {
  stage: Stage;
  fleet: Workload[];
  witness: Witness;
  model: Model;
  /** No fault or request starts after this time. */
  stormEnds: number;
  /** Every hold has ended by this time. */
  holdsEnd: number;
  /** The suite's own writes never overlap an outage of the cluster, so the outcome of each is known. */
  cluster: Gate;
  /** Adds a line to the round's journal. */
  note: (text: string) => void;
}

/** Resolves when the fault is over, with whether it took effect. */
export type Fault = (scene: Scene, random: Random) => Promise<boolean>;

/** Runs `step` again and again until the storm ends, with a pause of about `pause` before each. */
export async function throughStorm(scene: Scene, random: Random, pause: number, step: () => Promise<unknown>) {
  for (;;) {
    const next = Date.now() + random.int(pause / 2, pause * 1.5);
    if (next >= scene.stormEnds) return;
    await delay(next - Date.now());
    await step();
  }
}

export const sleepUntil = (time: number) => delay(Math.max(0, time - Date.now()));

/** Lets many users in at once, or one closure. */
export class Gate {
  readonly #users = new Set<Promise<unknown>>();
  #closure?: Promise<unknown>;

  async use<T>(work: () => Promise<T>): Promise<T> {
    while (this.#closure !== undefined) await this.#closure;
    const running = work();
    this.#users.add(running);
    return running.finally(() => this.#users.delete(running));
  }

  async close(work: () => Promise<unknown>) {
    this.#closure = Promise.allSettled(this.#users).then(work);
    await this.#closure.finally(() => (this.#closure = undefined));
  }
}
