import * as z from 'zod';
import { didYouMean } from '../suggest.ts';
import { namespaceSchema, objectNameSchema } from '../names.ts';
import { fields } from '../validate.ts';
import { SCHEDULE_API_VERSION, SCHEDULE_KINDS } from './schedule.ts';

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;

const MAX_ENTRIES = 1000;
const MAX_MINUTES = 100 * 366 * 24 * 60;

function oneOf<const Words extends readonly string[]>(words: Words): z.ZodType<Words[number]> {
  return z.enum(words, {
    error: ({ input }) =>
      typeof input === 'string'
        ? `${JSON.stringify(input)} is not one of ${words.join(', ')}.${didYouMean(input, words)}`
        : undefined,
  });
}

function textLike(isValid: (text: string) => boolean, example: string): z.ZodString {
  return z
    .string()
    .trim()
    .max(64, { abort: true })
    .refine(isValid, { error: ({ input }) => `${JSON.stringify(input)} is not ${example}` });
}

const rfc3339 = z.iso.datetime({ offset: true }).regex(/T\d\d:\d\d:\d\d/);
const date = textLike(
  (text) => rfc3339.safeParse(text.toUpperCase()).success,
  'a date as a cluster takes it, with "T", seconds and an offset: 2027-11-26T09:00:00+01:00',
);
const time = textLike((text) => /^([01]\d|2[0-3]):[0-5]\d$/.test(text), 'a time from 00:00 to 23:59, written HH:MM');
const minutes = z.int().max(MAX_MINUTES, 'must be at most 100 years');

const periodFields = {
  startTime: time,
  endTime: time.nullish(),
  days: z.array(oneOf(DAYS)),
  timezone: z.string().max(256).nullish(),
};

const entryFields = {
  type: oneOf(['OneTime', 'Repeating']),
  value: z.int(),
  durationMinutes: minutes.nullish(),
  date: date.nullish(),
  endDate: date.nullish(),
};

const scalingWindowDurationMinutes = minutes.min(0, 'must not be negative').nullish();

/** A spec as a cluster holds it. Unknown keys pass, since its definition may be newer than this code. */
export const specSchema = z.object({
  scalingWindowDurationMinutes,
  schedules: z.array(z.object({ ...entryFields, period: z.object(periodFields).nullish() })).max(MAX_ENTRIES),
});

/** A document in a file. As with `kubectl apply`, an unknown key is a mistake. */
export const manifestSchema = fields({
  apiVersion: oneOf([SCHEDULE_API_VERSION]),
  kind: oneOf(SCHEDULE_KINDS),
  metadata: z.object({ name: objectNameSchema, namespace: namespaceSchema.nullish() }),
  spec: fields({
    scalingWindowDurationMinutes,
    schedules: z.array(fields({ ...entryFields, period: fields(periodFields).nullish() })),
  }),
  status: z.unknown().optional(),
});

export type EntrySpec = z.output<typeof specSchema>['schedules'][number];
