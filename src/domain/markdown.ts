// Pieces of a workflow's current details in the Temporal UI.
import type { Attribution } from './attribution.ts';
import { markdownText, truncate } from './text.ts';
import { shortTime } from './instant.ts';

export const MOST_ROWS = 10;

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
