import { TIMES } from '../../domain/waker/limits.ts';
import type { ServiceState } from '../../domain/waker/survey.ts';
import { Entrance, type Commons } from './entrance.ts';
import type { Door } from './listeners.ts';

interface Entry {
  namespace: string;
  entrance: Entrance;
  neededAt: number;
}

/** An entrance for each Service that has an open port or a connection. */
export class Entrances {
  readonly #commons: Commons;
  readonly #byService = new Map<string, Entry>();

  constructor(commons: Commons) {
    this.#commons = commons;
  }

  get namespaces(): string[] {
    return [...this.#byService.values()].map(({ namespace }) => namespace);
  }

  get connections(): number {
    return [...this.#byService.values()].reduce((sum, { entrance }) => sum + entrance.connections, 0);
  }

  /** The entrance lasts at least as long as a port that is opened for this door now. */
  doorTo(state: ServiceState, portName: string, now: number): Door {
    const { uid, namespace } = state.service;
    let entry = this.#byService.get(uid);
    if (entry === undefined) {
      entry = { namespace, entrance: new Entrance(this.#commons), neededAt: now };
      entry.entrance.update(state, now);
      this.#byService.set(uid, entry);
    }
    entry.neededAt = now;
    return doorOf(entry.entrance, uid, portName);
  }

  /** `states` is by the uid of the Service. */
  update(states: ReadonlyMap<string, ServiceState>, now: number): void {
    for (const [uid, { entrance }] of this.#byService) entrance.update(states.get(uid), now);
  }

  /** Call it with the same time as `Listeners.closeUnneeded`, so that no open port is left without its entrance. */
  dropUnneeded(now: number): void {
    for (const [uid, { entrance, neededAt }] of this.#byService)
      if (now - neededAt >= TIMES.portOpen && entrance.connections === 0) this.#byService.delete(uid);
  }

  close(): void {
    for (const { entrance } of this.#byService.values()) entrance.close();
  }
}

function doorOf(entrance: Entrance, serviceUid: string, portName: string): Door {
  return { owner: `${serviceUid}/${portName}`, accept: (socket) => entrance.accept(socket, portName) };
}
