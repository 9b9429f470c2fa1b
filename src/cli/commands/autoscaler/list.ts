import type { Command } from '@commander-js/extra-typings';
import { keyOf } from '../../../domain/autoscaler/names.ts';
import { withWorker } from '../../connect.ts';
import { examples, outputOption } from '../../options.ts';
import { print } from '../../render/output.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../../where.ts';
import { autoscalerTable, warnUnlessRunning } from './render.ts';

export function defineList(parent: Command): void {
  parent
    .command('list')
    .description('List autoscalers, and why any is blocked')
    .addOption(namespaceOption())
    .option('-A, --all-namespaces', 'every namespace')
    .addOption(contextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler list -n shop', 'kubetide autoscaler list -A -o json'))
    .action((flags) =>
      withWorker(async ({ autoscalers }) => {
        const [where, namespace] = [whereFrom(flags), flags.allNamespaces ? undefined : namespaceFrom(flags)];
        const [all, loop] = await Promise.all([autoscalers.list({ ...where, namespace }), autoscalers.status(where)]);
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
