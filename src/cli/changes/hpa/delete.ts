import type { Command } from '@commander-js/extra-typings';
import { printable } from '../../../domain/text.ts';
import { confirm } from '../../support/confirm.ts';
import { withWorker } from '../../support/connect.ts';
import {
  allNamespacesOption,
  attributionFrom,
  byOption,
  reasonOption,
  scopeFrom,
  yesOption,
} from '../../support/flags.ts';
import { examples, outputOption } from '../../support/options.ts';
import { print } from '../../support/output.ts';
import { contextOption, namespaceOption, whereFrom } from '../../support/where.ts';

export function defineDelete(command: Command): void {
  command
    .argument('<name>', "the HPA's name")
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .option('--dry-run', 'have the API server check the deletion, and delete nothing')
    .addOption(yesOption())
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide hpa delete search -n shop --yes > search-hpa.yaml'))
    .action((name, flags) =>
      withWorker(async ({ hpas }) => {
        const ref = { ...whereFrom(flags), namespace: scopeFrom(flags), name };
        if (!flags.yes && !flags.dryRun) {
          const { namespace, context, target } = await hpas.describe(ref);
          await confirm(
            `This deletes the HPA ${namespace}/${name} in ${context}; ${target} then keeps its present size.`,
          );
        }
        const { namespace, context, manifest } = await hpas.delete({
          ...ref,
          dryRun: flags.dryRun,
          ...attributionFrom(flags),
        });
        const done = flags.dryRun ? 'Would delete' : 'Deleted';
        console.error(
          printable(
            `${done} the HPA ${namespace}/${name} in ${context}. To bring it back, give this manifest to "kubectl apply":`,
          ),
        );
        print(manifest, flags.output ?? 'yaml', () => []);
      }),
    );
}
