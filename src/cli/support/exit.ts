import { isFailure, messageOf } from '../../domain/errors.ts';
import { printable } from '../../domain/text.ts';

export const EXIT = { done: 0, failed: 1, badInput: 2, partlyDone: 3 } as const;

/** Prints the error, and returns the exit code for it. */
export function reportError(error: unknown): number {
  for (const line of messageOf(error).split('\n')) console.error(`error: ${printable(line)}`);
  return isFailure(error, 'InvalidInput') || isFailure(error, 'LimitExceeded') ? EXIT.badInput : EXIT.failed;
}
