import type { ChangeResult } from '../../domain/changes/change.ts';
import type { TargetResult } from '../../domain/holds/claim.ts';
import { resultLines } from '../holds/result-lines.ts';
import { fitWarnings } from '../readiness/lines.ts';
import { confirm } from '../support/confirm.ts';
import { warn } from '../support/output.ts';

/** Asks before a reduction, or more than a doubling. */
export async function confirmIfLarge(preview: ChangeResult): Promise<void> {
  for (const warning of fitWarnings(preview.fit?.filter(({ shortfalls }) => shortfalls.length > 0) ?? []))
    warn(warning);
  const isReduction = preview.targets.some(reduces);
  if (!isReduction && !preview.targets.some(moreThanDoubles)) return;
  console.error(resultLines(preview, { dryRun: true }).join('\n'));
  await confirm(isReduction ? 'This reduces capacity.' : 'This more than doubles a size.');
}

function reduces(target: TargetResult): boolean {
  const { before, after } = target;
  const stops =
    (after.suspended && !before.suspended) ||
    (after.asleep && !before.asleep) ||
    (after.pausedReplicas === 0 && before.pausedReplicas !== 0);
  return stops || movesOf(target).some(({ from, to }) => to < from);
}

function moreThanDoubles(target: TargetResult): boolean {
  return movesOf(target).some(({ from, to }) => from > 0 && to > 2 * from);
}

function movesOf({ before, after }: TargetResult): Array<{ from: number; to: number }> {
  return (['replicas', 'min', 'max'] as const).flatMap((field) => {
    const from = before[field];
    const to = after[field];
    return from === undefined || to === undefined ? [] : [{ from, to }];
  });
}
