import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { allowOption, withChangeFlags } from './flags.ts';
import { startChange } from './start.ts';
import { examples, wholeNumber } from '../support/options.ts';

export function define(command: Command): void {
  withChangeFlags(command, true)
    .argument('[target]', 'KIND/NAME, or a KIND with -l')
    .requiredOption('--replicas <count>', 'the size', wholeNumber)
    .option('--target-of-hpa <name>', 'scale whatever this HPA scales')
    .option('--current-replicas <count>', 'change nothing unless the size is this', wholeNumber)
    .addOption(allowOption())
    .addHelpText(
      'after',
      examples(
        'kubetide scale deploy/checkout -n shop --replicas 6 --for 2h --reason "flash sale" --wait',
        'kubetide scale statefulset -l tier=cache -n shop --context "prod-*" --replicas 5 --until 18:00',
      ),
    )
    .action(async (target, flags) => {
      const { replicas, targetOfHpa, currentReplicas: expect, allow } = flags;
      const [kind, name, ...rest] = target?.split('/') ?? [];
      if (rest.length > 0 || [name, flags.selector, targetOfHpa].filter((way) => way !== undefined).length !== 1) {
        throw new KubetideError(
          'InvalidInput',
          'name what to scale in one way: KIND/NAME, KIND with -l, or --target-of-hpa',
        );
      }
      await startChange(flags, (common) => ({
        type: 'scaleTarget',
        input: { ...common, kind, name, targetOfHpa, replicas, expect, allow },
      }));
    });
}
