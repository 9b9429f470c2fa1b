import type { Command } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import { withWorker } from '../support/connect.ts';
import { readPolicies } from './files.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { collect, examples, outputOption } from '../support/options.ts';
import { outcomeLines, settled } from './outcome.ts';
import { differences, inSet, preview, setToPrune } from './sync.ts';
import { print, warn } from '../support/output.ts';

const DONE = { create: 'created', change: 'changed', unchanged: 'unchanged', delete: 'deleted' } as const;

export function define(command: Command): void {
  command
    .requiredOption('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .option('--set <name>', 'mark the policies as members of this set')
    .option('--prune', "delete the set's running policies that the files lack")
    .option('--dry-run', 'have the worker check the policies, and change nothing')
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide apply -f examples/shop.yaml', 'kubetide apply -f policies/ --set platform --prune'),
    )
    .action(async (flags) => {
      const prune = setToPrune(flags);
      const loaded = (await readPolicies(flags.filename)).map((one) => ({
        ...one,
        policy: inSet(one.policy, flags.set),
      }));
      for (const warning of loaded.flatMap(({ warnings }) => warnings)) warn(warning);
      const policies = loaded.map(({ policy }) => policy);

      await withWorker(async (kubetide) => {
        // One policy that the worker refuses stops them all, before any is started.
        await pLimit(8).map(loaded, (one) => preview(kubetide, one));
        const changes = await differences(kubetide, policies, prune);
        if (flags.dryRun) {
          return print({ policies: changes }, flags.output, () =>
            changes.map(({ name, action }) => `policy/${name} ${DONE[action]} (dry run)`),
          );
        }

        const who = attributionFrom(flags);
        const applied = await pLimit(8).map(policies, async (policy) =>
          settled(kubetide, await kubetide.policies.apply(policy, who)),
        );
        // Last, so that a renamed policy has taken over before the old one lets go.
        const deleted = await pLimit(8).map(changes.slice(policies.length), ({ name }) =>
          kubetide.policies.delete(name, who),
        );
        const results = [...applied, ...deleted].map((status, index) => ({
          action: changes[index]?.action ?? 'change',
          ...status,
        }));
        const lines = results.flatMap((result) =>
          outcomeLines(result, DONE[result.action] + (result.state === 'paused' ? ', still paused' : '')),
        );
        print({ policies: results }, flags.output, () => lines);
      });
    });
}
