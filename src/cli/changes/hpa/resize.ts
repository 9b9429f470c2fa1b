import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../../domain/errors.ts';
import { allowOption, withChangeFlags } from '../flags.ts';
import { startChange } from '../start.ts';
import { examples, wholeNumber } from '../../support/options.ts';

export function defineResize(command: Command): void {
  withChangeFlags(command, true)
    .argument('[name]', "the HPA's name, unless -l selects them")
    .option('--min <count>', 'the new minimum', wholeNumber)
    .option('--max <count>', 'the new maximum', wholeNumber)
    .option('--current-min <count>', 'change nothing unless the minimum is this', wholeNumber)
    .option('--current-max <count>', 'change nothing unless the maximum is this', wholeNumber)
    .addOption(allowOption())
    .addHelpText(
      'after',
      examples(
        'kubetide hpa resize search -n shop --min 4 --max 12 --for 2h --reason "incident 4711"',
        'kubetide hpa resize -l tier=web -A --context "prod-*" --min 10 --until 18:00 --yes',
      ),
    )
    .action(async (name, flags) => {
      const { min, max, currentMin, currentMax, allow } = flags;
      if ((min ?? max) === undefined) throw new KubetideError('InvalidInput', 'give --min, --max or both');
      if ((name === undefined) === (flags.selector === undefined))
        throw new KubetideError('InvalidInput', 'give either a name or -l');
      const expect = (currentMin ?? currentMax) === undefined ? undefined : { min: currentMin, max: currentMax };
      await startChange(flags, (common) => ({
        type: 'resizeHpa',
        input: { ...common, name, min, max, expect, allow },
      }));
    });
}
