// Every version that the witness saw in one round.
import type { Bounds } from '../fleet.ts';
import type { Version } from '../witness.ts';

export interface Seen extends Version {
  at: number;
}

export interface Violation {
  /** The workload or agent that it is about. */
  name: string;
  problem: string;
}

/** How many cases one check has judged, and those that failed it. */
export interface Check {
  checked: number;
  wrong: Violation[];
}

export const together = (checks: Check[]): Check => ({
  checked: checks.reduce((sum, { checked }) => sum + checked, 0),
  wrong: checks.flatMap(({ wrong }) => wrong),
});

export class History {
  readonly #versions = new Map<string, Seen[]>();

  add(version: Version, at: number) {
    if (!this.#versions.has(version.key)) this.#versions.set(version.key, []);
    this.#versions.get(version.key)!.push({ ...version, at });
  }

  of(key: string): Seen[] {
    return this.#versions.get(key) ?? [];
  }

  /** The version that the object had when its cluster was at this resource version. */
  asOf(key: string, resourceVersion: number) {
    return this.of(key).findLast((version) => version.resourceVersion <= resourceVersion);
  }

  /** Those that it had at some time from the first resource version to the last. */
  between(key: string, first: number, last = Infinity) {
    const since = this.asOf(key, first)?.resourceVersion ?? first;
    return this.of(key).filter(({ resourceVersion }) => since <= resourceVersion && resourceVersion <= last);
  }

  /** Each version with the one before it. */
  changes(key: string) {
    const versions = this.of(key);
    return versions.flatMap((after, index) => {
      const before = versions[index - 1];
      return before?.uid === after.uid ? { before, after } : [];
    });
  }
}

/** Stopped: at zero, paused at zero, or suspended. */
export const isDown = ({ size }: Version) => size.replicas === 0 || size.paused === 0 || size.suspend === 1;

export const within = ({ min, max }: Partial<Bounds>, size: number) => Math.max(1, min!, Math.min(max!, size));
