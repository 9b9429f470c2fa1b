import Table from 'cli-table3';
import picocolors from 'picocolors';
import { stringify } from 'yaml';
import { printable } from '../../domain/text.ts';
import type { OutputFormat } from '../options.ts';

/** Colours, on a terminal only. */
export const colour: ReturnType<typeof picocolors.createColors> = picocolors.createColors(
  process.stdout.isTTY && picocolors.isColorSupported,
);

/** Prints `data` in the format that `-o` asked for, or else the lines that `asText` makes. */
export function print(data: unknown, format: OutputFormat | undefined, asText: () => readonly string[]): void {
  if (format === 'json') console.log(JSON.stringify(data, null, 2));
  else if (format === 'yaml') process.stdout.write(stringify(data, { aliasDuplicateObjects: false }));
  else console.log(asText().join('\n'));
}

export function warn(message: string): void {
  console.error(`warning: ${printable(message)}`);
}

const BORDERS = ['top', 'top-mid', 'top-left', 'top-right', 'bottom', 'bottom-mid', 'bottom-left', 'bottom-right'];
const RULES = ['left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid'];

/** The lines of a table in kubectl's style. Cells are shown as plain text. */
export function table(head: readonly string[], rows: ReadonlyArray<ReadonlyArray<string | number>>): string[] {
  const layout = new Table({
    head: head.map((title) => printable(title)),
    chars: { ...Object.fromEntries([...BORDERS, ...RULES].map((name) => [name, ''])), middle: '   ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0, compact: true },
  });
  for (const row of rows) layout.push(row.map((cell) => printable(String(cell))));
  return layout
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
}
