import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { KubetideError } from '../../domain/errors.ts';
import { truncate } from '../../domain/text.ts';
import { describeProblem, InvalidFields, type FieldPath, type Problem } from '../../domain/validate.ts';
import { nameOfFile, readText, STANDARD_INPUT, unreadable } from './text-file.ts';
import { parseYaml, type YamlDocument } from './yaml.ts';

/** One document of a file, or one item of a list in it. */
export interface SourceDocument {
  value: unknown;
  /** The path that was read, or `-` for standard input. */
  file: string;
  /** What the document says that it is, for choosing a parser. */
  apiVersion: string | undefined;
  kind: string | undefined;
  /** `file:line` of a field, or of the document. */
  locate: (path?: FieldPath) => string;
  /** Runs `parser` on the value. What it refuses comes out as `InvalidInput`: `file:line: field: cause`. */
  parse: <T>(parser: (value: unknown) => T) => T;
}

const MAX_FILES_IN_FOLDER = 5000;
const MAX_PROBLEMS_SHOWN = 10;

const optionalText = z.string().optional().catch(undefined);
const headerSchema = z.object({ apiVersion: optionalText, kind: optionalText });
const listSchema = z.object({ kind: z.string().endsWith('List'), items: z.array(z.unknown()).nullable() });

/**
 * Reads YAML and JSON as `kubectl -f` does: each path is a file, a folder (without its subfolders) or `-`.
 * Lists give their items and empty documents give nothing, so the result may be empty.
 */
export async function readDocuments(paths: readonly string[]): Promise<SourceDocument[]> {
  const files = new Map<string, string>();
  for (const path of paths) for (const file of await filesAt(path)) files.set(resolve(file), file);
  const documents: SourceDocument[][] = [];
  for (const file of files.values()) {
    const parsed = parseYaml(await readText(file), nameOfFile(file));
    documents.push(parsed.flatMap((document) => itemsOf(document, file)));
  }
  return documents.flat();
}

async function filesAt(path: string): Promise<string[]> {
  try {
    if (path === STANDARD_INPUT || !(await stat(path)).isDirectory()) return [path];
    const names = (await readdir(path, { withFileTypes: true }))
      .filter((entry) => !entry.isDirectory() && /^[^.].*\.(ya?ml|json)$/i.test(entry.name))
      .map(({ name }) => name);
    if (names.length > MAX_FILES_IN_FOLDER) throw new Error(`holds more than ${MAX_FILES_IN_FOLDER} files`);
    return names.toSorted().map((name) => join(path, name));
  } catch (error) {
    throw unreadable(path, error);
  }
}

function itemsOf({ value, lineOf }: YamlDocument, file: string): SourceDocument[] {
  const each = (items: readonly unknown[], prefix: FieldPath): SourceDocument[] =>
    items.flatMap((item, index) =>
      itemsOf({ value: item, lineOf: (path) => lineOf([...prefix, index, ...path]) }, file),
    );
  if (value === null) return [];
  if (Array.isArray(value)) return each(value, []);
  const list = listSchema.safeParse(value).data;
  return list ? each(list.items ?? [], ['items']) : [sourceDocument({ value, lineOf }, file)];
}

function sourceDocument({ value, lineOf }: YamlDocument, file: string): SourceDocument {
  const { apiVersion, kind } = headerSchema.safeParse(value).data ?? {};
  const locate = (path: FieldPath = []): string => `${nameOfFile(file)}:${lineOf(path)}`;
  const parse = <T>(parser: (value: unknown) => T): T => {
    try {
      return parser(value);
    } catch (error) {
      if (error instanceof InvalidFields) throw refusal({ locate }, error.problems);
      if (error instanceof KubetideError) throw new KubetideError(error.type, `${locate()}: ${error.message}`);
      throw error;
    }
  };
  return { value, file, apiVersion, kind, locate, parse };
}

/** `InvalidInput` with a line `file:line: field: cause` for each problem. */
export function refusal(document: Pick<SourceDocument, 'locate'>, problems: readonly Problem[]): KubetideError {
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map((problem) => describeAt(document, problem));
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  return new KubetideError('InvalidInput', lines.join('\n'));
}

/** `file:line: field: cause`. */
export function describeAt(document: Pick<SourceDocument, 'locate'>, problem: Problem): string {
  return `${document.locate(problem.path)}: ${truncate(describeProblem(problem), 1000)}`;
}
