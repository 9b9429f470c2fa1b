import type * as z from 'zod';
import { parseDuration } from './duration.ts';
import { textAcceptedBy } from './validate.ts';

export const durationSchema: z.ZodString = textAcceptedBy(parseDuration, 64);

export const positiveDurationSchema: z.ZodString = durationSchema.refine(
  (text) => parseDuration(text) > 0,
  'must be longer than zero',
);
