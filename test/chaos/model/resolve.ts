// The rules of resolution, written a second time: the size that a baseline and its holds come to.
import type { Bounds } from '../fleet.ts';

export type Size = number | `${number}x` | `${number}%`;

export const RAMP_STEP = 2000;

export interface Ask {
  atLeast?: Size;
  atMost?: Size;
  min?: number;
  max?: number;
  raiseMax?: true;
  awake?: true;
  /** The floor rises in this many steps, each of which lasts `RAMP_STEP`. */
  ramp?: { steps: number };
  /** The floor begins up to `MAX_LEAD` early. */
  lead?: 'auto';
  resize?: Partial<Bounds>;
  /** Whether the resize lowered the size when it was placed. */
  lowered?: boolean;
}

/** `asks` has its resizes oldest first. A plain workload takes `min`; one under a scaler, or a CronJob, only `isAsleep`. */
export function resolve(baseline: Bounds, asks: Ask[], isScaler: boolean): Bounds & { isAsleep: boolean } {
  const resizes = asks.filter(({ resize }) => resize !== undefined);
  let size = baseline;
  if (isScaler) size = replace(size, { min: highest(asks, 'min'), max: highest(asks, 'max') });
  for (const { resize } of resizes) size = replace(size, resize!);

  const doCeilingsRest = resizes.length > 0 || asks.some(({ awake }) => awake);
  const ceilings = doCeilingsRest ? [] : asks.flatMap(({ atMost }) => atMost ?? []);
  const ceilingOn = (bound: keyof Bounds) =>
    Math.min(...ceilings.filter((atMost) => !isScaler || atMost !== 0).map((atMost) => of(atMost, baseline[bound])));

  const cap = Math.min(...resizes.map(({ resize, lowered }) => (lowered ? (resize!.max ?? Infinity) : Infinity)));
  const floors = asks.map(({ atLeast = 0, raiseMax }) =>
    Math.min(of(atLeast, baseline.min), cap, isScaler && !raiseMax ? size.max : Infinity),
  );
  const floor = Math.max(0, ...floors);

  const min = Math.max(floor, Math.min(size.min, ceilingOn('min')));
  const max = floor > ceilingOn('max') ? size.max : Math.min(size.max, ceilingOn('max'));
  return { min, max: Math.max(min, max), isAsleep: ceilings.includes(0) && floor === 0 };
}

/** Every size that one ask can give a plain workload, this long after it began. */
export function sizesOf({ atLeast, atMost, resize, ramp }: Ask, baseline: number, elapsed: number) {
  const sizes = [atLeast, atMost, resize?.min].flatMap((size) => (size === undefined ? [] : of(size, baseline)));
  if (ramp === undefined || sizes[0]! <= baseline) return sizes;
  const begun = Math.min(ramp.steps, Math.floor(elapsed / RAMP_STEP) + 1);
  return Array.from(
    { length: begun },
    (_, step) => baseline + Math.ceil(((sizes[0]! - baseline) * (step + 1)) / ramp.steps),
  );
}

function of(size: Size, baseline: number) {
  if (typeof size === 'number') return size;
  return Math.ceil((baseline * Number.parseInt(size) * (size.endsWith('x') ? 100 : 1)) / 100);
}

function highest(asks: Ask[], bound: keyof Bounds) {
  const values = asks.flatMap((ask) => ask[bound] ?? []);
  return values.length === 0 ? undefined : Math.max(...values);
}

function replace(size: Bounds, { min, max }: Partial<Bounds>): Bounds {
  const newMin = min ?? Math.min(size.min, max ?? Infinity);
  return { min: newMin, max: Math.max(newMin, max ?? size.max) };
}
