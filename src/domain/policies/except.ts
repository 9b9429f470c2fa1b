import * as z from 'zod';
import { formatDate, parseDate } from '../calendar/wall-time.ts';
import { fields, textAcceptedBy } from '../validate.ts';
import { POLICY_LIMITS } from './limits.ts';

export interface Exceptions {
  /** Local dates such as `2027-01-01`. Once parsed, they are in order and each appears once. */
  dates?: string[];
}

export const exceptSchema: z.ZodType<Exceptions, Exceptions> = fields({
  dates: z
    .array(textAcceptedBy(parseDate, 32))
    .max(POLICY_LIMITS.dates, `has more than ${POLICY_LIMITS.dates} dates`)
    .transform((dates) => [...new Set(dates.map((date) => formatDate(parseDate(date))))].toSorted())
    .optional()
    .describe('Local dates such as 2027-01-01.'),
  calendar: z
    .string()
    .refine(() => false, 'names a file, which only the kubetide command reads: send its dates in except.dates')
    .optional()
    .describe('An iCalendar file, relative to this one. The dates of its all-day events are added.'),
});
