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
