import * as z from 'zod';
import { attributionFields, type Attribution } from '../attribution.ts';
import { labelValueSchema, namespaceSchema } from '../names.ts';
import { fields } from '../validate.ts';
import { whereFields, type Where } from '../where.ts';
import { MAX_NOTE_LENGTH, type InstancesMessage } from './change.ts';
import type { AgentName } from './names.ts';
import { durationSchema, positiveDurationSchema } from '../duration-schema.ts';

export interface AgentRef extends Where, AgentName {}

export interface ReconcileAgentInput extends AgentRef, Attribution {
  /** Without it, the workflow takes over the set that the cluster has. */
  instances?: readonly string[];
}

export interface InstancesRequest extends AgentRef, InstancesMessage {}

export interface RolloutInput extends AgentRef, Attribution {
  /** How many pods to replace at a time, once one of the new template is Ready. Default: 3. */
  batchSize?: number;
  /** How long a new pod must stay Ready. Default: `5s`. */
  minReady?: string;
  /** How long a batch may take. Default: `10m`. */
  readyTimeout?: string;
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

export const rolloutSchema = fields({
  ...placeFields,
  agent: agentNameSchema,
  ...attributionFields,
  batchSize: z.int().min(1).max(100).default(3),
  minReady: durationSchema.default('5s'),
  readyTimeout: positiveDurationSchema.default('10m'),
});
