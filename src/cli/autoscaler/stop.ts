import type { Command } from '@commander-js/extra-typings';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { IDLE } from '../../domain/autoscaler/target.ts';
import { printable, someOf } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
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
        // The loop has stopped whether or not the cluster answers.
        const all = await autoscalers.list(whereFrom(flags)).catch(() => []);
        const idle = all.filter(({ status }) => status.TargetRefStatus === IDLE).map(keyOf);
        if (idle.length > 0) {
          warn(
            `the workloads of ${someOf(idle, 5)} are at zero, and work will not bring them back until you run "kubetide autoscaler start"`,
          );
        }
        print(stopped, flags.output, () => [`The autoscalers of ${printable(stopped.cluster)} have stopped.`]);
      }),
    );
}
