export const SCHEDULE_GROUP = 'zalando.org';
export const SCHEDULE_API_VERSION = `${SCHEDULE_GROUP}/v1`;
export const SCHEDULE_KINDS = ['ScalingSchedule', 'ClusterScalingSchedule'] as const;

export type ScheduleKind = (typeof SCHEDULE_KINDS)[number];

export interface ScheduleRef {
  kind: ScheduleKind;
  /** None for a ClusterScalingSchedule. */
  namespace?: string;
  name: string;
}

/** A checked schedule, with its defaults filled in. Lengths and instants are in milliseconds. */
export interface Schedule {
  entries: Entry[];
  /** The length of each ramp. */
  window: number;
  steps: number;
}

export type Entry = OneTimeEntry | RepeatingEntry;

/** [start, end), without the ramps. */
export interface Occurrence {
  start: number;
  end: number;
  value: number;
}

interface OneTimeEntry extends Occurrence {
  type: 'OneTime';
}

export interface RepeatingEntry {
  type: 'Repeating';
  value: number;
  zone: string;
  /** The days on which it starts: 0 for Monday to 6 for Sunday. */
  weekdays: number[];
  /** On the clock, after the midnight of the day on which it starts. */
  startTime: number;
  endTime: number;
  /** The least time that elapses before it ends. */
  duration: number;
}

/** `namespace/name`, or the name of a cluster-scoped object. */
export function pathName({ namespace, name }: { namespace?: string; name: string }): string {
  return namespace === undefined ? name : `${namespace}/${name}`;
}

/** `ScalingSchedule shop/lunch`: for people, and unique in a cluster. */
export function describeObject(object: { kind: string; namespace?: string; name: string }): string {
  return `${object.kind} ${pathName(object)}`;
}
