import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { allowOption, naming, sizeValue, withChangeFlags } from './flags.ts';
import { startChange } from './start.ts';
import { examples, wholeNumber } from '../support/options.ts';

export function define(command: Command): void {
  withChangeFlags(command, true)
    .argument('[targets...]', 'one or more KIND/NAME, a KIND and its names, or a KIND with -l')
    .requiredOption('--replicas <count>', 'the size: a number, 2x or +5', sizeValue)
    .option('--target-of-hpa <name>', 'scale whatever this HPA scales')
    .option('--current-replicas <count>', 'change nothing unless the size is this', wholeNumber)
    .addOption(allowOption())
    .addHelpText(
      'after',
      examples(
        'kubetide scale deploy/checkout -n shop --replicas 6 --for 2h --reason "flash sale" --wait',
        'kubetide scale deploy/cart sts/cache -n shop --replicas +2 --for 1h',
        'kubetide scale statefulset -l tier=cache -n shop --context "prod-*" --replicas 5 --until 18:00',
      ),
    )
    .action(async (words, flags) => {
      const { replicas, targetOfHpa, currentReplicas: expect, allow } = flags;
      const { kind, name, targets } = naming(objectsIn(words));
      if ([name ?? targets, flags.selector, targetOfHpa].filter((way) => way !== undefined).length !== 1) {
        throw new KubetideError(
          'InvalidInput',
          'name what to scale in one way: KIND/NAME, KIND with -l, or --target-of-hpa',
        );
      }
      await startChange(flags, (common) => ({
        type: 'scaleTarget',
        input: { ...common, kind, name, targets, targetOfHpa, replicas, expect, allow },
      }));
    });
}

/** As kubectl takes them: `deploy/a sts/b`, or `deploy a b`. */
function objectsIn([first, ...rest]: readonly string[]): Array<{ kind: string; name?: string }> {
  if (first === undefined) return [];
  if ([first, ...rest].some((word) => word.includes('/'))) return [first, ...rest].map(objectIn);
  return rest.length === 0 ? [{ kind: first }] : rest.map((name) => ({ kind: first, name }));
}

function objectIn(word: string): { kind: string; name: string } {
  const [kind, name, ...rest] = word.split('/');
  if (kind && name && rest.length === 0) return { kind, name };
  throw new KubetideError('InvalidInput', `${JSON.stringify(word)} must be KIND/NAME, such as deploy/web`);
}
