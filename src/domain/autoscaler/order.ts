// Whether a decision still holds when it comes to be carried out.
import { MINUTE } from '../duration.ts';
import type { ScaleOrder, ScaleOutcome } from './loop.ts';
import type { AutoscalerRecord } from './record.ts';
import type { Target } from './target.ts';

const ORDER_LIFETIME = MINUTE;

/** Undefined while the target is as the decision saw it. `asked` is the size that it was last asked to have. */
export function outcomeIfMoved({ from, to }: ScaleOrder, target: Target, asked?: number): ScaleOutcome | undefined {
  if (target.block === undefined && target.size === from) return undefined;
  return asked === to ? { outcome: 'scaled' } : { outcome: 'dropped', cause: 'the target has changed' };
}

export function dropReason(order: ScaleOrder, record: AutoscalerRecord | undefined, now: number): string | undefined {
  if (now - order.decidedAt > ORDER_LIFETIME) return 'the decision is too old';
  // An autoscaler that is being deleted still brings back what it took to zero.
  return record?.stamp !== order.seen.stamp || (record.deleting && order.from > 0)
    ? 'the autoscaler has changed'
    : undefined;
}
