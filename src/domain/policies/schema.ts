import * as z from 'zod';
import type { Attribution } from '../attribution.ts';
import { DAY, parseDuration } from '../duration.ts';
import { positiveDurationSchema } from '../duration-schema.ts';
import { objectNameSchema } from '../names.ts';
import { channelNameSchema } from '../notifications/schema.ts';
import { fields, InvalidFields, validate } from '../validate.ts';
import { wakeOnConnectSchema } from '../waker/schema.ts';
import { exceptSchema } from './except.ts';
import { POLICY_LIMITS } from './limits.ts';
import { targetSchema } from './target.ts';
import { windowSchema, type PolicyWindow } from './window.ts';

export type { PolicyTarget } from './target.ts';
export type { PolicyWindow } from './window.ts';

const { targets, windows, leadDays, jsonCharacters } = POLICY_LIMITS;

export const policySchema = fields({
  apiVersion: z.literal('kubetide.dev/v1').describe('The version of this format.'),
  kind: z.literal('ScalingPolicy').describe('The type of this document.'),
  metadata: fields({
    name: objectNameSchema.max(63, 'must be at most 63 characters').describe('Its workflow has the id policy/NAME.'),
    labels: z.record(z.string(), z.string()).optional().describe('For your own tools.'),
    annotations: z.record(z.string(), z.string()).optional().describe('For your own tools.'),
  }).describe('Names the policy.'),
  spec: fields({
    timeZone: z
      .string()
      .trim()
      .min(1, 'is empty')
      .max(64)
      .describe('The zone of all local times, such as Europe/Berlin.'),
    targets: z
      .array(targetSchema)
      .min(1, 'needs a target')
      .max(targets, `has more than ${targets} targets`)
      .describe('The workloads to scale.'),
    windows: z
      .array(windowSchema)
      .min(1, 'needs a window')
      .max(windows, `has more than ${windows} windows`)
      .superRefine(refuseRepeatedNames)
      .describe('When to scale, and to what. Each has one of: during, outside, from and until, cron and for.'),
    except: exceptSchema.optional().describe('Dates on which no recurring span starts.'),
    orderTimeout: positiveDurationSchema.optional().describe('How long one order may keep the next waiting: 5m.'),
    maxWake: positiveDurationSchema.optional().describe("The longest wake of this policy's targets: 8h."),
    maxLead: positiveDurationSchema
      .refine((text) => parseDuration(text) <= leadDays * DAY, `must be at most ${leadDays} days`)
      .optional()
      .describe('The most that lead: auto may take: 30m.'),
    notify: channelNameSchema.optional().describe("Which of the worker's channels hears of this policy's problems."),
    wakeOnConnect: wakeOnConnectSchema.optional(),
  }).describe('What to scale, and when.'),
});

/** A parsed policy: plain JSON, and itself a manifest that parses to the same. */
export type Policy = z.output<typeof policySchema>;

export type PolicyManifest = z.input<typeof policySchema>;

/** The input of the workflow `scalingPolicy`, and of its update `setPolicy`. */
export interface ScalingPolicyInput extends Attribution {
  policy: PolicyManifest;
  /** Refuses to replace a running policy whose label `kubetide.dev/set` names another set. */
  keepSet?: boolean;
}

/**
 * Throws `InvalidFields`. It reads neither the clock nor zone data, so every worker gives the same answer;
 * `checkCalendar` does the checks that remain.
 */
export function parsePolicy(value: unknown): Policy {
  const policy = validate(policySchema, value);
  if (JSON.stringify(policy).length > jsonCharacters) {
    throw new InvalidFields([
      { path: [], message: `the policy is larger than ${jsonCharacters / 1024} KiB: split it` },
    ]);
  }
  return policy;
}

function refuseRepeatedNames(list: readonly PolicyWindow[], context: z.RefinementCtx): void {
  const seen = new Set<string>();
  for (const [index, { name }] of list.entries()) {
    if (seen.has(name)) {
      context.addIssue({
        code: 'custom',
        path: [index, 'name'],
        message: `another window is named ${JSON.stringify(name)}`,
      });
    }
    seen.add(name);
  }
}
