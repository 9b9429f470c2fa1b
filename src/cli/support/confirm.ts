import { createInterface } from 'node:readline/promises';
import { KubetideError } from '../../domain/errors.ts';
import { printable } from '../../domain/text.ts';

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Throws unless the user agrees. Without a terminal nobody can, so `--yes` is needed. */
export async function confirm(warning: string): Promise<void> {
  if (!canAsk()) throw new KubetideError('InvalidInput', `${warning} Pass --yes to go ahead.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${printable(warning)} Go ahead? [y/N] `).catch(() => undefined);
  terminal.close();
  // Ctrl-C and Ctrl-D leave the cursor on the question's line.
  if (answer === undefined) console.error();
  if (!/^y(es)?$/i.test(answer?.trim() ?? '')) throw new KubetideError('Conflict', 'nothing was changed');
}
