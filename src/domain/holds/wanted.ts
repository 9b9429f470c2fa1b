import type { Bounds } from './hold.ts';
import type { Ledger } from './ledger.ts';
import { resolve } from './resolve.ts';
import { boundsOf, type Shape, type Values } from './scalable.ts';

export interface WantedSize {
  values: Values;
  notes: string[];
}

/** What a ledger says that its object's fields should be. `hpa` is the bounds of the HPA that a workload is under. */
export function wantedValues(shape: Shape, { baseline, written, holds }: Ledger, hpa?: Bounds): WantedSize {
  const base = boundsOf(shape, baseline);
  const plain = resolve(base, holds, 'plain');
  if (shape === 'cronJob') return { values: plain.max === 0 ? { suspend: 1 } : baseline, notes: [] };

  if (shape === 'workload') {
    if (hpa === undefined)
      return { values: plain.min === base.min ? baseline : { replicas: plain.min }, notes: plain.notes };
    if (plain.min === 0) return { values: { replicas: 0 }, notes: [] };
    const onWaking = Math.max(1, hpa.min, Math.min(base.min, hpa.max));
    return { values: written.replicas === 0 ? { replicas: onWaking } : written, notes: [] };
  }

  const { notes, ...bounds } = resolve(base, holds, 'bounds');
  const min = Math.max(bounds.min, shape === 'hpa' ? Math.min(1, base.min) : 0);
  const max = Math.max(bounds.max, min, 1);
  // A field that the object leaves unset stays so until a hold moves it.
  const values = { ...baseline, ...(min !== base.min && { min }), ...(max !== base.max && { max }) };
  return { values: shape === 'scaledObject' && plain.max === 0 ? { ...values, paused: 0 } : values, notes };
}
