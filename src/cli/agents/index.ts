import type { Command } from '@commander-js/extra-typings';
import { examples } from '../support/options.ts';
import { defineChanges } from './change.ts';
import { defineFollow } from './follow.ts';
import { defineList } from './list.ts';
import { defineRollout } from './rollout.ts';
import { defineStatus } from './status.ts';
import { defineStop } from './stop.ts';

export function define(command: Command): void {
  for (const defineOne of [defineChanges, defineList, defineStatus, defineRollout, defineFollow, defineStop])
    defineOne(command);
  command.addHelpText(
    'after',
    examples('kubetide agents set tenant acme globex -n shop', 'kubetide agents status tenant -n shop'),
  );
}
