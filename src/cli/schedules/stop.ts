import type { Command } from '@commander-js/extra-typings';
import { printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { oneContextOption } from '../support/where.ts';

export function defineStop(command: Command): void {
  command
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide schedules stop', 'kubetide schedules stop --context prod'))
    .action(async ({ context, output }) => {
      const stopped = await withWorker(({ schedules }) => schedules.stop({ cluster: context }));
      print(stopped, output, () => [
        `Stopped following ${printable(stopped.cluster)}. HPAs keep scaling for as long as "schedules serve" runs.`,
      ]);
    });
}
