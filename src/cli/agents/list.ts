import type { Command } from '@commander-js/extra-typings';
import type { AgentList } from '../../client/agents/index.ts';
import { describeCounts } from '../../domain/agents/status.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { allNamespacesOption, scopeFrom } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { print, table, warn } from '../support/output.ts';
import { namespaceOption } from '../support/where.ts';
import { describeFollower } from './follow.ts';

export function defineList(parent: Command): void {
  parent
    .command('list')
    .description('List the agents, and the followers of Fabric')
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .option('--context <name>', "one of the worker's contexts, or globs with commas (default: all)")
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents list -n shop', 'kubetide agents list -A -o yaml'))
    .action(async ({ output, ...flags }) => {
      const namespace = scopeFrom(flags) || undefined;
      const clusters = flags.context?.split(',');
      const list = await withWorker((kubetide) => kubetide.agents.list({ namespace, clusters }));
      print(list, output, () => linesOf(list, namespace));
      for (const { id, message } of list.failures) warn(`${id}: ${message}`);
      if (list.failures.length > 0) process.exitCode = EXIT.partlyDone;
    });
}

function linesOf({ agents, followers }: AgentList, scope: string | undefined): string[] {
  const rows = agents.map(({ cluster, namespace, agent, count, state, counts, problem }) => [
    cluster,
    namespace,
    agent,
    count,
    state,
    describeCounts(counts),
    problem?.message ?? '',
  ]);
  const head = ['CONTEXT', 'NAMESPACE', 'AGENT', 'INSTANCES', 'STATE', 'PODS', 'PROBLEM'];
  const none = scope === undefined ? 'No agents.' : `No agents in namespace ${scope}.`;
  return [
    ...(rows.length > 0 ? table(head, rows) : [none]),
    ...followers.flatMap((one) => ['', ...describeFollower(one)]),
  ];
}
