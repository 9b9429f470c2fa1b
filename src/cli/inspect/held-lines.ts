import type { ChangeStatus } from '../../domain/changes/change.ts';
import { describeSizes } from '../../domain/holds/results.ts';
import { nameOf } from '../../domain/holds/scalable.ts';
import type { HoldInfo, TargetInfo } from '../../domain/inspect/inspection.ts';
import { printable } from '../../domain/text.ts';
import { remarks, targetTable } from '../holds/result-lines.ts';
import { table } from '../support/output.ts';
import { fromNow, localTime, when } from '../support/time.ts';
import { describeOwnSize, nameOfHold } from './hold-lines.ts';

/** A row for each hold of each object. Each row is whole, so that `grep` finds what it needs. */
export function heldTable(targets: readonly TargetInfo[]): string[] {
  const rows = targets.flatMap((target) => {
    const { cluster, namespace, size, baseline, holds } = target;
    const object = [cluster, namespace, nameOf(target), describeSizes(size), describeOwnSize(baseline)];
    if (holds.length === 0) return [[...object, '', '', '', target.notes[0] ?? '']];
    return holds.map((hold) => [...object, nameOfHold(hold), ...cellsOf(hold)]);
  });
  return table(['CLUSTER', 'NAMESPACE', 'TARGET', 'SIZE', 'OWN SIZE', 'HELD BY', 'UNTIL', 'WHO', 'WHY'], rows);
}

function cellsOf({ until, by = '', reason = '' }: HoldInfo): string[] {
  return [`${localTime(until)} (${fromNow(until)})`, by, reason];
}

/** One resize or wake, with the objects that it holds now. */
export function changeLines(id: string, status: ChangeStatus, held: readonly TargetInfo[]): string[] {
  const { state, until, by, reason, ended, endedFor = [], targets } = status;
  const byline = (who: { by?: string; reason?: string }): string =>
    [who.by && ` by ${who.by}`, who.reason].filter(Boolean).join(': ');
  const head = [
    `Hold:      ${id}, ${state}`,
    ...((by ?? reason) ? [`Asked:     ${[by && `by ${by}`, reason].filter(Boolean).join(': ')}`] : []),
    ...endedFor.map(
      (one) => `Left:      ${nameOf(one)} in ${one.namespace} was ${one.how} at ${when(one.at)}${byline(one)}`,
    ),
    ended
      ? `Ended:     ${ended.how} at ${when(ended.at)}${byline(ended)}`
      : `Ends:      ${until ? when(until) : 'never, as it is permanent'}`,
  ];
  const rows = targetTable(held, ['SIZE', 'OWN SIZE', 'READY'], ({ size, baseline, pods }) => [
    describeSizes(size),
    describeOwnSize(baseline),
    pods ? `${pods.ready}/${pods.wanted}` : '',
  ]);
  const notes = [...remarks(held, (target) => target.notes), ...remarks(targets, ({ error }) => [error?.message])];
  return [
    ...head.map((line) => printable(line)),
    ...[rows, notes].flatMap((block) => (block.length > 0 ? ['', ...block] : [])),
  ];
}
