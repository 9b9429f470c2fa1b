import { Option, type Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { afterExtend, afterOne } from './closing-lines.ts';
import { chooseHold, withHoldArgument } from './hold.ts';
import { report } from './report.ts';
import { isViaKubernetes } from '../resources/via.ts';
import { withWorker } from '../support/connect.ts';
import { attributionFrom, durationText, instantText } from '../support/flags.ts';
import { examples } from '../support/options.ts';

export function define(command: Command): void {
  withHoldArgument(command)
    .addOption(new Option('--for <duration>', 'add this much to its end').argParser(durationText).conflicts('until'))
    .option('--until <time>', 'end at this time instead', instantText)
    .addHelpText(
      'after',
      examples('kubetide extend hpa/search -n shop --for 1h', 'kubetide extend resize/search/1a2b3c4d --until 18:00'),
    )
    .action(async (hold, flags) => {
      if ((flags.for ?? flags.until) === undefined)
        throw new KubetideError('InvalidInput', 'say how long to extend it, with --for or --until');
      if (await isViaKubernetes(flags)) return (await import('../resources/messages.ts')).extend(hold, flags);
      await withWorker(async (kubetide) => {
        const extension = { for: flags.for, until: flags.until, ...attributionFrom(flags) };
        const { id, only } = await chooseHold(kubetide, 'extend', hold, flags);
        const result = await kubetide.changes.extend(id, extension, { only });
        report(result, flags, [only ? afterOne('extend', hold, id, result) : afterExtend(result)]);
      });
    });
}
