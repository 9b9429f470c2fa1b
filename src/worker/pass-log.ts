import type { Outcomes } from '../activities/support/dependencies.ts';
import type { Claim, Outcome } from '../domain/holds/claim.ts';
import type { Log } from '../domain/log.ts';

/** For each outcome of one pass. The objects' Events and the workflow's history have the rest. */
const MOST_LINES = 50;

const LINES: ReadonlyArray<readonly [Outcome, keyof Log, string]> = [
  ['changed', 'info', 'A size changed'],
  ['overridden', 'info', "Someone else's change ended a resize"],
  ['contested', 'warn', 'A target is contested'],
  ['failed', 'warn', 'A target failed'],
];

/** One line for each change and failure of a pass, and none for a pass that had neither. */
export function logPass(
  log: Log,
  cluster: string,
  { owner, by, reason }: Pick<Claim, 'owner' | 'by' | 'reason'>,
  { targets, counts, problems }: Outcomes,
): void {
  const cause = { cluster, owner, by, reason };
  for (const [outcome, level, message] of LINES) {
    const shown = targets.filter((target) => target.outcome === outcome).slice(0, MOST_LINES);
    for (const { namespace, kind, name, before, after, note, error } of shown) {
      const target = `${namespace}/${kind}/${name}`;
      log[level](message, { ...cause, target, before, after, note, type: error?.type, cause: error?.message });
    }
    const more = counts[outcome] - shown.length;
    if (more > 0) log[level]('More targets had the same outcome', { ...cause, outcome, more });
  }
  for (const { type, message } of problems) log.warn('Targets cannot be read', { ...cause, type, cause: message });
}
