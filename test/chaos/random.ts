import { createHash } from 'node:crypto';

/** A seeded source of choices. Each part of a round forks its own, so that timing in one does not shift another. */
export class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string | number) {
    this.#seed = String(seed);
  }

  fork(name: string | number) {
    return new Random(`${this.#seed}/${name}`);
  }

  /** Both ends included. */
  int(least: number, most: number) {
    return least + Math.floor(this.#next() * (most - least + 1));
  }

  chance(probability: number) {
    return this.#next() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(0, items.length - 1)]!;
  }

  /** Deals every item once, in a random order, before it deals any again. */
  deck<T>(items: readonly T[]): () => T {
    let left: T[] = [];
    return () => {
      if (left.length === 0) left = [...items];
      return left.splice(this.int(0, left.length - 1), 1)[0]!;
    };
  }

  #next() {
    return (
      createHash('sha256')
        .update(`${this.#seed}#${this.#drawn++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }
}
