import * as z from 'zod';
import { policySchema } from './schema.ts';

/** What editors can check of a policy file. */
export function policyJsonSchema(): object {
  return { title: 'kubetide ScalingPolicy', ...z.toJSONSchema(policySchema, { io: 'input', target: 'draft-7' }) };
}
