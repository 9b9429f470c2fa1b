// Sends the users' requests to kubetide, and tells the model what was asked and how it went.
import { messageOf } from '../../../src/domain/errors.ts';
import type { Workload } from '../fleet.ts';
import { doubt, isInDoubt, type Owner, type Request } from '../model/holds.ts';
import type { Random } from '../random.ts';
import type { Scene } from '../scene.ts';

type Client = Scene['stage']['client'];
export type Span = Omit<Request, 'names'>;

export const iso = (time: number) => new Date(time).toISOString();
export const wholeSecond = (time: number) => Math.floor(time / 1000) * 1000;

/** Every time in a request is absolute, so no delay, retry or reset can make a hold outlast the round. */
export class Desk {
  sent = 0;
  failed = 0;
  readonly scene: Scene;
  readonly random: Random;
  readonly #round: number;
  /** Each owner gets one message at a time, so that their order is known. */
  readonly #busy = new Set<Owner>();

  constructor(scene: Scene, random: Random, round: number) {
    [this.scene, this.random, this.#round] = [scene, random, round];
  }

  newOwner(type: string): Owner {
    const { owners } = this.scene.model;
    const id = `${type}/r${this.#round}-${String(owners.length).padStart(3, '0')}`;
    owners.push({ id, type, requests: [], current: [], sentAt: Date.now(), answeredAt: Infinity });
    return owners.at(-1)!;
  }

  /** Those of these types that have no message on its way, and a hold that has not ended. */
  idleOwners(...types: string[]) {
    return this.scene.model.owners.filter(
      (owner) =>
        types.includes(owner.type) && !this.#busy.has(owner) && owner.current.some(({ until }) => until > Date.now()),
    );
  }

  /** Mostly one that is not in doubt, since many of the others no longer run. */
  pickOwner(...types: string[]): Owner | undefined {
    const mayBeInDoubt = this.random.chance(0.3);
    return this.random.pick(this.idleOwners(...types).filter((owner) => mayBeInDoubt || !isInDoubt(owner)));
  }

  /** Within the storm, or at the very end, so that nothing is due to change during a calm spell. */
  endAfter(start: number) {
    const { stormEnds, holdsEnd } = this.scene;
    const end = wholeSecond(start + this.random.int(3000, 15_000));
    return this.random.chance(0.25) || end > stormEnds ? holdsEnd : end;
  }

  ask(owner: Owner, selected: Workload[], spans: Span[]) {
    const names = selected.map(({ name }) => name);
    owner.current = spans.map((span) => ({ ...span, names, from: Math.max(span.from, Date.now()) }));
    owner.requests.push(...owner.current);
  }

  /**
   * Failing is allowed while faults are injected: the model then takes neither outcome for granted. True if it did not.
   * Where `call` has settled the order, `answer` waits for the rest, and the owner can get its next message meanwhile.
   */
  async send(owner: Owner, what: string, call: (client: Client) => Promise<object>, answer?: () => Promise<void>) {
    const { stage, journal } = this.scene;
    journal.note(`${owner.id}: ${what}`);
    this.sent++;
    this.#busy.add(owner);
    const called = call(stage.client).finally(() => this.#busy.delete(owner));
    try {
      const { counts } = (await called) as { counts?: { failed?: number } };
      await answer?.();
      if (counts?.failed) doubt(owner);
      owner.answeredAt = Math.min(owner.answeredAt, Date.now());
      journal.note(`${owner.id}: answered${counts?.failed ? `, but ${counts.failed} failed` : ''}`);
      return !counts?.failed;
    } catch (error) {
      this.failed++;
      doubt(owner);
      journal.note(`${owner.id}: failed: ${messageOf(error)}`);
      return false;
    }
  }
}
