import type { Command } from '@commander-js/extra-typings';
import { withChangeFlags } from '../changes/flags.ts';
import { startChange } from '../changes/start.ts';
import { objectRef } from '../flags.ts';
import { examples } from '../options.ts';

export function define(command: Command): void {
  withChangeFlags(command, false)
    .argument('[KIND/NAME]', 'one workload (default: all in the namespace)', objectRef)
    .addHelpText(
      'after',
      examples('kubetide wake -n shop --for 2h', 'kubetide wake deploy/checkout -n shop --for 30m --wait'),
    )
    .action((target, flags) =>
      startChange('wake', target?.name, flags, ({ changes }, input, options) =>
        changes.wake({ ...input, ...target }, options),
      ),
    );
}
