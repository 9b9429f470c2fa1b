import type { Command } from '@commander-js/extra-typings';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { KubetideError } from '../../domain/errors.ts';
import { withWorker } from '../support/connect.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { namespaceFrom, namespaceOption, oneContextOption, whereFrom } from '../support/where.ts';

export function defineDelete(parent: Command): void {
  parent
    .command('delete')
    .description('Delete an autoscaler. Its target keeps its size, unless the autoscaler took it to zero')
    .argument('<name>', "the autoscaler's name")
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .option('--dry-run', 'say what would be deleted, and delete nothing')
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler delete web -n shop'))
    .action((name, flags) =>
      withWorker(async ({ autoscalers }) => {
        const named = { namespace: namespaceFrom(flags), name };
        const query = { ...whereFrom(flags), ...named };
        const removed = flags.dryRun ? undefined : await autoscalers.delete(query, attributionFrom(flags));
        const { deleted: found = await autoscalers.exists(query), restored } = removed ?? {};
        if (!found) throw new KubetideError('NotFound', `autoscaler ${keyOf(named)} does not exist`);
        print({ ...named, deleted: !flags.dryRun, restored }, flags.output, () => [
          `autoscaler ${keyOf(named)} deleted${flags.dryRun ? ' (dry run)' : ''}`,
          ...(restored ? [`${restored.kind} ${restored.name} was at zero, and is back at ${restored.replicas}.`] : []),
        ]);
      }),
    );
}
