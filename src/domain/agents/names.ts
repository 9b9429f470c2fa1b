// The names that Perper's users already have on their objects, and the ids of the workflows.
import { markdownText } from '../text.ts';

export const AGENT_LABEL = 'perper.obecto.com/agent';
export const INSTANCE_LABEL = 'perper.obecto.com/instance';
/** A pod's label holds only the hash of its id. */
export const ID_ANNOTATION = 'kubetide.dev/instance-id';

export interface AgentName {
  namespace: string;
  agent: string;
}

export function agentWorkflowId(context: string, { namespace, agent }: AgentName): string {
  return `agent/${context}/${namespace}/${agent}`;
}

export function agentSummary({ namespace, agent }: AgentName): string {
  return `One pod for each instance of ${markdownText(`${namespace}/${agent}`)}`;
}

export function fabricWorkflowId(context: string, namespace: string): string {
  return `fabric/${context}/${namespace}`;
}
