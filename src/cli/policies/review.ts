// What `diff`, `plan` and `apply` show of an edit before it is made.
import { describeMove } from '../../domain/holds/results.ts';
import type { FieldChange } from '../../domain/policies/diff.ts';
import { joinPreviews, type Preview } from '../../domain/policies/preview.ts';
import { plural, printable } from '../../domain/text.ts';
import { targetTable } from '../holds/result-lines.ts';
import { confirm } from '../support/confirm.ts';
import { colour } from '../support/output.ts';
import type { SyncPlan } from './sync.ts';

export function fieldLines(changes: readonly FieldChange[]): string[] {
  return changes.map(({ path, before, after }) => {
    const [old, next] = [JSON.stringify(before), JSON.stringify(after)];
    if (before === undefined) return colour.green(printable(`+ ${path}: ${next}`));
    if (after === undefined) return colour.red(printable(`- ${path}: ${old}`));
    return colour.yellow(printable(`~ ${path}: ${old} → ${next}`));
  });
}

export function previewLines({ targets, total, problems }: Preview): string[] {
  const unknown = problems.map(({ message }) => printable(`Others may change size too: ${message}`));
  if (total === 0) return unknown.length > 0 ? unknown : ['No object would change size now.'];
  return [
    `${plural(total, 'object')} would change size now:`,
    ...targetTable(targets, ['SIZE'], (target) => [describeMove(target)], total),
    ...unknown,
  ];
}

/** Throws unless the user agrees, if applying the plan would take pods away at once. */
export async function confirmIfLowering({ policies, pruned }: SyncPlan): Promise<void> {
  const preview = joinPreviews([...policies, ...pruned].map((one) => one.preview));
  if (preview.lowered === 0) return;
  console.error(previewLines(preview).join('\n'));
  await confirm(`This lowers ${plural(preview.lowered, 'running workload')} at once.`);
}
