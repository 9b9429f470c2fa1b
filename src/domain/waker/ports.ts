// A port alone says which Service a caller wants, so it must not pass to another while any route may still lead to it.
import { KubetideError } from '../errors.ts';
import { TIMES } from './limits.ts';

export interface PortRange {
  first: number;
  last: number;
}

interface Use {
  /** Missing if an earlier run of this waker had the port, or another program has it. */
  owner?: string;
  freeAt: number;
}

/** Which port is whose, and which are resting. An owner stands for one port of one Service. */
export class PortTable {
  readonly #range: PortRange;
  readonly #uses = new Map<number, Use>();
  readonly #byOwner = new Map<string, number>();
  #next: number;

  constructor(range: PortRange) {
    this.#range = range;
    this.#next = range.first;
  }

  /** The owner's last port if that is still its own, or else one that no waker has. Undefined if none is left. */
  assign(owner: string, elsewhere: ReadonlySet<number>, now: number): number | undefined {
    const port = this.#byOwner.get(owner) ?? this.#findFree(elsewhere, now);
    return port !== undefined && this.claim(port, owner, now) ? port : undefined;
  }

  /** Takes the port that a slice names, unless it is, or lately was, another owner's. */
  claim(port: number, owner: string, now: number): boolean {
    const use = this.#uses.get(port);
    if (use?.owner !== undefined && use.owner !== owner && now < use.freeAt) return false;
    this.#forget(port);
    this.#uses.set(port, { owner, freeAt: Infinity });
    this.#byOwner.set(owner, port);
    return true;
  }

  /** The port has been closed. Only its owner can have it back before it has rested. */
  release(port: number, now: number): void {
    this.#uses.set(port, { ...this.#uses.get(port), freeAt: now + TIMES.portRest });
  }

  /** Keeps a port from being assigned, for as long as it could be open and then resting. */
  setAside(port: number, now: number): void {
    this.#forget(port);
    this.#uses.set(port, { freeAt: now + TIMES.portOpen + TIMES.portRest });
  }

  /** The ports that are in use or resting. */
  taken(now: number): number[] {
    for (const [port, { freeAt }] of this.#uses) if (freeAt <= now) this.#forget(port);
    return [...this.#uses.keys()];
  }

  #findFree(elsewhere: ReadonlySet<number>, now: number): number | undefined {
    const { first, last } = this.#range;
    for (let left = last - first + 1; left > 0; left--) {
      const port = this.#next;
      this.#next = port === last ? first : port + 1;
      if (!elsewhere.has(port) && (this.#uses.get(port)?.freeAt ?? 0) <= now) return port;
    }
    return undefined;
  }

  #forget(port: number): void {
    const owner = this.#uses.get(port)?.owner;
    if (owner !== undefined && this.#byOwner.get(owner) === port) this.#byOwner.delete(owner);
    this.#uses.delete(port);
  }
}

export function parsePortRange(text: string): PortRange {
  const range = rangeIn(text.trim());
  if (range !== undefined) return range;
  throw new KubetideError('InvalidInput', 'It must be a range of ports, such as 10000-29999.');
}

/** `10000-10002,10007-10007` */
export function formatPorts(ports: readonly number[]): string {
  const ranges: PortRange[] = [];
  for (const port of ports.toSorted((a, b) => a - b)) {
    const open = ranges.at(-1);
    if (open?.last === port - 1) open.last = port;
    else ranges.push({ first: port, last: port });
  }
  return ranges.map(({ first, last }) => `${first}-${last}`).join();
}

export function parsePorts(text: string): number[] {
  return text.split(',').flatMap((part) => {
    const { first, last } = rangeIn(part) ?? { first: 1, last: 0 };
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function rangeIn(text: string): PortRange | undefined {
  const [first = 0, last = 0] = /^(\d{1,5})-(\d{1,5})$/.exec(text)?.slice(1).map(Number) ?? [];
  return first >= 1 && first <= last && last <= 65_535 ? { first, last } : undefined;
}
