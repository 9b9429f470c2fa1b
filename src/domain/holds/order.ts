import { formatDuration } from '../duration.ts';
import { isReady, type Group } from './group.ts';
import { hasStep, isKeptAwake, type GroupPlan } from './group-plan.ts';
import type { Ledger } from './ledger.ts';
import { isAsleep, isPausable, type Values } from './scalable.ts';

export interface Ordered {
  namespace: string;
  group: Group;
  plan: GroupPlan;
  rank: number;
  timeout: number;
}

export interface Gate {
  /** The group keeps its size until the earlier order is done, or this time has come. */
  closedUntil?: number;
  note: string;
}

export interface Gates {
  gates: Map<Group, Gate>;
  /** The waits that still matter, for the next pass. */
  waits: Record<string, number>;
}

type Direction = 'wake' | 'sleep';

/** So that the memory of a pass stays small. Namespaces past this many share their clocks. */
const MOST_WAITS = 1000;

/**
 * Within a namespace, lower orders wake first and are Ready before the next starts; sleep runs the other way.
 * An order that takes longer than its timeout holds up the next no further.
 */
export function planGates(targets: readonly Ordered[], earlier: Readonly<Record<string, number>>, now: number): Gates {
  const result: Gates = { gates: new Map(), waits: {} };
  if (targets.every(({ rank }) => rank === targets[0]?.rank)) return result;

  let count = 0;
  const waitingSince = (namespace: string, stage: string): number => {
    const own = `${namespace}/${stage}`;
    const key = own in result.waits || own in earlier || count < MOST_WAITS ? own : `*/${stage}`;
    if (!(key in result.waits)) count++;
    return (result.waits[key] ??= earlier[key] ?? now);
  };

  for (const direction of ['wake', 'sleep'] as const) {
    const sign = direction === 'wake' ? 1 : -1;
    const unfinished = unfinishedRanks(targets, direction);
    for (const { namespace, group, plan, rank, timeout } of targets) {
      if (directionOf(group, plan) !== direction) continue;
      const ahead = [...(unfinished.get(namespace) ?? [])].filter((other) => sign * other < sign * rank);
      for (const other of ahead.toSorted((a, b) => sign * (a - b))) {
        const deadline = waitingSince(namespace, `${direction}/${other}`) + timeout;
        const state = direction === 'wake' ? 'Ready' : 'stopped';
        const gate =
          now < deadline
            ? { closedUntil: deadline, note: `until order ${other} is ${state}` }
            : { note: `went ahead: order ${other} was not ${state} after ${formatDuration(timeout)}` };
        result.gates.set(group, gate);
        if (gate.closedUntil !== undefined) break;
      }
    }
  }
  return result;
}

/** Whether the size stays for now because an earlier order is busy. */
export function isWaitingForOrder({ waiting }: Ledger, now: number): boolean {
  return waiting !== undefined && now < waiting.until;
}

function unfinishedRanks(targets: readonly Ordered[], direction: Direction): Map<string, Set<number>> {
  const ranks = new Map<string, Set<number>>();
  for (const { namespace, group, plan, rank } of targets) {
    const pods = group.workload?.pods;
    const asleep = sleeps(group, plan.before);
    const isSettling =
      direction === 'wake'
        ? !asleep && !isReady(group)
        : isKeptAwake(plan) || (asleep && pods !== undefined && (pods.total > 0 || !pods.observed));
    if (isSettling || directionOf(group, plan) === direction)
      ranks.set(namespace, (ranks.get(namespace) ?? new Set<number>()).add(rank));
  }
  return ranks;
}

function directionOf(group: Group, plan: GroupPlan): Direction | undefined {
  const [before, after] = [sleeps(group, plan.before), sleeps(group, plan.after)];
  if (before === after || !hasStep(plan, 'write')) return undefined;
  return after ? 'sleep' : 'wake';
}

function sleeps({ scaler }: Group, values: Values): boolean {
  return isPausable(scaler) ? values.paused === 0 : isAsleep(values);
}
