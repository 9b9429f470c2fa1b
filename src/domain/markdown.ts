// Pieces of a workflow's current details in the Temporal UI.
import type { Attribution } from './attribution.ts';
import type { Failure } from './errors.ts';
import { markdownText, truncate } from './text.ts';
import type { TargetResult } from './holds/claim.ts';
import { describeMove, describeOutcome } from './holds/results.ts';

export const MOST_ROWS = 10;

/** `2027-01-04 10:30 UTC`, with seconds if there are any. */
export function shortTime(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 19).replace(/:00$/, '')} UTC`;
}

/** `by alice at …: incident 7` */
export function byline({ by, reason, at }: Attribution & { at: string }): string {
  return `${by ? `by ${markdownText(by)} ` : ''}at ${shortTime(at)}${reason ? `: ${markdownText(truncate(reason, 300))}` : ''}`;
}

/** A workflow's static details. Unlike its current ones, the UI shows them without a worker. */
export function requestDetails({ by, reason }: Attribution): string {
  const shown = (text: unknown): string =>
    typeof text === 'string' && text !== '' ? markdownText(truncate(text, 300)) : 'not given';
  return markdownList([`**Started by:** ${shown(by)}`, `**Why:** ${shown(reason)}`]);
}

export function markdownList(items: ReadonlyArray<string | false | undefined>): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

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

/** The first few items, and how many more there are. */
export function fewOf(items: readonly string[], most: number): string[] {
  return items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : [...items];
}

/** The UI sends the text in a URL, and common proxies refuse one above 8 KB. */
const ENCODED_LENGTH = 7000;

/** Joins the sections, most important first, and leaves out the lines at the end that do not fit. */
export function detailsPage(sections: ReadonlyArray<string | false | undefined>): string {
  const lines = sections.filter(Boolean).join('\n\n').split('\n');
  let length = 0;
  const overflow = lines.findIndex((line) => (length += encodedLength(`${line}\n`)) > ENCODED_LENGTH);
  return (overflow < 0 ? lines : [...lines.slice(0, overflow), '', 'The query `status` has the rest.']).join('\n');
}

function encodedLength(text: string): number {
  return text.replace(/[^ -~\n]/g, '%00%00%00').replace(/[^\w.*%-]/g, '%00').length;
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
