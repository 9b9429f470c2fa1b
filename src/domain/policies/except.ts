import * as z from 'zod';
import { formatDate, parseDate } from '../calendar/wall-time.ts';
import { fields, textAcceptedBy } from '../validate.ts';
import { POLICY_LIMITS } from './limits.ts';

export interface Exceptions {
  /** Local dates such as `2027-01-01`. Once parsed, they are in order and each appears once. */
  dates?: string[];
  /** Local dates that are no holidays. A Saturday or Sunday among them has a Wednesday's spans. */
  workdays?: string[];
}

export const WORKDAYS_DESCRIPTION =
  "Local dates that are worked. A Saturday or Sunday among them has a Wednesday's spans.";

const datesSchema = z
  .array(textAcceptedBy(parseDate, 32))
  .max(POLICY_LIMITS.dates, `has more than ${POLICY_LIMITS.dates} dates`)
  .transform((dates) => [...new Set(dates.map((date) => formatDate(parseDate(date))))].toSorted());

const textsSchema = z.array(z.string().trim().min(1, 'is empty').max(200)).max(50);

export const eventRulesSchema = fields({
  holidays: textsSchema.min(1).optional().describe('Only these events are holidays. By default, all are.'),
  workdays: textsSchema.optional().describe('These events are working days.'),
  ignore: textsSchema.optional().describe('These events are left out.'),
}).describe("Picks a calendar's events by text that their summary or a category contains, in any letter case.");

export type EventRules = z.output<typeof eventRulesSchema>;

/** What several lists of exceptions come to. Policies that have no workdays stay without the field. */
export function mergeExceptions(...all: ReadonlyArray<Exceptions | undefined>): Exceptions & { dates: string[] } {
  const union = (key: keyof Exceptions): string[] => [...new Set(all.flatMap((one) => one?.[key] ?? []))];
  const workdays = union('workdays');
  return { dates: union('dates'), ...(workdays.length > 0 && { workdays }) };
}

export const exceptSchema: z.ZodType<Exceptions, Exceptions> = fields({
  dates: datesSchema.optional().describe('Local dates such as 2027-01-01.'),
  workdays: datesSchema.optional().describe(WORKDAYS_DESCRIPTION),
  events: eventRulesSchema.refine(() => false, 'picks the events of a calendar, and there is none').optional(),
  calendar: z
    .string()
    .refine(() => false, 'names a file, which only the kubetide command reads: send its dates in except.dates')
    .optional()
    .describe('An iCalendar file, relative to this one. The dates of its all-day events are added.'),
});
