// The names that Perper's users already have on their objects, and the ids of the workflows.
import { DNS_LABEL } from '../labels.ts';
import { markdownText } from '../text.ts';
import { hashOf } from './ids.ts';

export const AGENT_LABEL = 'perper.obecto.com/agent';
export const INSTANCE_LABEL = 'perper.obecto.com/instance';

export const ANNOTATIONS = {
  /** On a pod, whose label holds only the hash of its id. */
  id: 'kubetide.dev/instance-id',
  /** On a pod: what it was made from. */
  revision: 'kubetide.dev/template-revision',
  settings: 'kubetide.dev/instance-settings',
  /** On a PodTemplate. */
  keepVolumes: 'kubetide.dev/keep-volumes',
  runOnce: 'kubetide.dev/run-once',
} as const;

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

export function rolloutWorkflowId(context: string, { namespace, agent }: AgentName): string {
  return `agent-rollout/${context}/${namespace}/${agent}`;
}

/** The text itself if it is a DNS label. Otherwise what is readable of it, and a hash that keeps it apart from others. */
export function dnsLabelFor(text: string): string {
  if (text.length <= 63 && DNS_LABEL.test(text)) return text;
  const words = text
    .toLowerCase()
    .normalize('NFKD')
    .replace(/\p{Mark}/gu, '')
    .slice(0, 40)
    .match(/[a-z0-9]+/g);
  return [...(words ?? []), hashOf(text).slice(0, 16)].join('-');
}
