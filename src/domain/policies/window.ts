import * as z from 'zod';
import { AUTO } from '../calendar/ask.ts';
import { parseCron } from '../calendar/cron.ts';
import { parseDateTime } from '../calendar/wall-time.ts';
import { parseWeeklySpans } from '../calendar/weekly.ts';
import { DAY, parseDuration, SECOND } from '../duration.ts';
import { positiveDurationSchema } from '../duration-schema.ts';
import { replicasFor, type Size } from '../replicas.ts';
import { sizeSchema } from '../size.ts';
import { fields, textAcceptedBy } from '../validate.ts';
import { exceptSchema } from './except.ts';
import { POLICY_LIMITS } from './limits.ts';
import { givenIn, obeying, type Rule } from './rules.ts';

const { spansPerWindow, rampSteps, leadDays, cronSpanDays } = POLICY_LIMITS;

const spanSchema = textAcceptedBy(parseWeeklySpans, 128);
const spanListSchema = z
  .array(spanSchema)
  .min(1, 'needs a span')
  .max(spansPerWindow, `has more than ${spansPerWindow} spans`);
// A union of the two schemas would hide why a span is wrong.
const spansSchema = z
  .union([z.string(), z.array(z.string())], 'must be a span such as Mon-Fri 08:00-18:00, or a list of spans')
  .superRefine((spans, context) => {
    const { error } = (Array.isArray(spans) ? spanListSchema : spanSchema).safeParse(spans);
    for (const { path, message } of error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
  });
const dateTimeSchema = textAcceptedBy(parseDateTime, 64);
const isAuto = (text: string): boolean => text.trim().toLowerCase() === AUTO;
const leadSchema = textAcceptedBy((text) => isAuto(text) || parseDuration(text), 64).overwrite((text) =>
  isAuto(text) ? AUTO : text,
);

const windowFields = fields({
  name: z
    .string()
    .trim()
    .min(1, 'is empty')
    .max(63, 'must be at most 63 characters')
    .describe('Names the window in plans, holds and history.'),
  during: spansSchema
    .optional()
    .describe('Open in these spans: Mon-Fri 08:00-18:00, 22:00-06:00, Fri 20:00 - Mon 08:00.'),
  outside: spansSchema.optional().describe('Open at all times but these spans.'),
  from: dateTimeSchema.optional().describe('Opens once, at this time: 2027-11-26T09:00, local or with an offset.'),
  until: dateTimeSchema.optional().describe('When the window that from opens closes.'),
  cron: textAcceptedBy(parseCron).optional().describe('Opens at these local times: five fields, with names, L and #.'),
  for: positiveDurationSchema.optional().describe('How long the window stays open each time that cron opens it: 3h.'),
  untilCron: textAcceptedBy(parseCron).optional().describe('In place of for: closes at the next of these local times.'),
  except: exceptSchema.optional().describe("Dates on which this window's spans do not start."),
  atLeast: sizeSchema.optional().describe('A floor: replicas, or a multiple of the baseline such as 2x.'),
  atMost: sizeSchema.optional().describe('A ceiling: replicas, or a multiple of the baseline such as 50%. 0 is sleep.'),
  min: sizeSchema.optional().describe("Replaces an HPA's minReplicas."),
  max: sizeSchema.optional().describe("Replaces an HPA's maxReplicas."),
  raiseMax: z
    .union([z.boolean(), sizeSchema], 'must be true, a whole number, or a multiplier such as 2x')
    .optional()
    .describe("Lets the floor pass an HPA's maxReplicas: true, or the size to raise it to."),
  awake: z.boolean().optional().describe('Ceilings rest while this window is open.'),
  untilWoken: z
    .boolean()
    .optional()
    .describe('With atMost: 0. What is asleep when the window closes stays so until it is woken.'),
  lead: leadSchema
    .optional()
    .describe(
      'Opens the floor this much earlier: 15m. With auto, a floor opens or a ceiling ends as early as the pods need.',
    ),
  ramp: fields({ steps: z.int().min(1).max(rampSteps).describe('The number of steps.') })
    .optional()
    .describe('Divides the lead into equal steps from the baseline up to the floor.'),
});

export type PolicyWindow = z.output<typeof windowFields>;

export const windowSchema: typeof windowFields = windowFields.superRefine(
  obeying((window) => [...timeRules(window), ...askRules(window), ...leadRules(window)]),
);

function timeRules(window: PolicyWindow): Rule[] {
  const has = givenIn(window);
  const forms = (['during', 'outside', 'from', 'cron'] as const).filter(has);
  return [
    [forms.length > 1, forms[1], `cannot go with ${forms[0]}: make it a window of its own`],
    [has('until') && !has('from'), 'until', 'needs from'],
    [has('from') && !has('until'), 'from', 'needs until'],
    [has('for') && !has('cron'), 'for', 'needs cron'],
    [has('untilCron') && !has('cron'), 'untilCron', 'needs cron'],
    [has('untilCron') && has('for'), 'untilCron', 'cannot go with for'],
    [
      has('cron') && !has('for') && !has('untilCron'),
      'cron',
      'needs for, the time that the window stays open, or untilCron',
    ],
    [forms.length === 0, undefined, 'needs one of: during, outside, from and until, cron and for'],
    [has('from') && has('except'), 'except', 'applies only to windows that recur'],
    [parseDuration(window.for ?? '0') > cronSpanDays * DAY, 'for', `must be at most ${cronSpanDays} days`],
  ];
}

function askRules(window: PolicyWindow): Rule[] {
  const has = givenIn(window);
  const { atLeast, atMost, min, max, raiseMax = false, awake = false, untilWoken = false } = window;
  const asksNothing = !awake && !(['atLeast', 'atMost', 'min', 'max'] as const).some(has);
  return [
    [asksNothing, undefined, 'asks for nothing: add atLeast, atMost, min, max or awake'],
    [exceeds(atLeast, atMost), 'atLeast', `is above atMost (${atMost})`],
    [exceeds(min, max), 'min', `is above max (${max})`],
    [isZero(min), 'min', 'cannot be 0, which an HPA refuses. To sleep, use atMost: 0'],
    [isZero(max), 'max', 'cannot be 0, which an HPA refuses. To sleep, use atMost: 0'],
    [raiseMax !== false && !has('atLeast'), 'raiseMax', 'needs atLeast'],
    [
      untilWoken && (atMost !== 0 || (['atLeast', 'min', 'max'] as const).some(has)),
      'untilWoken',
      'is for a sleep: it needs atMost: 0, and no other size',
    ],
    [untilWoken && has('lead'), 'lead', 'cannot go with untilWoken, whose sleep has no planned end'],
    [awake && has('atMost'), 'atMost', 'cannot go with awake, under which ceilings rest'],
  ];
}

function leadRules(window: PolicyWindow): Rule[] {
  const has = givenIn(window);
  if (window.lead === AUTO) {
    return [
      [!has('atLeast') && !has('atMost') && !window.awake, 'lead', 'needs atLeast, atMost or awake'],
      [has('ramp'), 'ramp', 'needs a lead of a fixed length, such as 15m'],
    ];
  }
  const lead = parseDuration(window.lead ?? '0');
  return [
    [
      has('lead') && !has('atLeast'),
      'lead',
      'opens a floor early, so it needs atLeast. To end a sleep early, use lead: auto',
    ],
    [lead > leadDays * DAY, 'lead', `must be at most ${leadDays} days`],
    [has('ramp') && lead === 0, 'ramp', 'needs lead, the time that it divides into steps'],
    [lead < (window.ramp?.steps ?? 0) * SECOND, 'ramp', 'has steps shorter than a second'],
  ];
}

/** A number and a multiplier cannot be compared without a baseline. */
function exceeds(size: Size | undefined, bound: Size | undefined): boolean {
  if (size === undefined || bound === undefined || typeof size !== typeof bound) return false;
  return replicasFor(size, 1000) > replicasFor(bound, 1000);
}

function isZero(size: Size | undefined): boolean {
  return size !== undefined && replicasFor(size, 1) === 0;
}
