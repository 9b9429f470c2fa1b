import type { Command } from '@commander-js/extra-typings';
import { afterRevert } from './closing-lines.ts';
import { findHoldId, withHoldArgument } from './hold.ts';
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
        const result = await kubetide.changes.revert(await findHoldId(kubetide, hold, flags), attributionFrom(flags));
        report(result, flags, afterRevert(result));
      });
    });
}
