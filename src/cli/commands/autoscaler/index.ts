import type { Command } from '@commander-js/extra-typings';
import { examples } from '../../options.ts';
import { defineApply } from './apply.ts';
import { defineExplain } from './explain.ts';
import { defineStart, defineStop } from './loop.ts';
import { defineDelete, defineGet, defineList } from './records.ts';

export function define(command: Command): void {
  for (const one of [defineStart, defineStop, defineApply, defineGet, defineList, defineDelete, defineExplain])
    one(command);
  command.addHelpText(
    'after',
    examples(
      'kubetide autoscaler start',
      'kubetide autoscaler apply -f web.yaml',
      'kubetide autoscaler explain web -n shop',
    ),
  );
}
