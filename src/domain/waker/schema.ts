import * as z from 'zod';
import { positiveDurationSchema } from '../duration-schema.ts';
import { fields } from '../validate.ts';

// Every sleeping object carries these lists in its ledger.
const MOST_RULES = 20;
const pattern = z.string().trim().min(1, 'is empty').max(100);
const listOf = (item: z.ZodString): z.ZodOptional<z.ZodArray<z.ZodString>> => z.array(item).max(MOST_RULES).optional();

const ignoreSchema = fields({
  paths: listOf(pattern.regex(/^\//, 'must begin with /')).describe('Paths or globs, such as /status/*.'),
  userAgents: listOf(pattern).describe('Parts of a User-Agent header, in any letter case.'),
  defaults: z.boolean().optional().describe('False leaves out the built-in health checkers, scrapers and crawlers.'),
});

/** What any policy may say. */
export const tenantWakeOnConnectSchema = fields({
  for: positiveDurationSchema.describe('How long the namespace stays awake: 30m.'),
  ignore: ignoreSchema.optional().describe('HTTP requests that are answered without waking anything.'),
}).describe("A connection to a sleeping target's Service wakes its namespace. It needs kubetide waker.");

export const wakeOnConnectSchema = fields({
  ...tenantWakeOnConnectSchema.shape,
  busy: z
    .string()
    .trim()
    .min(1, 'is empty')
    .max(4096)
    .optional()
    .describe('PromQL, in which $namespace is the namespace. The wake is extended while it gives more than 0.'),
}).describe(tenantWakeOnConnectSchema.description ?? '');

export type WakeOnConnect = z.output<typeof wakeOnConnectSchema>;

export type IgnoreRules = z.output<typeof ignoreSchema>;

/** `wakeOnConnect` as a sleep's hold carries it, with lengths in milliseconds. */
export const wakeRuleSchema = z.object({
  for: z.int().positive(),
  maxWake: z.int().positive(),
  ignore: z.object(ignoreSchema.shape).optional(),
  /** The policy has a query. Whoever may edit an object can write its ledger, so the query itself is never there. */
  hasQuery: z.literal(true).optional(),
});

export type WakeRule = z.output<typeof wakeRuleSchema>;
