import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../../domain/errors.ts';
import { HPA_KIND } from '../../../domain/holds/scalable.ts';
import { allowOption, naming, sizeValue, withChangeFlags } from '../flags.ts';
import { startChange } from '../start.ts';
import { examples, wholeNumber } from '../../support/options.ts';

export function defineResize(command: Command): void {
  withChangeFlags(command, true)
    .argument('[names...]', "the HPAs' names, unless -l selects them")
    .option('--min <count>', 'the new minimum: a number, 2x or +5', sizeValue)
    .option('--max <count>', 'the new maximum: a number, 2x or +5', sizeValue)
    .option('--current-min <count>', 'change nothing unless the minimum is this', wholeNumber)
    .option('--current-max <count>', 'change nothing unless the maximum is this', wholeNumber)
    .addOption(allowOption())
    .addHelpText(
      'after',
      examples(
        'kubetide hpa resize search -n shop --min 4 --max 12 --for 2h --reason "incident 4711"',
        'kubetide hpa resize search cart checkout -n shop --min 2x --max +10 --for 2h',
        'kubetide hpa resize -l tier=web -A --context "prod-*" --min 10 --until 18:00 --yes',
      ),
    )
    .action(async (names, flags) => {
      const { min, max, currentMin, currentMax, allow } = flags;
      if ((min ?? max) === undefined) throw new KubetideError('InvalidInput', 'give --min, --max or both');
      if ((names.length === 0) === (flags.selector === undefined))
        throw new KubetideError('InvalidInput', 'give either a name or -l');
      const expect = (currentMin ?? currentMax) === undefined ? undefined : { min: currentMin, max: currentMax };
      const { name, targets } = naming(names.map((one) => ({ kind: HPA_KIND, name: one })));
      await startChange(flags, (common) => ({
        type: 'resizeHpa',
        input: { ...common, name, targets, min, max, expect, allow },
      }));
    });
}
