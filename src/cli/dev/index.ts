import { Option, type Command } from '@commander-js/extra-typings';
import { examples } from '../support/options.ts';

export function define(command: Command): void {
  command
    .addOption(
      new Option('--context <name>', 'use this cluster of your kubeconfig, and start only Temporal').conflicts([
        'demo',
        'once',
        'waker',
      ]),
    )
    .option('--resources', "with --context, also run that cluster's resources, if no installation there does")
    .option('--demo', 'create a few workloads, and show a policy raise them, put them to sleep and bring them back')
    .addOption(new Option('--once', 'stop after the demo; exit 0 only if the sizes were right').implies({ demo: true }))
    .addOption(new Option('--waker', 'put a namespace to sleep, and print a link that wakes it').conflicts('once'))
    .addHelpText('after', examples('kubetide dev --demo', 'kubetide dev --waker', 'kubetide dev --context kind-kind'))
    .action(async (flags) => {
      const { runDev } = await import('./run.ts');
      await runDev(flags);
    });
}
