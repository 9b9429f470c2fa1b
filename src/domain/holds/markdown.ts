// Pieces of a workflow's current details in the Temporal UI.
import type { Attribution } from '../attribution.ts';
import type { Failure } from '../errors.ts';
import { markdownText, truncate } from '../text.ts';
import type { TargetResult } from './claim.ts';
import { describeMove, describeOutcome } from './results.ts';

export const MOST_ROWS = 10;

/** `2027-01-04 10:30:00 UTC` */
export function shortTime(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}

/** `by alice at …: incident 7` */
export function byline({ by, reason, at }: Attribution & { at: string }): string {
  return `${by ? `by ${markdownText(by)} ` : ''}at ${shortTime(at)}${reason ? `: ${markdownText(reason)}` : ''}`;
}

export function markdownList(items: ReadonlyArray<string | false | undefined>): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

export function resultsTable(results: readonly TargetResult[], total: number): string {
  const shown = results.slice(0, MOST_ROWS);
  const rows = shown.map(
    (result) =>
      `| ${markdownText(result.cluster)} | ${nameIn(result)} | ${describeMove(result)} | ${describeOutcome(result.outcome)} |`,
  );
  const more = total > shown.length ? `\n\nand ${total - shown.length} more` : '';
  return ['| Cluster | Target | Size | Outcome |', '|---|---|---|---|', ...rows].join('\n') + more;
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
  return items.length === 0 ? undefined : `**Needs a look**\n\n${markdownList(items.slice(0, MOST_ROWS))}`;
}

function nameIn({ namespace, kind, name }: TargetResult): string {
  return markdownText([namespace, kind, name].filter(Boolean).join('/'));
}
