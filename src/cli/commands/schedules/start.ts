import { Option, type Command } from '@commander-js/extra-typings';
import { describeOptions, describeOverview } from '../../../domain/schedules/status.ts';
import { printable } from '../../../domain/text.ts';
import { withWorker } from '../../connect.ts';
import { EXIT } from '../../exit.ts';
import { examples, outputOption, parsedBy } from '../../options.ts';
import { print, warn } from '../../render/output.ts';
import { addValueOptions, oneContextOption, parseTolerance, valueOptionsOf } from './options.ts';

export function defineStart(command: Command): void {
  command
    .addOption(oneContextOption())
    .addOption(
      new Option('--tolerance <fraction>', "that of the cluster's HPA controller (default: 0.1)")
        .env('KUBETIDE_TOLERANCE')
        .argParser(parsedBy(parseTolerance)),
    )
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide schedules start', 'kubetide schedules start --context prod --tolerance 0.05 --ramp-steps 5'),
    )
    .action(async ({ context, tolerance, output }) => {
      const input = { cluster: context, tolerance, ...valueOptionsOf(command) };
      const status = await withWorker(({ schedules }) => schedules.start(input));
      const { cluster, options, overview } = status;
      const { problems = [], problemCount = 0 } = overview ?? {};
      for (const { subject, message } of problems) warn(`${subject}: ${message}`);
      if (problemCount > problems.length) warn(`and ${problemCount - problems.length} more`);
      print(status, output, () => [
        `Following ${printable(cluster)}: ${overview ? describeOverview(overview) : 'it has not answered yet'}.`,
        `Defaults: ${printable(describeOptions(options))}.`,
      ]);
      if (overview?.isPartial ?? true) process.exitCode = EXIT.partlyDone;
    });
  addValueOptions(command);
}
