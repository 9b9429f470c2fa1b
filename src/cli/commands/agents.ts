import type { Command } from '@commander-js/extra-typings';
import { examples } from '../options.ts';
import { defineChanges } from './agents/change.ts';
import { defineFollow } from './agents/follow.ts';
import { defineList } from './agents/list.ts';
import { defineStatus } from './agents/status.ts';
import { defineStop } from './agents/stop.ts';

export function define(command: Command): void {
  for (const defineOne of [defineChanges, defineList, defineStatus, defineFollow, defineStop]) defineOne(command);
  command.addHelpText(
    'after',
    examples('kubetide agents set tenant acme globex -n shop', 'kubetide agents status tenant -n shop'),
  );
}
