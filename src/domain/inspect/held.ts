import type { Failure } from '../errors.ts';
import { describeSizes } from '../holds/results.ts';
import type { Where } from '../where.ts';
import type { TargetInfo } from './inspection.ts';

export interface HeldQuery extends Where {
  namespace?: string;
  /** Only what the workflow of this id holds. */
  owner?: string;
}

export interface HeldListing {
  targets: Array<TargetInfo & { ledgerFormat?: number }>;
  /** What could not be read, and may have more. */
  problems: Failure[];
}

/** A hold may ask for the size that its object has anyway, as a floor below the baseline does. */
export function isAway({ size, baseline }: Pick<TargetInfo, 'size' | 'baseline'>): boolean {
  return describeSizes(size) !== describeSizes(baseline);
}
