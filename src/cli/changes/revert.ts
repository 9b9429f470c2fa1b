import type { Command } from '@commander-js/extra-typings';
import { afterOne, afterRevert } from './closing-lines.ts';
import { chooseHold, withHoldArgument } from './hold.ts';
import { report } from './report.ts';
import { isViaKubernetes } from '../resources/via.ts';
import { withWorker } from '../support/connect.ts';
import { attributionFrom } from '../support/flags.ts';
import { examples } from '../support/options.ts';

export function define(command: Command): void {
  withHoldArgument(command)
    .addHelpText(
      'after',
      examples('kubetide revert hpa/search -n shop --reason "incident over"', 'kubetide revert resize/search/1a2b3c4d'),
    )
    .action(async (hold, flags) => {
      if (await isViaKubernetes(flags)) return (await import('../resources/messages.ts')).revert(hold, flags);
      await withWorker(async (kubetide) => {
        const { id, only } = await chooseHold(kubetide, 'revert', hold, flags);
        const result = await kubetide.changes.revert(id, attributionFrom(flags), { only });
        report(result, flags, only ? [afterOne('revert', hold, id, result)] : afterRevert(result));
      });
    });
}
