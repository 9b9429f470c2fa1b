/** A number of replicas, or a multiple of the baseline such as `2x`, `1.5x` or `50%`. */
export type Size = number | string;

/** The largest count that Kubernetes stores. */
export const MAX_INT32 = 2 ** 31 - 1;

export const MULTIPLIER = /^(\d{1,6})(?:\.(\d{1,3}))?(x|%)$/;

/** The replicas that `size` means for `baseline`. Multipliers round up, in integer arithmetic. */
export function replicasFor(size: Size, baseline: number): number {
  if (typeof size === 'number') return size;
  const [, whole = '0', fraction = '', unit] = MULTIPLIER.exec(size) ?? [];
  const divisor = 10n ** BigInt(fraction.length) * (unit === '%' ? 100n : 1n);
  const product = BigInt(whole + fraction) * BigInt(baseline);
  return Math.min(MAX_INT32, Number((product + divisor - 1n) / divisor));
}
