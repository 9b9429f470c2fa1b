import { InvalidArgumentError, Option } from '@commander-js/extra-typings';
import { messageOf } from '../../domain/errors.ts';

export type OutputFormat = 'json' | 'yaml';

export function outputOption(): Option<'-o, --output <format>', undefined, undefined, undefined, false, OutputFormat> {
  return new Option('-o, --output <format>', 'print data instead of text').choices(['json', 'yaml'] as const);
}

/** A flag parser for a flag that may be repeated. */
export function collect(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

/** Turns a parser that throws into a flag parser, so that the error names the flag. */
export function parsedBy<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

/** A flag parser for counts. `Number` alone would take `''` as 0 and `0x10` as 16. */
export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** A flag parser for `0.2`, or `20%`. */
export function fraction(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+)\s*(%?)$/.exec(text.trim()) ?? [];
  if (digits === undefined) throw new InvalidArgumentError('It must be a fraction such as 0.2, or 20%.');
  return Number(digits) / (percent ? 100 : 1);
}

/** Text for `addHelpText('after', …)`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
