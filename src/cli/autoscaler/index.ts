import type { Command } from '@commander-js/extra-typings';
import { examples } from '../support/options.ts';
import { defineApply } from './apply.ts';
import { defineDelete } from './delete.ts';
import { defineExplain } from './explain.ts';
import { defineGet } from './get.ts';
import { defineList } from './list.ts';
import { defineStart } from './start.ts';
import { defineStop } from './stop.ts';

export function define(command: Command): void {
  const subcommands = [defineStart, defineStop, defineApply, defineGet, defineList, defineDelete, defineExplain];
  for (const defineOne of subcommands) defineOne(command);
  command.addHelpText(
    'after',
    examples(
      'kubetide autoscaler start',
      'kubetide autoscaler apply -f web.yaml',
      'kubetide autoscaler explain web -n shop',
    ),
  );
}
