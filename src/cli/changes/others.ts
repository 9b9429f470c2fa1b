import { plural, printable, someOf } from '../../domain/text.ts';
import { canAsk, confirm } from '../support/confirm.ts';

const MOST_LISTED = 40;

/**
 * For someone who has named one object of a hold: lists the `others` that the command also acts on, and asks on a
 * terminal. A script goes ahead.
 */
export async function confirmOthers(
  verb: 'extend' | 'revert' | 'keep',
  named: string,
  others: readonly string[],
  { yes }: { yes?: boolean },
): Promise<void> {
  if (others.length === 0) return;
  console.error(printable(`The hold of ${named} also has ${someOf(others, MOST_LISTED)}.`));
  console.error(printable(`To ${verb} ${named} alone, pass --only.`));
  if (!yes && canAsk()) await confirm(`This ${verb}s all ${plural(others.length + 1, 'object')}.`);
}
