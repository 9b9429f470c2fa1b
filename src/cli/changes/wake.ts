import type { Command } from '@commander-js/extra-typings';
import { withChangeFlags } from './flags.ts';
import { startChange } from './start.ts';
import { objectRef } from '../support/flags.ts';
import { examples } from '../support/options.ts';

export function define(command: Command): void {
  withChangeFlags(command, false)
    .argument('[KIND/NAME]', 'one workload (default: all in the namespace)', objectRef)
    .addHelpText(
      'after',
      examples('kubetide wake -n shop --for 2h', 'kubetide wake deploy/checkout -n shop --for 30m --wait'),
    )
    .action((target, flags) => startChange(flags, (common) => ({ type: 'wake', input: { ...common, ...target } })));
}
