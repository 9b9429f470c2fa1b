import type { Command } from '@commander-js/extra-typings';
import { examples } from '../support/options.ts';
import { defineList } from './list.ts';
import { defineServe } from './serve.ts';
import { defineStart } from './start.ts';
import { defineStop } from './stop.ts';

export function define(command: Command): void {
  defineServe(command.command('serve').description('Serve the values of schedules to HPAs; needs no Temporal'));
  defineStart(command.command('start').description('Write status.active, and close the gaps that HPAs ignore'));
  defineStop(command.command('stop').description('Stop what "start" began'));
  defineList(command.command('list').description("Show each schedule's value, its next change and its HPAs"));
  command.addHelpText(
    'after',
    examples('kubetide schedules serve', 'kubetide schedules start', 'kubetide schedules list'),
  );
}
