import { MINUTE } from '../duration.ts';

/** One waker, as its Lease describes it. */
export interface Member {
  type: 'member';
  uid: string;
  name: string;
  /** None once it has begun to shut down. */
  addresses: string[];
  startedAt: number;
  /** By its own clock. */
  renewedAt: number;
  /** The ports that it has in use or resting. */
  ports: string;
}

/** A worker's word that these workloads are about to stop. The wakers answer by deleting it. */
export interface Notice {
  type: 'notice';
  uid: string;
  name: string;
  /** Their uids. */
  workloads: string[];
}

export type WakerLease = Member | Notice;

/** No two machines of a cluster that works disagree about the time by more. */
const CLOCK_SKEW = MINUTE;

export function isMember(lease: WakerLease): lease is Member {
  return lease.type === 'member';
}

/** Tells which wakers are alive by when their Leases were seen to change, so that their clocks need not agree with ours. */
export class Liveness {
  #seen = new Map<string, { renewedAt: number; at: number }>();
  #wasBlind = false;
  #desertedSince?: number;

  /** The Leases could not be read, so their silence since says nothing. */
  lostSight(): void {
    this.#wasBlind = true;
  }

  observe(members: readonly Member[], now: number): void {
    const seenAt = ({ uid, renewedAt }: Member): number => {
      const earlier = this.#seen.get(uid);
      if (earlier === undefined) return Math.min(now, renewedAt + CLOCK_SKEW);
      return earlier.renewedAt === renewedAt && !this.#wasBlind ? earlier.at : now;
    };
    this.#seen = new Map(members.map((member) => [member.uid, { renewedAt: member.renewedAt, at: seenAt(member) }]));
    this.#wasBlind = false;
  }

  silenceOf({ uid }: Member, now: number): number {
    return now - (this.#seen.get(uid)?.at ?? 0);
  }

  /** Those heard from within `patience`, the longest-serving first. */
  alive(members: readonly Member[], patience: number, now: number): Member[] {
    return members
      .filter((member) => member.addresses.length > 0 && this.silenceOf(member, now) < patience)
      .toSorted((a, b) => a.startedAt - b.startedAt || (a.name < b.name ? -1 : 1));
  }

  /** For how long every call of this has found no waker alive. */
  desertedFor(members: readonly Member[], patience: number, now: number): number {
    this.#desertedSince = this.alive(members, patience, now).length > 0 ? undefined : (this.#desertedSince ?? now);
    return now - (this.#desertedSince ?? now);
  }
}
