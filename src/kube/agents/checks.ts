// What other commands say about agents.
import { blockingBudgets, BUDGET_ADVICE, describeBudget } from '../../domain/agents/notices.ts';
import type { Check } from '../../domain/doctor/check.ts';
import { plural } from '../../domain/text.ts';
import type { Call } from '../client/api.ts';
import type { View } from '../client/cache.ts';
import type { Cluster } from '../client/cluster.ts';
import { orNone } from './reads.ts';
import { AGENT_PODS, BUDGETS } from './views.ts';
import pLimit from 'p-limit';

const AT_ONCE = 8;
const MOST_LINES = 20;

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

/** For `plan` and `status`: a sentence for each agent that has pods in these namespaces, which no policy puts to sleep. */
export async function agentsStayingUp(cluster: Cluster, namespaces: readonly string[], call: Call): Promise<string[]> {
  const notes = await pLimit(AT_ONCE).map(namespaces, async (namespace) => {
    const counts = new Map<string | undefined, number>();
    for (const { agent, value } of await list(cluster, AGENT_PODS, namespace, call)) {
      if (value?.state !== 'terminating') counts.set(agent, (counts.get(agent) ?? 0) + 1);
    }
    return [...counts].map(
      ([agent, count]) =>
        `Agent ${namespace}/${agent} keeps its ${plural(count, 'pod')} up, since a policy does not put agents to sleep.`,
    );
  });
  return notes.flat().slice(0, MOST_LINES);
}

async function list<T>({ api }: Cluster, view: View<T>, namespace: string, call: Call): Promise<T[]> {
  const { resource, project, labelSelector } = view;
  return api.list({ resource, namespace }, project, { ...call, labelSelector }).then(({ items }) => items, orNone);
}
