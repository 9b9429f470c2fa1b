import { HOUR } from '../duration.ts';
import type { OpenWindow } from '../calendar/ask.ts';
import { addLoad, type Load, type Profile } from './load.ts';
import { holdsOfWindows, project } from './projection.ts';
import { podsOf } from '../holds/scalable.ts';

const WEEK = 7 * 24 * HOUR;

/** The pod-, core- and byte-hours that a calendar adds to these targets in an average week; negative where it saves. */
export function addedPerWeek(
  profiles: readonly Profile[],
  changes: ReadonlyArray<{ at: number; open: OpenWindow[] }>,
  to: number,
): Load {
  const hoursOf = new Map<string, { open: OpenWindow[]; hours: number }>();
  for (const [index, { at, open }] of changes.entries()) {
    const key = JSON.stringify(open.map(({ ask }) => ask));
    const hours = ((changes[index + 1]?.at ?? to) - at) / HOUR;
    hoursOf.set(key, { open, hours: hours + (hoursOf.get(key)?.hours ?? 0) });
  }
  const weeks = (to - (changes[0]?.at ?? 0)) / WEEK;
  const sum = { pods: 0, cpu: 0, memory: 0 };
  for (const { open, hours } of hoursOf.values()) {
    for (const { sizing, ...onePodEach } of profiles) {
      const added =
        podsOf(sizing.shape, project(sizing, holdsOfWindows(open)).values) - podsOf(sizing.shape, sizing.baseline);
      addLoad(sum, onePodEach, (added * hours) / weeks);
    }
  }
  return sum;
}
