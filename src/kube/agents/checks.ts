// What other commands say about agents.
import pLimit from 'p-limit';
import { blockingBudgets, BUDGET_ADVICE, describeBudget, type AgentPods } from '../../domain/agents/notices.ts';
import type { Check } from '../../domain/doctor/check.ts';
import type { Need } from '../../domain/doctor/needs.ts';
import type { Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import { orNone } from './reads.ts';
import { AGENT_PODS, BUDGETS, KUDO_INSTANCES, POD_TEMPLATES } from './views.ts';

const AT_ONCE = 8;
const MOST_LINES = 20;

const NEW_PODS: Need = { resource: 'pods', verbs: ['create'], purpose: 'agents with a PodTemplate' };
const VOLUMES: Need = {
  resource: 'persistentvolumeclaims',
  verbs: ['get', 'list', 'create', 'delete'],
  purpose: "agents' kept volumes",
};
const KUDO: Need[] = [
  { resource: 'instances.kudo.dev', verbs: ['watch', 'patch'], purpose: 'agents with KUDO' },
  {
    resource: 'operatorversions.kudo.dev',
    verbs: ['list', 'watch'],
    purpose: 'trying an agent again when its OperatorVersion is mended',
    isOptional: true,
  },
];

/** For `doctor`: the budgets that block the eviction of agents' pods in these namespaces. */
export async function checkAgents(cluster: Cluster, namespaces: readonly string[], call: Call): Promise<Check[]> {
  const checks = await pLimit(AT_ONCE).map(namespaces, async (namespace) => {
    const budgets = await list(cluster, BUDGETS, namespace, call);
    if (!budgets.some(({ needsScale }) => needsScale)) return [];
    const pods = (await list(cluster, AGENT_PODS, namespace, call)).flatMap(({ value }) => value ?? []);
    return blockingBudgets({ instances: [], templates: [], pods, budgets }).map((budget): Check => ({
      check: 'agents',
      status: 'warn',
      message: `in ${namespace}, ${describeBudget(budget)}`,
      fix: BUDGET_ADVICE,
    }));
  });
  return checks.flat().slice(0, MOST_LINES);
}

/** For `doctor`: the rights that only some agents need, where there are such agents. */
export async function extraNeeds(cluster: Cluster, namespaces: readonly string[], call: Call): Promise<Need[]> {
  const needs = await pLimit(AT_ONCE).map(namespaces, async (namespace) => {
    const templates = await list(cluster, POD_TEMPLATES, namespace, call);
    const instances = await list(cluster, KUDO_INSTANCES, namespace, call);
    return [
      ...(templates.length > 0 ? [NEW_PODS] : []),
      ...(templates.some(({ value }) => value?.keptVolumes?.length) ? [VOLUMES] : []),
      ...(instances.length > 0 ? KUDO : []),
    ].map((need) => ({ ...need, namespace }));
  });
  return needs.flat();
}

/** For `plan` and `status`: the agents that have pods in these namespaces. It leaves out what it may not read. */
export function agentsIn(cluster: Cluster, namespaces: readonly string[], signal: AbortSignal): Promise<AgentPods[]> {
  return cluster.observe(signal, async (observer) => {
    observer.stopListening();
    const agents: AgentPods[] = [];
    let refusals = 0;
    for (const namespace of namespaces) {
      const pods = await observer.list(AGENT_PODS, namespace).catch((error: unknown) => (refusals++, orNone(error)));
      const counts = new Map<string, number>();
      for (const { agent = '', value } of pods) {
        if (value?.state !== 'terminating') counts.set(agent, (counts.get(agent) ?? 0) + 1);
      }
      for (const [agent, count] of counts) agents.push({ namespace, agent, pods: count });
      // A worker that runs no agents need not be refused in each of a thousand namespaces.
      if (agents.length >= MOST_LINES || refusals >= MOST_LINES) break;
    }
    return agents.slice(0, MOST_LINES);
  });
}

async function list<T>({ api }: Cluster, view: View<T>, namespace: string, call: Call): Promise<T[]> {
  const { resource, project, labelSelector } = view;
  return api.list({ resource, namespace }, project, { ...call, labelSelector }).then(({ items }) => items, orNone);
}
