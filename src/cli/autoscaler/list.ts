import type { Command } from '@commander-js/extra-typings';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { unlessNotFound } from '../../domain/errors.ts';
import { withWorker } from '../support/connect.ts';
import { allNamespacesOption, scopeFrom } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { namespaceOption, oneContextOption, whereFrom } from '../support/where.ts';
import { autoscalerTable, warnUnlessRunning } from './render.ts';

export function defineList(parent: Command): void {
  parent
    .command('list')
    .description('List autoscalers, and why any is blocked')
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler list -n shop', 'kubetide autoscaler list -A -o json'))
    .action((flags) =>
      withWorker(async ({ autoscalers }) => {
        const where = whereFrom(flags);
        const namespace = scopeFrom(flags) || undefined;
        const [all, loop] = await Promise.all([
          autoscalers.list({ ...where, namespace }),
          autoscalers.status(where).catch(unlessNotFound),
        ]);
        const blocks = new Map(loop?.blocked.map(({ autoscaler, ...block }) => [autoscaler, block]));
        const data = {
          running: loop !== undefined,
          autoscalers: all.map((one) => ({ ...one, blocked: blocks.get(keyOf(one)) })),
        };
        const none = `There are no autoscalers${namespace === undefined ? '' : ` in namespace ${namespace}`}.`;
        print(data, flags.output, () => (all.length === 0 ? [none] : autoscalerTable(all, loop)));
        if (all.length > 0) warnUnlessRunning(loop);
      }),
    );
}
