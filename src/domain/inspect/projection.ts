import type { OpenWindow } from '../calendar/ask.ts';
import type { Hold } from '../holds/hold.ts';
import { boundsOf, type Shape, type Values } from '../holds/scalable.ts';
import { wantedValues } from '../holds/wanted.ts';

/** A target's baseline. Under an autoscaler, `shape` is the autoscaler's, and `baseline` has the workload's replicas too. */
export interface Sizing {
  shape: Shape;
  baseline: Values;
}

export function holdsOfWindows(open: readonly OpenWindow[]): Hold[] {
  return open.map(({ name, ask, until }) => ({ id: name, ask, until }));
}

/** The size that these holds would give, and the floors that would do less than they ask. */
export function project({ shape, baseline }: Sizing, holds: Hold[]): { values: Values; notes: string[] } {
  const { replicas, ...own } = baseline;
  if (shape === 'workload' || shape === 'cronJob') return wantedValues(shape, { baseline, written: baseline, holds });
  const { values, notes } = wantedValues(shape, { baseline: own, written: own, holds });
  if (replicas === undefined) return { values, notes };
  if (shape === 'scaledObject') return { values: { replicas, ...values }, notes };
  const workload = wantedValues(
    'workload',
    { baseline: { replicas }, written: { replicas: 0 }, holds },
    boundsOf(shape, values),
  );
  return { values: { ...workload.values, ...values }, notes };
}
