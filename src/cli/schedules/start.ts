import type { Command } from '@commander-js/extra-typings';
import { describeOptions, describeOverview } from '../../domain/schedules/status.ts';
import { printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { examples, fraction, outputOption } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
import { addValueOptions, valueOptionsOf } from './options.ts';
import { oneContextOption } from '../support/where.ts';

export function defineStart(command: Command): void {
  command
    .addOption(oneContextOption())
    .option('--tolerance <fraction>', "that of the cluster's HPA controller (default: 0.1)", fraction)
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide schedules start', 'kubetide schedules start --context prod --tolerance 0.05 --ramp-steps 5'),
    )
    .action(async ({ context, tolerance, output, ...flags }) => {
      const input = { cluster: context, tolerance, ...valueOptionsOf(command), ...attributionFrom(flags) };
      const status = await withWorker(({ schedules }) => schedules.start(input));
      const { cluster, options, overview } = status;
      const { problems = [], problemCount = 0 } = overview ?? {};
      for (const { subject, message } of problems) warn(`${subject}: ${message}`);
      if (problemCount > problems.length) warn(`and ${problemCount - problems.length} more`);
      print(status, output, () => [
        `Following ${printable(cluster)}: ${overview ? describeOverview(overview) : 'it has not answered yet'}.`,
        `Defaults: ${printable(describeOptions(options))}.`,
      ]);
      if (overview?.partial ?? true) process.exitCode = EXIT.partlyDone;
    });
  addValueOptions(command);
}
