// What `plan` and `apply --dry-run` say would go wrong.
import type { Failure } from '../../domain/errors.ts';
import type { TargetResult } from '../../domain/holds/claim.ts';
import { describeSizes } from '../../domain/holds/results.ts';
import type { DryRunResult } from '../../domain/policies/inspection.ts';
import { problemsOf } from '../../domain/policies/status.ts';
import type { Outlook } from '../../domain/readiness/state.ts';
import { problemLines, remarks } from '../holds/result-lines.ts';
import { fitWarnings } from '../readiness/lines.ts';
import { EXIT } from '../support/exit.ts';
import { warn } from '../support/output.ts';
import { causesPass, type CheckedPolicy } from './sync.ts';

/** What applying the policy would fail to do. It sets the exit code that `apply` would have, and warns of later windows. */
export function forecast(checked: CheckedPolicy): DryRunResult & Pick<Outlook, 'fit'> {
  const { running, dryRun, source } = checked;
  const { failedLater, outlook: { fit = [] } = {} } = dryRun;
  const { failedNow, problems } =
    running === undefined || causesPass(checked)
      ? dryRun
      : { failedNow: running.attention.filter(isTrouble), problems: problemsOf(running) };
  if (failedNow.length + problems.length > 0) process.exitCode = EXIT.partlyDone;
  const later = remarks(failedLater, ({ window, error }) => [`the window ${window} would fail: ${error?.message}`]);
  for (const line of [...later, ...fitWarnings(fit)]) warn(`${source}: ${line}`);
  return { failedNow, failedLater, problems, fit };
}

/** `others` are problems that were met in reading the targets. */
export function forecastLines({ failedNow, problems }: DryRunResult, others: readonly Failure[] = []): string[] {
  return [
    ...new Set(problemLines([...others, ...problems])),
    ...remarks(failedNow, ({ before, error, note }) => [
      `it would stay at ${describeSizes(before)}: ${error?.message ?? note}`,
    ]),
  ];
}

function isTrouble({ outcome }: TargetResult): boolean {
  return outcome === 'failed' || outcome === 'contested';
}
