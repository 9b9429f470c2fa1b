import type { Command } from '@commander-js/extra-typings';
import { autoscalerWorkflowId } from '../../domain/autoscaler/names.ts';
import { DEFAULT_OPTIONS, type AutoscalerOptions } from '../../domain/autoscaler/options.ts';
import { printable } from '../../domain/text.ts';
import { uiLink, withWorker } from '../support/connect.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { examples, fraction, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { oneContextOption, whereFrom } from '../support/where.ts';

export function defineStart(parent: Command): void {
  const help = (key: keyof AutoscalerOptions, text: string): string => `${text} (default: ${DEFAULT_OPTIONS[key]})`;
  parent
    .command('start')
    .description("Start a cluster's autoscalers, or replace the options that they run with")
    .addOption(oneContextOption())
    .option('--interval <duration>', help('interval', 'between passes'))
    .option('--sample-interval <duration>', help('sampleInterval', 'between samples of a metric'))
    .option('--metric-lifetime <duration>', help('metricLifetime', 'how long a reading counts'))
    .option('--save-interval <duration>', help('saveInterval', 'the least time between two saves of readings'))
    .option('--tolerance <fraction>', help('tolerance', 'how far from its target a metric may be'), fraction)
    .option('--scale-up-delay <duration>', help('scaleUpDelay', 'from one scale up to the next'))
    .option('--scale-down-delay <duration>', help('scaleDownDelay', 'from any scale to a scale down'))
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kubetide autoscaler start',
        'kubetide autoscaler start --context prod --tolerance 0.1 --scale-down-delay 10m',
      ),
    )
    .action(({ context, output, ...options }) =>
      withWorker(async (kubetide) => {
        const status = await kubetide.autoscalers.start({
          ...whereFrom({ context }),
          ...options,
          ...attributionFrom(options),
        });
        const { cluster } = status;
        const link = uiLink(kubetide, autoscalerWorkflowId(cluster));
        print(status, output, () => [`The autoscalers of ${printable(cluster)} are running.`, ...(link ? [link] : [])]);
      }),
    );
}
