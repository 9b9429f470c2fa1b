import type { Command } from '@commander-js/extra-typings';
import { printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { oneContextOption, whereFrom } from '../support/where.ts';

export function defineStop(parent: Command): void {
  parent
    .command('stop')
    .description("Stop a cluster's autoscalers. Every size stays as it is")
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler stop --context prod'))
    .action((flags) =>
      withWorker(async ({ autoscalers }) => {
        const stopped = await autoscalers.stop(whereFrom(flags));
        print(stopped, flags.output, () => [`The autoscalers of ${printable(stopped.cluster)} have stopped.`]);
      }),
    );
}
