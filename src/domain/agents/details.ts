// The current details of `reconcileAgent` and `followFabric` in the Temporal UI.
import { byline, detailsPage, fewOf, markdownList, MOST_ROWS } from '../markdown.ts';
import { shortTime } from '../instant.ts';
import { markdownText, plural, someOf, truncate } from '../text.ts';
import type { FabricStatus } from './fabric.ts';
import { agentWorkflowId } from './names.ts';
import { describeBackEnd, describeCounts, type AgentOverview } from './status.ts';

const AGENT_NEXT: Readonly<Record<AgentOverview['state'], string>> = {
  agreed: 'a new set of instances, or a change to its pods',
  reconciling: 'its pods are being changed',
  waiting: 'it goes on once there is a labelled PodTemplate or KUDO Instance',
  retrying: 'it keeps trying',
  blocked: 'nothing, until the set, the PodTemplate or the Instance changes',
};

const FABRIC_NEXT: Readonly<Record<FabricStatus['state'], string>> = {
  connecting: "nothing changes before the end of Fabric's snapshot",
  following: "each change in Fabric goes to its agent's workflow",
  retrying: 'it connects again within seconds. Until then every agent keeps its set',
};

export function agentDetails(overview: AgentOverview): string {
  const { state, problem, count, counts, backEnds, lastChange: last, warnings, notices = [], outdated } = overview;
  return detailsPage([
    markdownList([
      `**Now:** ${plural(count, 'instance')} wanted, **${state}**. Pods: ${describeCounts(counts)}`,
      `**Next:** ${AGENT_NEXT[state]}`,
      outdated !== undefined && `**Of an older template:** ${plural(outdated, 'pod')}`,
      last && `**Last change:** ${last.added} added and ${last.removed} removed ${byline(last)}`,
      ...backEnds.slice(0, 5).map((backEnd) => `**From** ${quoted(describeBackEnd(backEnd))}`),
    ]),
    attention([
      ...(problem === undefined ? [] : [`${problem.type}: ${quoted(problem.message)}`]),
      ...notices.map(quoted),
      ...warnings.map(({ at, message }) => `${shortTime(at)}: ${quoted(message)}`),
    ]),
  ]);
}

export function fabricDetails(status: FabricStatus): string {
  const { cluster, namespace, state, problem, agents, refused, started, changes } = status;
  const names = agents.length === 0 ? '' : `: ${quoted(someOf(agents))}`;
  const latest = changes.slice(0, MOST_ROWS).map(({ at, message }) => `${shortTime(at)}: ${quoted(message)}`);
  return detailsPage([
    markdownList([
      `**Now:** **${state}**, ${plural(agents.length, 'agent')} with instances${names}`,
      `**Next:** ${FABRIC_NEXT[state]}`,
      `**Started** ${byline(started)}`,
      `**Each agent's** set and pods are in ${quoted(agentWorkflowId(cluster, { namespace, agent: 'AGENT' }))}`,
    ]),
    attention([
      ...(problem === undefined ? [] : [quoted(problem)]),
      ...refused.map((refusal) => `Left out: ${quoted(refusal)}`),
    ]),
    latest.length > 0 && `**Latest changes**\n\n${markdownList(latest)}`,
  ]);
}

function attention(items: readonly string[]): string | false {
  return items.length > 0 && `**Needs a look**\n\n${markdownList(fewOf(items, MOST_ROWS))}`;
}

function quoted(text: string): string {
  return markdownText(truncate(text, 400));
}
