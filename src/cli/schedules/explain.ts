// What `kubetide explain` says of the schedules behind an HPA.
import type { HpaSchedule } from '../../domain/schedules/listing.ts';
import { describeObject } from '../../domain/schedules/schedule.ts';
import { plural } from '../../domain/text.ts';
import { when } from '../support/time.ts';

export function scheduleLines(schedules: readonly HpaSchedule[] = []): string[] {
  return schedules.map((schedule) => `Schedule:  ${describeObject(schedule)} ${describeDemand(schedule)}`);
}

/** The first change that any of the schedules makes, if one is in sight. */
export function nextScheduleChange(schedules: readonly HpaSchedule[] = []): string | undefined {
  const changes = schedules.flatMap(({ next, ...schedule }) => (next === null ? [] : [{ ...schedule, ...next }]));
  const [first] = changes.toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return first && `${describeObject(first)} asks for ${plural(first.replicas, 'replica')} at ${when(first.at)}`;
}

function describeDemand({ hpa, value, error, warning, replicas, next }: HpaSchedule): string {
  if (error !== undefined) return `has no value, so the HPA does not scale down: ${error}`;
  if (replicas === null) return `is at ${value}, and HPA ${hpa} ${warning}`;
  return `is at ${value}, which asks for ${plural(replicas, 'replica')}${next ? ` until ${when(next.at)}` : ''}`;
}
