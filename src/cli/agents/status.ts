import type { Command } from '@commander-js/extra-typings';
import { describeBackEnd, describeCounts, type AgentStatus, type LastChange } from '../../domain/agents/status.ts';
import { plural, printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print, table } from '../support/output.ts';
import { when } from '../support/time.ts';
import { namespaceOption, oneContextOption } from '../support/where.ts';
import { agentFrom } from './target.ts';

export function defineStatus(parent: Command): void {
  parent
    .command('status')
    .description("Show each of an agent's instances, with its pod and state")
    .argument('<agent>')
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents status tenant -n shop', 'kubetide agents status tenant -o json'))
    .action(async (agent, { output, ...flags }) => {
      const target = agentFrom(agent, flags);
      const status = await withWorker((kubetide) => kubetide.agents.status(target));
      print(status, output, () => linesOf(status));
    });
}

function linesOf(status: AgentStatus): string[] {
  const {
    cluster,
    namespace,
    agent,
    state,
    problem,
    count,
    counts,
    backEnds,
    lastChange,
    warnings,
    notices = [],
    outdated,
  } = status;
  const hasAddresses = status.instances.some(({ address }) => address !== undefined);
  const head = [
    `${namespace}/${agent} in ${cluster}: ${plural(count, 'instance')}, ${state}`,
    ...(problem ? [`Problem:  ${problem.message}`] : []),
    ...backEnds.map((backEnd) => `From:     ${describeBackEnd(backEnd)}`),
    `Pods:     ${describeCounts(counts)}`,
    ...(outdated
      ? [
          `Outdated: ${plural(outdated, 'pod')} of an older template. "kubetide agents rollout ${agent} -n ${namespace}" replaces them.`,
        ]
      : []),
    ...(lastChange ? [`Changed:  ${describeChange(lastChange)}`] : []),
    ...notices.map((notice) => `Warning:  ${notice}`),
    ...warnings.map(({ at, message }) => `Warning:  ${when(at)}: ${message}`),
  ];
  const rows = status.instances.map((one) => [
    one.id,
    `${one.state}${one.reason === undefined ? '' : ` (${one.reason})`}${one.outdated ? ', outdated' : ''}`,
    one.restarts ?? 0,
    one.pod ?? '',
    one.hash.slice(0, 8),
    ...(hasAddresses ? [one.address ?? ''] : []),
  ]);
  return [
    ...head.map(printable),
    ...(count > 0
      ? ['', ...table(['ID', 'STATE', 'RESTARTS', 'POD', 'HASH', ...(hasAddresses ? ['ADDRESS'] : [])], rows)]
      : []),
  ];
}

function describeChange({ added, removed, at, by, reason }: LastChange): string {
  return `${added} added and ${removed} removed${by ? ` by ${by}` : ''} at ${when(at)}${reason ? `: ${reason}` : ''}`;
}
