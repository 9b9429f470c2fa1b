import * as z from 'zod';
import { MAX_INT32, MULTIPLIER, type Size } from './replicas.ts';

const NOT_A_COUNT = `must be a whole number from 0 to ${MAX_INT32}`;

export const countSchema: z.ZodNumber = z
  .number({ error: (issue) => (issue.input === undefined ? undefined : NOT_A_COUNT) })
  .int({ error: NOT_A_COUNT, abort: true })
  .min(0, { error: NOT_A_COUNT, abort: true })
  .max(MAX_INT32, NOT_A_COUNT);

/** Accepts sizes as people type them (`"3"`, `2X`, `50 %`), and gives the one spelling. */
export const sizeSchema: z.ZodType<Size, Size> = z
  .union([z.number(), z.string().max(32)], 'must be a whole number, or a multiplier such as 2x or 50%')
  .transform(normalise)
  .refine(
    (size) => (typeof size === 'number' ? countSchema.safeParse(size).success : MULTIPLIER.test(size)),
    `${NOT_A_COUNT}, or a multiplier such as 2x or 50%`,
  );

function normalise(size: Size): Size {
  if (typeof size === 'number') return size;
  const text = size
    .trim()
    .toLowerCase()
    .replace('×', 'x')
    .replace(/\s+(?=[x%]$)/, '');
  return /^\d+$/.test(text) ? Number(text) : text;
}
