import type { Command } from '@commander-js/extra-typings';
import { defineDelete } from './delete.ts';
import { defineDescribe } from './describe.ts';
import { defineFind } from './find.ts';
import { defineResize } from './resize.ts';
import { examples } from '../../support/options.ts';

export function define(command: Command): void {
  defineDescribe(command.command('describe').description("Show an HPA's bounds and holds"));
  defineFind(command.command('find').description('Search every cluster for an HPA'));
  defineResize(command.command('resize').description("Change an HPA's bounds, for a while or for good"));
  defineDelete(command.command('delete').description('Delete an HPA, and print its manifest'));
  command.addHelpText(
    'after',
    examples('kubetide hpa find search', 'kubetide hpa resize search -n shop --min 4 --for 2h'),
  );
}
