// Sizes such as `2x` and `+5`. Each becomes a number once, before anything is written, so no repeat can apply it twice.
import { KubetideError } from '../errors.ts';
import type { Sizes } from '../holds/claim.ts';
import type { Values } from '../holds/scalable.ts';
import { MAX_INT32, MULTIPLIER, replicasFor, type Size } from '../replicas.ts';

/** The sizes of a resize. Text counts from the size that a target has. */
export type AskedSizes = Partial<Record<'replicas' | 'min' | 'max', Size>>;

export const SIZE_FORMS = 'a whole number, a multiple such as 2x or 150%, or an increase such as +5';

const INCREASE = /^\+\d{1,9}$/;

/** The one spelling of a relative size as people type it, or undefined if it is none. */
export function relativeSize(text: string): string | undefined {
  const size = text
    .trim()
    .toLowerCase()
    .replace('×', 'x')
    .replace(/(?<=^\+)\s+|\s+(?=[x%]$)/, '');
  return MULTIPLIER.test(size) || INCREASE.test(size) ? size : undefined;
}

export function isRelative({ replicas, min, max }: AskedSizes): boolean {
  return [replicas, min, max].some((size) => typeof size === 'string');
}

/** The numbers that `asked` comes to for a target of this size. Multiples round up. */
export function absoluteSizes(asked: AskedSizes, from: Sizes): Values {
  const numberFor = (field: keyof AskedSizes): number | undefined => {
    const [size, start] = [asked[field], from[field]];
    if (typeof size !== 'string') return size;
    if (start === undefined) throw new KubetideError('InvalidInput', `it has no ${field} for ${size} to count from`);
    if (INCREASE.test(size)) return Math.min(MAX_INT32, start + Number(size));
    // Whoever multiplies a sleeping workload wants more of it, and would be holding it at zero.
    if (start === 0)
      throw new KubetideError('InvalidInput', `${size} of 0 is 0: give a number, or an increase such as +2`);
    return replicasFor(size, start);
  };
  if (asked.replicas !== undefined) return { replicas: numberFor('replicas') };
  const [min, max] = [numberFor('min'), numberFor('max')];
  if ((min ?? max) === 0) throw new KubetideError('InvalidInput', 'an HPA cannot go to 0, but its workload can');
  return { ...(min !== undefined && { min }), ...(max !== undefined && { max: Math.max(max, min ?? 0) }) };
}
