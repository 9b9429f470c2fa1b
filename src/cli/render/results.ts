import type { Failure } from '../../domain/errors.ts';
import type { Counts, TargetResult } from '../../domain/holds/claim.ts';
import type { Load } from '../../domain/holds/load.ts';
import { describeCounts, describeMove, describeOutcome } from '../../domain/holds/results.ts';
import { printable } from '../../domain/text.ts';
import { table } from './output.ts';

const MOST_ROWS = 40;

type Named = Pick<TargetResult, 'cluster' | 'namespace' | 'kind' | 'name'>;

/** A table whose first columns name each target, cut to a screenful. `total` counts those that were not passed in too. */
export function targetTable<Target extends Named>(
  targets: readonly Target[],
  head: readonly string[],
  cells: (target: Target) => ReadonlyArray<string | number>,
  total: number = targets.length,
): string[] {
  if (targets.length === 0) return [];
  const shown = targets.slice(0, MOST_ROWS);
  const rows = shown.map((target) => [
    target.cluster,
    target.namespace,
    [target.kind, target.name].filter(Boolean).join('/'),
    ...cells(target),
  ]);
  const more = total > shown.length ? [`and ${total - shown.length} more; -o json lists more of them`] : [];
  return [...table(['CLUSTER', 'NAMESPACE', 'TARGET', ...head], rows), ...more];
}

/** One line for each distinct remark, naming the targets that it is about. */
export function remarks<Target extends Named>(
  targets: readonly Target[],
  of: (target: Target) => ReadonlyArray<string | undefined>,
): string[] {
  const about = new Map<string, Set<string>>();
  for (const target of targets) {
    for (const remark of of(target)) {
      if (remark)
        about.set(
          remark,
          (about.get(remark) ?? new Set<string>()).add(target.name ? `${target.kind}/${target.name}` : target.cluster),
        );
    }
  }
  return [...about].slice(0, MOST_ROWS).map(([remark, names]) => {
    const more = names.size > 3 ? ` and ${names.size - 3} more` : '';
    return printable(`${[...names].slice(0, 3).join(', ')}${more}: ${remark}`);
  });
}

export function resultLines({ targets, counts }: { targets: readonly TargetResult[]; counts: Counts }): string[] {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return [
    ...targetTable(
      targets,
      ['SIZE', 'OUTCOME'],
      (target) => [describeMove(target), describeOutcome(target.outcome)],
      total,
    ),
    ...remarks(targets, ({ error, note }) => [error?.message, note]),
    ...(total === 1 ? [] : [describeCounts(counts)]),
  ];
}

export function problemLines(problems: readonly Failure[]): string[] {
  return problems.map(({ type, message }) => printable(`${type}: ${message}`));
}

export function hasTrouble({ failed, contested, notReady }: Counts): boolean {
  return failed + contested + notReady > 0;
}

/** `saves 12 pods, 1.2 cores and 3 GiB`; with `-hours`, the same over time. */
export function describeLoad({ pods, cpu, memory }: Load, per: '' | '-hours' = ''): string {
  const amount = (value: number): string =>
    Math.abs(value).toLocaleString('en', { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
  const units = per === '' ? ['pods', 'cores', 'GiB'] : ['pod-hours', 'core-hours', 'GiB-hours'];
  const parts = [pods, cpu, memory / 2 ** 30].map((value, index) => ({
    saves: value < 0,
    text: `${amount(value)} ${units[index]}`,
    value,
  }));
  const phrases = [true, false].flatMap((saves) => {
    const texts = parts.filter((part) => part.value !== 0 && part.saves === saves).map(({ text }) => text);
    return texts.length === 0 ? [] : `${saves ? 'saves' : 'adds'} ${texts.join(', ')}`;
  });
  return phrases.join('; ') || 'neither saves nor adds pods';
}
