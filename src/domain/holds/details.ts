// The results of a pass, as Markdown for a workflow's current details in the Temporal UI.
import type { Failure } from '../errors.ts';
import { fewOf, markdownList, MOST_ROWS } from '../markdown.ts';
import { markdownText, truncate } from '../text.ts';
import type { TargetResult } from './claim.ts';
import { describeMove, describeOutcome } from './results.ts';

/** The UI's panel is too narrow for a table. */
export function resultsList(results: readonly TargetResult[], total: number): string {
  const shown = results.slice(0, MOST_ROWS);
  const hasSeveralClusters = new Set(shown.map(({ cluster }) => cluster)).size > 1;
  const items = shown.map((result) => {
    const where = hasSeveralClusters ? ` in ${markdownText(result.cluster)}` : '';
    const move = describeMove(result);
    const outcome = result.outcome !== 'changed' && describeOutcome(result.outcome);
    return `${nameIn(result)}${where}: ${[move && `**${move}**`, outcome].filter(Boolean).join(', ')}`;
  });
  return markdownList([...items, total > shown.length && `and ${total - shown.length} more`]);
}

export function attentionList(problems: readonly Failure[], results: readonly TargetResult[]): string | undefined {
  const items = [
    ...problems.map(({ type, message }) => `${type}: ${markdownText(truncate(message, 400))}`),
    ...results.flatMap((result) => {
      const text = result.error?.message ?? result.note;
      return text === undefined
        ? []
        : `${nameIn(result)} ${describeOutcome(result.outcome)}: ${markdownText(truncate(text, 400))}`;
    }),
  ];
  return items.length === 0 ? undefined : `**Needs a look**\n\n${markdownList(fewOf(items, 5))}`;
}

function nameIn({ namespace, kind, name }: TargetResult): string {
  return markdownText([namespace, kind, name].filter(Boolean).join('/'));
}
