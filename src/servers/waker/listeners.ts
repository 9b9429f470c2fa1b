import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { TIMES } from '../../domain/waker/limits.ts';
import { PortTable, type PortRange } from '../../domain/waker/ports.ts';
import { SOCKET_OPTIONS } from './caller.ts';

/** One port of one Service. */
export interface Door {
  /** Tells it from all others. */
  owner: string;
  accept: (socket: Socket) => void;
}

interface Listener {
  owner: string;
  servers: Server[];
  /** When a slice last named the port. */
  neededAt: number;
}

const BACKLOG = 4096;
const RETRY_PAUSE = 5 * SECOND;

/** The ports on which a waker listens, each for one door, on each of the waker's addresses. */
export class Listeners {
  readonly table: PortTable;
  readonly #hosts: readonly string[];
  readonly #log: Log;
  readonly #open = new Map<number, Listener>();
  readonly #failedAt = new Map<number, number>();

  constructor(hosts: readonly string[], range: PortRange, log: Log) {
    this.#hosts = hosts;
    this.table = new PortTable(range);
    this.#log = log;
  }

  /** Throws if one of the addresses is not this machine's. */
  async check(): Promise<void> {
    try {
      for (const server of await this.#listen(0, (socket) => socket.destroy())) server.close();
    } catch (error) {
      throw new KubetideError('InvalidInput', `--address must be an address of this machine: ${messageOf(error)}`);
    }
  }

  /** Opens a port for a new slice, and none of those that other wakers have. Undefined if none can be had. */
  async openAny(door: Door, elsewhere: ReadonlySet<number>, now: number): Promise<number | undefined> {
    for (let attempt = 0; attempt < 10; attempt++) {
      const port = this.table.assign(door.owner, elsewhere, now);
      if (port === undefined || (await this.keepOpen(port, door, now))) return port;
      this.table.setAside(port, now);
    }
    return undefined;
  }

  /** Opens the port that a slice names, or keeps it open. False if it is another door's, or another program's. */
  async keepOpen(port: number, { owner, accept }: Door, now: number): Promise<boolean> {
    const listener = this.#open.get(port);
    if (listener?.owner === owner) listener.neededAt = now;
    if (listener !== undefined) return listener.owner === owner;
    if (now - (this.#failedAt.get(port) ?? 0) < RETRY_PAUSE || !this.table.claim(port, owner, now)) return false;
    try {
      this.#open.set(port, { owner, servers: await this.#listen(port, accept), neededAt: now });
      return true;
    } catch (error) {
      if (!this.#failedAt.has(port)) this.#log.warn('A port cannot be opened', { port, cause: messageOf(error) });
      this.#failedAt.set(port, now);
      this.table.setAside(port, now);
      return false;
    }
  }

  /** Closes the ports that no slice has named for a minute. Their connections go on. */
  closeUnneeded(now: number): void {
    for (const [port, { servers, neededAt }] of this.#open) {
      if (now - neededAt < TIMES.portOpen) continue;
      for (const server of servers) server.close();
      this.#open.delete(port);
      this.table.release(port, now);
    }
  }

  close(): void {
    this.closeUnneeded(Infinity);
  }

  async #listen(port: number, accept: Door['accept']): Promise<Server[]> {
    const servers: Server[] = [];
    try {
      for (const host of this.#hosts) {
        const server = createServer(SOCKET_OPTIONS, accept);
        await once(server.listen({ port, host, backlog: BACKLOG }), 'listening');
        server.on('error', (error) => this.#log.warn('A connection was not accepted', { port, cause: error.message }));
        servers.push(server);
      }
      return servers;
    } catch (error) {
      for (const server of servers) server.close();
      throw error;
    }
  }
}
