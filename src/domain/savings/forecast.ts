// What a policy's calendar will add and save, for `plan`.
import { transitions, type CalendarSpec } from '../calendar/calendar.ts';
import { parseInstant } from '../calendar/zone.ts';
import { DAY } from '../duration.ts';
import { addLoad, type Load, type Profile } from '../inspect/load.ts';
import { addedPerWeek } from '../inspect/savings.ts';

const WEEK = 7 * DAY;

/** In pod-, core- and byte-hours; negative where it saves. */
export interface CalendarEffect {
  /** Of the windows that recur, in an average week of the period. */
  weekly?: Load;
  /** Of the one-off windows that have not ended, from `from` to their ends, beside what the others do anyway. */
  once?: { windows: string[]; total: Load };
}

/** Part of a week says little about the whole. */
export function weeklyEffect(profiles: readonly Profile[], spec: CalendarSpec, from: number, to: number): Load {
  const end = from + Math.max(1, Math.floor((to - from) / WEEK)) * WEEK;
  return addedPerWeek(profiles, transitions(spec, from, end), end);
}

export function calendarEffect(
  profiles: readonly Profile[],
  spec: CalendarSpec,
  from: number,
  to: number,
): CalendarEffect {
  const recurring = { ...spec, windows: spec.windows.filter(({ until }) => until === undefined) };
  const oneOffs = spec.windows.flatMap((window) => {
    const end = window.until === undefined ? -Infinity : parseInstant(window.until, spec.timeZone);
    return end > from ? { window, end } : [];
  });

  // Between the one-off windows nothing differs, however far apart they are.
  const total = { pods: 0, cpu: 0, memory: 0 };
  const end = Math.max(from, ...oneOffs.map((one) => one.end));
  const edges = transitions({ ...spec, windows: oneOffs.map(({ window }) => window) }, from, end);
  for (const [index, { at, open }] of edges.entries()) {
    if (open.length === 0) continue;
    const until = edges[index + 1]?.at ?? end;
    const weeks = (until - at) / WEEK;
    addLoad(total, addedPerWeek(profiles, transitions(spec, at, until), until), weeks);
    addLoad(total, addedPerWeek(profiles, transitions(recurring, at, until), until), -weeks);
  }
  return {
    weekly: recurring.windows.length === 0 ? undefined : weeklyEffect(profiles, recurring, from, to),
    once: oneOffs.length === 0 ? undefined : { windows: oneOffs.map(({ window }) => window.name), total },
  };
}
