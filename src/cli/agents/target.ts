import { reconcileAgentSchema, type AgentRef, type FabricTarget } from '../../domain/agents/input.ts';
import { validate } from '../../domain/validate.ts';
import { namespaceFrom, whereFrom } from '../support/where.ts';

interface Flags {
  namespace?: string;
  context?: string;
}

export function placeFrom(flags: Flags): FabricTarget {
  return { ...whereFrom(flags), namespace: namespaceFrom(flags) };
}

/** Checked here, so that a bad name is refused before anything connects. */
export function agentFrom(agent: string, flags: Flags): AgentRef {
  return validate(reconcileAgentSchema, { ...placeFrom(flags), agent });
}
