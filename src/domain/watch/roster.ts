import { SECOND } from '../duration.ts';

/** A worker that has not reported for this long counts as gone. */
export const ABSENT_AFTER = 10 * SECOND;

/** The workers of one installation. Their ids sort by the time at which they started. */
export interface Roster {
  present: string[];
  /** Those that Temporal still remembers, which it does for five minutes. */
  absent: string[];
  /** When it was taken, by Temporal's clock. */
  at: number;
}

export interface Sighting {
  worker: string;
  /** By Temporal's clock. */
  at: number;
}

/** Measures from the newest sighting, so no worker's own clock plays a part. */
export function rosterOf(sightings: readonly Sighting[]): Roster {
  const newest = Math.max(...sightings.map(({ at }) => at));
  const workers = (isPresent: boolean): string[] =>
    sightings.flatMap(({ worker, at }) => (newest - at < ABSENT_AFTER === isPresent ? worker : [])).toSorted();
  return { present: workers(true), absent: workers(false), at: newest };
}

/**
 * Whether `self` must tell the workflows who is present. The oldest worker does so when another has gone, and when it
 * cannot know that none has: it has just become the oldest, or has no `earlier` roster.
 */
export function isRollCallDue(self: string, earlier: Roster | undefined, { present, absent }: Roster): boolean {
  if (present[0] !== self) return false;
  if (earlier?.present[0] !== self) return true;
  return (
    earlier.present.some((worker) => !present.includes(worker)) ||
    absent.some((worker) => !earlier.absent.includes(worker))
  );
}
