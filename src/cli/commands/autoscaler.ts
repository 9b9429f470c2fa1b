import type { Command } from '@commander-js/extra-typings';
import { examples } from '../options.ts';
import { defineApply } from './autoscaler/apply.ts';
import { defineDelete } from './autoscaler/delete.ts';
import { defineExplain } from './autoscaler/explain.ts';
import { defineGet } from './autoscaler/get.ts';
import { defineList } from './autoscaler/list.ts';
import { defineStart } from './autoscaler/start.ts';
import { defineStop } from './autoscaler/stop.ts';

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
