import type { Command } from '@commander-js/extra-typings';
import type { HistoryEntry } from '../../domain/inspect/history.ts';
import { describeMove } from '../../domain/holds/results.ts';
import { withClient } from '../support/connect.ts';
import { allNamespacesOption, durationText, objectRef } from '../support/flags.ts';
import { examples, outputOption, wholeNumber } from '../support/options.ts';
import { print, table } from '../support/output.ts';
import { localTime } from '../support/time.ts';
import { nameIds } from '../../domain/agents/audit.ts';
import type { AgentEntry } from '../../domain/agents/history.ts';

export function define(command: Command): void {
  command
    .argument('[KIND/NAME]', 'only this object, or what policy/NAME, autoscaler/NAME or agent/NAME did', objectRef)
    .option('--context <name>', 'only this context')
    .option('-n, --namespace <name>', 'only this namespace')
    .addOption(allNamespacesOption())
    .option('--since <duration>', 'how far back to look', durationText, '7d')
    .option('--limit <count>', 'the most entries, counted from the newest; 0 is all', wholeNumber, 100)
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kubetide history',
        'kubetide history deploy/checkout -n shop --since 24h',
        'kubetide history policy/shop',
        'kubetide history autoscaler/mailer -n shop',
      ),
    )
    .action(async (object, { context: cluster, namespace, since, limit, output }) => {
      const subject = object?.kind === 'policy' ? { workflow: `policy/${object.name}` } : object;
      const entries = await withClient((kubetide) =>
        kubetide.history({ ...subject, cluster, namespace, since, limit }),
      );
      print({ entries }, output, () =>
        entries.length === 0 ? [`Nothing was changed in the last ${since}.`] : tableOf(entries),
      );
    });
}

/** What is verified has a column of its own, so that no name can pass for it. */
function tableOf(entries: readonly AgentEntry[]): string[] {
  const hasChecked = entries.some(({ verified, approvedBy }) => verified ?? approvedBy);
  const withChecked = (row: string[], cell: string): string[] => (hasChecked ? row.toSpliced(2, 0, cell) : row);
  const checkedOf = ({ verified, approvedBy }: AgentEntry): string =>
    [verified && 'yes', approvedBy && `approved by ${approvedBy}`].filter(Boolean).join(', ');
  return table(
    withChecked(['WHEN', 'WHO', 'WORKFLOW', 'ACTION', 'TARGET', 'SIZE', 'WHY'], 'VERIFIED'),
    entries.map((entry) => withChecked(rowOf(entry), checkedOf(entry))),
  );
}

function rowOf(entry: AgentEntry): string[] {
  const { at, by = '', workflow, action, target, before = {}, after = {}, instances } = entry;
  const change = instances ? nameIds(instances.ids, instances.count) : describeMove({ before, after });
  const name = target ? `${target.cluster}/${target.namespace}/${target.kind}/${target.name}` : '';
  return [localTime(at), by, workflow, action, name, change, whyOf(entry)];
}

function whyOf({ windows, reason }: HistoryEntry): string {
  if (windows?.length) return `window ${windows.join(', ')}`;
  return reason ?? (windows ? 'no window is open' : '');
}
