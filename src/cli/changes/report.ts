import type { ChangeResult } from '../../domain/changes/change.ts';
import { printable } from '../../domain/text.ts';
import { EXIT } from '../support/exit.ts';
import type { OutputFormat } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
import { hasTrouble, resultLines } from '../holds/result-lines.ts';
import { fitLines, fitWarnings } from '../readiness/lines.ts';

/** Prints a change's targets, then `closing`. Trouble makes the exit code 3. */
export function report(
  result: ChangeResult,
  { output, dryRun }: { output?: OutputFormat; dryRun?: boolean },
  closing: readonly string[],
): void {
  const { fit = [] } = result;
  for (const warning of fitWarnings(fit)) warn(warning);
  print(result, output, () => [
    ...resultLines(result, { dryRun }),
    ...fitLines(fit),
    ...closing.map((line) => printable(line)),
  ]);
  if (hasTrouble(result.counts)) process.exitCode = EXIT.partlyDone;
}
