import { replicasFor, type Size } from '../replicas.ts';
import { holdsAbove, isEnforced, isSpent } from './enforce.ts';
import { isWake, resizeOf, type Bound, type Bounds, type Hold } from './hold.ts';

export interface Resolution extends Bounds {
  /** Floors that do less than they ask. */
  notes: string[];
}

/**
 * The size that a baseline and its holds come to, whatever order they were placed in. It never reads the clock.
 * A `plain` size has min = max to begin with, and no max to cap a floor. `bounds` are an autoscaler's: they cannot be
 * zero, so holds that ask for zero are left to the workload.
 */
export function resolve(baseline: Bounds, holds: readonly Hold[], as: 'plain' | 'bounds'): Resolution {
  const enforce = (size: Resolution, ceiling: Hold): Resolution => {
    const above = holdsAbove(ceiling, holds);
    const [allowed] = ceilingOf(ceiling, baseline);
    if (allowed === undefined || liftsCeilings(above) || (as === 'bounds' && allowed.max === 0)) return size;
    // Floors that are no tenant's still win.
    const alone = combine(baseline, [...above, ceiling], as);
    const within = (bound: Bound): number => Math.min(size[bound], Math.max(allowed.max, alone[bound]));
    const [min, max] = [within('min'), within('max')];
    if (min === size.min && (max === size.max || as === 'plain')) return { ...size, max };
    const why = isSpent(ceiling) ? 'is enforced, and its maxWake is used up' : 'is enforced';
    return { min, max, notes: [...size.notes, `held at ${min}, since the window ${ceiling.id} ${why}`] };
  };
  return holds.filter(isEnforced).reduce(enforce, combine(baseline, holds, as));
}

function liftsCeilings(holds: readonly Hold[]): boolean {
  return holds.some((hold) => isWake(hold) || resizeOf(hold) !== undefined);
}

function combine(baseline: Bounds, holds: readonly Hold[], as: 'plain' | 'bounds'): Resolution {
  const resizes = holds.filter((hold) => resizeOf(hold) !== undefined).toSorted(oldestFirst);
  const counts = (max: number | undefined): boolean => as === 'plain' || max !== 0;

  let size = as === 'bounds' ? replaceBounds(baseline, windowBounds(baseline, holds)) : baseline;
  for (const bounds of resizes.map((hold) => resizeOf(hold) ?? {})) {
    if (counts(bounds.max)) size = replaceBounds(size, bounds);
  }

  const lowered = Math.min(...resizes.map((hold) => (hold.lowers ? (resizeOf(hold)?.max ?? Infinity) : Infinity)));
  const floors = holds.flatMap((hold) => floorOf(hold, baseline, as === 'bounds' ? size.max : Infinity, lowered));
  const floor = Math.max(0, ...floors.map(({ min }) => min));
  const max = Math.max(size.max, ...floors.map((raised) => raised.max));

  const ceilings = liftsCeilings(holds)
    ? []
    : holds.flatMap((hold) => ceilingOf(hold, baseline)).filter((one) => counts(one.max));
  const lowest = (bound: Bound): number => Math.min(...ceilings.map((ceiling) => ceiling[bound]));

  // A ceiling that counts from an HPA's bounds allows a plain size all up to the higher.
  const min = Math.max(floor, Math.min(size.min, as === 'plain' ? Infinity : lowest('min'), lowest('max')));
  const notes = floors.flatMap(({ note }) => note ?? []);
  return { min, max: floor > lowest('max') ? max : Math.min(max, lowest('max')), notes };
}

/** Whether the holds take a workload to zero, whatever its baseline. */
export function resolvesToZero(holds: readonly Hold[]): boolean {
  return resolve({ min: 1, max: 1 }, holds, 'plain').min === 0;
}

/** A bound that is named pushes the other out of its way. If both are, min wins. */
export function replaceBounds(size: Bounds, { min, max }: Partial<Bounds>): Bounds {
  if (min !== undefined) return { min, max: Math.max(min, max ?? size.max) };
  return max === undefined ? size : { min: Math.min(size.min, max), max };
}

/** The replicas that one of a hold's sizes stands for. The cap limits a rise, and lowers nothing. */
export function replicasOf(hold: Hold, size: Size, bound: Bound, baseline: Bounds): number {
  const start = (hold.basis ?? baseline)[bound];
  return Math.min(Math.max(hold.cap ?? Infinity, start), replicasFor(size, start));
}

export function oldestFirst(a: Hold, b: Hold): number {
  const key = ({ owner, id }: Hold): string => `${owner?.workflow} ${owner?.install} ${id}`;
  return (a.since ?? 0) - (b.since ?? 0) || (key(a) < key(b) ? -1 : 1);
}

function windowBounds(baseline: Bounds, holds: readonly Hold[]): Partial<Bounds> {
  const highest = (bound: Bound): number | undefined => {
    const asked = holds.flatMap((hold) => {
      const size = hold.ask[bound];
      return size === undefined ? [] : replicasOf(hold, size, bound, baseline);
    });
    return asked.length === 0 ? undefined : Math.max(...asked);
  };
  return { min: highest('min'), max: highest('max') };
}

function ceilingOf(hold: Hold, baseline: Bounds): Bounds[] {
  const { atMost } = hold.ask;
  if (atMost === undefined) return [];
  return [{ min: replicasOf(hold, atMost, 'min', baseline), max: replicasOf(hold, atMost, 'max', baseline) }];
}

function floorOf(hold: Hold, baseline: Bounds, max: number, lowered: number): Array<Bounds & { note?: string }> {
  const { atLeast, raiseMax, ramp } = hold.ask;
  if (atLeast === undefined) return [];
  const start = (hold.basis ?? baseline).min;
  const full = replicasOf(hold, atLeast, 'min', baseline);
  const asked = ramp !== undefined && full > start ? start + Math.ceil(((full - start) * ramp.step) / ramp.of) : full;
  const min = Math.min(asked, lowered, raiseMax === undefined ? max : Infinity);
  const raised = raiseMax === undefined || raiseMax === true ? 0 : replicasOf(hold, raiseMax, 'max', baseline);

  let note: string | undefined;
  if (min < asked) note = `capped at ${min} by ${min === lowered ? 'a resize' : 'the max: set raiseMax to go past it'}`;
  else if (full < replicasFor(atLeast, start)) note = `capped at ${full} by the worker's --max-replicas`;
  else if (typeof atLeast === 'string' && start === 0) note = 'a multiple of 0, which is 0';
  return [
    { min, max: Math.max(min, Math.min(raised, lowered)), note: note && `${hold.id}: at least ${atLeast} is ${note}` },
  ];
}
