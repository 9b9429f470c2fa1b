import { MINUTE, SECOND } from '../duration.ts';

/** What an operator can set. */
export interface CallerLimits {
  maxHeld: number;
  maxHeldPerService: number;
  maxWait: number;
}

export const DEFAULT_LIMITS: CallerLimits = { maxHeld: 10_000, maxHeldPerService: 1000, maxWait: 5 * MINUTE };

export const DEFAULT_PORTS = '10000-29999';

/** The longest head of an HTTP request. A waker also stops reading from a held connection once it has this much. */
export const MAX_HEAD_BYTES = 32 * 1024;

export const TIMES = {
  /** A caller that is silent for this long is taken to wait for the server's greeting. */
  silence: 250,
  /** For a caller that must speak first to send the head of its request. */
  head: 10 * SECOND,
  /** For a wake to show on the workloads, before it counts as failed. */
  wakeStart: 8 * SECOND,
  /** After a failed wake, callers are refused at once for this long. The next one tries again. */
  afterFailure: 5 * SECOND,
  /** A Wake that has failed is not followed by another for this long, unless its own time is over. */
  failedWake: 5 * MINUTE,

  /** A port goes on taking connections after its slice has gone, since routes follow later. */
  portOpen: MINUTE,
  /** From then on, it stays closed for this long before another Service may have it. */
  portRest: 10 * MINUTE,

  renewal: 2 * SECOND,
  /** A waker that has not renewed its Lease is dead to the other wakers, and a little later to the workers. */
  deadToWakers: 6 * SECOND,
  deadToWorkers: 15 * SECOND,

  /** The longest that a sleep waits for the wakers to answer its notice. */
  noticeWait: 10 * SECOND,
  /** A notice keeps the slices in place for this long, in which the workloads should have stopped. */
  notice: 20 * SECOND,
} as const;
