import * as z from 'zod';
import { attributionFields, type Attribution } from '../attribution.ts';
import { labelValueSchema, namespaceSchema } from '../names.ts';
import { fields } from '../validate.ts';
import { whereFields, type Where } from '../where.ts';
import { MAX_NOTE_LENGTH } from './change.ts';
import type { AgentName } from './names.ts';

export interface AgentRef extends Where, AgentName {}

export interface ReconcileAgentInput extends AgentRef, Attribution {
  /** Without it, the workflow takes over the set that the cluster has. */
  instances?: readonly string[];
}

export interface FabricTarget extends Where {
  namespace: string;
}

export interface FollowFabricInput extends FabricTarget, Attribution {}

export const agentNameSchema: z.ZodString = labelValueSchema.min(1, 'must not be empty');

const note = z.string().max(MAX_NOTE_LENGTH).optional();

const placeFields = { ...whereFields, namespace: namespaceSchema };

export const followFabricSchema = fields({ ...placeFields, ...attributionFields });

export const reconcileAgentSchema = fields({
  ...placeFields,
  agent: agentNameSchema,
  // The workflow checks the ids, as it does those of its messages.
  instances: z.unknown().optional(),
  by: note,
  reason: note,
});
