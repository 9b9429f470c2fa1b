import { isSpent } from '../holds/enforce.ts';
import { isSleep, resizeOf, type Hold } from '../holds/hold.ts';
import { readLedger } from '../holds/ledger-format.ts';
import type { Ledger } from '../holds/ledger.ts';
import type { TaskPlan } from '../holds/task.ts';
import { isAsleep, type Scalable } from '../holds/scalable.ts';
import { isWakersWake } from './names.ts';
import { wakeRuleSchema, type WakeRule } from './schema.ts';

/** A sleep that a connection may lift. It stays on a workload while a wake lifts it. */
export interface Sleep {
  rule: WakeRule;
  /** The id of the policy's workflow. */
  policy: string;
  order: number;
  /** An enforced ceiling has had all its time awake. */
  isSpent: boolean;
}

/** The wake that the wakers have placed in a namespace. */
export interface PlacedWake {
  workflow: string;
  since: number;
  until: number;
  /** Someone has ended it for this workload, by scaling that to zero. */
  isDismissed: boolean;
}

/** What the wakers need to know of a workload. */
export interface Workload {
  uid: string;
  namespace: string;
  kind: string;
  name: string;
  /** Missing where the object has no pod template, as with many operators' resources. */
  podLabels?: Record<string, string>;
  isAsleep: boolean;
  /** It is asleep, but its pods may not have noticed yet. */
  isDraining: boolean;
  /** Until then it waits for an earlier order. */
  waitsUntil?: number;
  ready: number;
  /** The pods that it has when it is awake. */
  wanted: number;
  sleep?: Sleep;
  wake?: PlacedWake;
}

export function workloadOf(object: Scalable, podLabels?: Record<string, string>): Workload {
  const { uid, namespace, kind, name, pods } = object;
  const { ledger } = readLedger(object);
  // Where only `/scale` has the size, the ledger knows what was last written.
  const values = { ...ledger?.written, ...object.values };
  const asleep = isAsleep(values);
  const ready = pods?.ready ?? 0;
  return {
    uid,
    namespace,
    kind,
    name,
    podLabels,
    isAsleep: asleep,
    isDraining: asleep && (ready > 0 || pods?.observed === false),
    waitsUntil: ledger?.waiting?.until,
    ready,
    wanted: (asleep ? ledger?.baseline.replicas : values.replicas) ?? 1,
    sleep: ledger && sleepIn(ledger),
    wake: ledger && wakeIn(ledger, namespace),
  };
}

/** None if a wake would start no pod: the workload's own size is zero, or a resize holds it there. */
function sleepIn({ baseline, holds }: Ledger): Sleep | undefined {
  if (isAsleep(baseline) || holds.some((hold) => resizeOf(hold)?.max === 0)) return undefined;
  const sleeps = holds.filter(isSleep);
  for (const hold of sleeps) {
    const rule = ruleOf(hold);
    if (rule === undefined) continue;
    return { rule, policy: hold.owner?.workflow ?? '', order: hold.order?.rank ?? 0, isSpent: sleeps.some(isSpent) };
  }
  return undefined;
}

function ruleOf({ attachments }: Hold): WakeRule | undefined {
  const attached = attachments?.['wakeOnConnect'];
  return attached === undefined ? undefined : wakeRuleSchema.safeParse(attached).data;
}

function wakeIn({ holds }: Ledger, namespace: string): PlacedWake | undefined {
  const hold = holds.find(({ ask, id }) => ask.awake && isWakersWake(id, namespace));
  if (hold?.since === undefined) return undefined;
  return { workflow: hold.id, since: hold.since, until: hold.until, isDismissed: hold.dismissed === true };
}

/** It sleeps, a connection may wake it, and nothing is waking it yet. */
export function needsWake({ isAsleep: asleep, sleep, waitsUntil = 0 }: Workload, now: number): boolean {
  return asleep && sleep !== undefined && waitsUntil <= now;
}

/** The workloads that these plans put to sleep, and that a connection may wake. */
export function stoppingWorkloads(tasks: readonly TaskPlan[]): Array<{ uid: string; sleep: Sleep }> {
  return tasks
    .flatMap(({ plan }) => plan?.members ?? [])
    .flatMap(({ object, step }) => {
      if (step?.type !== 'write' || !runsPods(object) || isAsleep(object.values)) return [];
      const sleep = isAsleep(step.ledger.written) ? sleepIn(step.ledger) : undefined;
      return sleep === undefined ? [] : { uid: object.uid, sleep };
    });
}

/** Scalers, schedules, budgets and nodes are behind no Service. */
export function runsPods({ shape }: Pick<Scalable, 'shape'>): boolean {
  return shape.role === undefined;
}
