import type { Command } from '@commander-js/extra-typings';
import { examples } from '../support/options.ts';
import { defineMessage } from './message.ts';

export function define(command: Command): void {
  defineMessage(command, 'pause');
  command.addHelpText('after', examples('kubetide pause shop --reason "release night"'));
}
