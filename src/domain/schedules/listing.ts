import { fitting } from '../payload.ts';
import { Evaluator, type Evaluation } from './evaluator.ts';
import type { ValueOptions } from './options.ts';
import type { ScheduleNote } from './status.ts';
import { describeObject, pathName, type ScheduleRef } from './schedule.ts';
import type { Snapshot } from './plan.ts';
import { nextChangeOf } from './value.ts';

export interface ListedSchedule extends ScheduleRef {
  /** Null, never 0, if there is an `error`. */
  value: number | null;
  active: boolean | null;
  /** Null if none is in sight. */
  nextChange: { at: string; value: number; active: boolean } | null;
  /** `namespace/name` of each HPA that uses it. */
  hpas: string[];
  error?: string;
  warning?: string;
}

export interface ScheduleListing {
  cluster: string;
  /** Includes each schedule that an HPA names but that does not exist. */
  schedules: ListedSchedule[];
  /** What could not be read. */
  unread: ScheduleNote[];
  truncated: boolean;
}

/** Bytes of JSON, well inside Temporal's limit on a payload. */
const MAX_SIZE = 1_500_000;

export function listingOf(cluster: string, snapshot: Snapshot, options: ValueOptions, now: number): ScheduleListing {
  const evaluator = new Evaluator(options);
  const rows = new Map<string, ListedSchedule>();
  for (const object of snapshot.schedules)
    rows.set(describeObject(object), rowOf(object, evaluator.evaluate(object, now), now));

  const unread = snapshot.unread
    .filter(({ isMissing }) => !isMissing)
    .map(({ subject, message }) => ({ subject, message }));
  const absent = { error: unread.length === 0 ? 'does not exist' : 'does not exist, or cannot be read' };
  for (const hpa of snapshot.hpas) {
    for (const { schedule } of hpa.metrics) {
      const row = rows.get(describeObject(schedule)) ?? rowOf(schedule, absent, now);
      if (row.hpas.at(-1) !== pathName(hpa)) row.hpas.push(pathName(hpa));
      rows.set(describeObject(schedule), row);
    }
  }

  const sorted = [...rows].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  const schedules = fitting(sorted, MAX_SIZE);
  return { cluster, schedules, unread, truncated: schedules.length < rows.size };
}

function rowOf({ kind, namespace, name }: ScheduleRef, evaluation: Evaluation, now: number): ListedSchedule {
  const row = { kind, namespace, name, value: null, active: null, nextChange: null, hpas: [] };
  if (evaluation.error !== undefined) return { ...row, error: evaluation.error };
  const { schedule, state, warning } = evaluation;
  const next = nextChangeOf(schedule, now);
  const nextChange = next ? { ...next, at: new Date(next.at).toISOString() } : null;
  return { ...row, value: state.value, active: state.active, nextChange, warning };
}
