// What is wrong around an agent without stopping it.
import { matchesSelector } from '../selector.ts';
import type { AgentObjects, DisruptionBudget } from './objects.ts';
import { plural } from '../text.ts';
import type { AgentName } from './names.ts';

/** The budgets under which no pod of the agent can be evicted. */
export function blockingBudgets({ budgets = [], pods }: AgentObjects): DisruptionBudget[] {
  return budgets.filter(
    ({ needsScale, selector }) =>
      needsScale !== undefined && pods.some(({ labels }) => matchesSelector(selector, labels)),
  );
}

export const BUDGET_ADVICE = 'Give it a whole number as minAvailable instead.';

export function describeBudget({ name, needsScale }: DisruptionBudget): string {
  return `PodDisruptionBudget ${name} blocks every eviction of the agent's pods, so node drains hang: ${needsScale} needs an owner with /scale, and these pods have none`;
}

export interface AgentPods extends AgentName {
  pods: number;
}

export function describeStayingUp({ namespace, agent, pods }: AgentPods): string {
  return `Agent ${namespace}/${agent} keeps its ${plural(pods, 'pod')} up, because a policy does not put agents to sleep.`;
}
