import {
  Composer,
  CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type Document,
} from 'yaml';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { FieldPath } from '../../domain/validate.ts';
import { MAX_DEPTH, measure, QUOTE_IT, startOf, TOO_DEEP, type Refuse } from './yaml-tree.ts';

export interface YamlDocument {
  value: unknown;
  /** The line of the field, or of the nearest one around it that is written. */
  lineOf: (path: FieldPath) => number;
}

const MAX_ALIASES = 1000;
const MAX_DOCUMENTS = 10_000;
const MAX_TOKENS = 1_000_000;
/** Values and their characters in one file, once aliases are expanded. */
const MAX_EXPANDED_SIZE = 8 * 2 ** 20;

/** The documents of a YAML or JSON text. Throws `InvalidInput` as `file:line: cause`. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const source = separateJsonValues(withPlainSpaces(text));
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const refuse: Refuse = (offset, cause) => {
    throw new KubetideError('InvalidInput', `${file}:${lineAt(offset)}: ${cause}`);
  };
  // The library's own search for repeated keys takes quadratic time, and its alias limit refuses honest files.
  const composer = new Composer({ schema: 'core', merge: true, resolveKnownTags: false, uniqueKeys: false });
  const documents: YamlDocument[] = [];
  let size = 0;
  for (const document of withoutStackTraces(composer.compose(tokensOf(source, lines, refuse)))) {
    if (documents.length === MAX_DOCUMENTS) refuse(document.range[0], `has more than ${MAX_DOCUMENTS} documents`);
    const problem = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (problem) refuse(...explain(problem.message, problem.pos[0], source));
    size += measure(document, refuse).size;
    if (size > MAX_EXPANDED_SIZE) refuse(document.range[0], 'its aliases expand to too much data');
    documents.push({ value: valueOf(document, refuse), lineOf: (path) => lineAt(offsetOf(document, path)) });
  }
  return documents;
}

/** Text copied from a web page or a chat has no-break spaces where YAML needs plain ones. */
function withPlainSpaces(text: string): string {
  return text.replace(/^[- \u00a0]+|[:,][ \u00a0]+/gm, (spaces) => spaces.replaceAll('\u00a0', ' '));
}

/** The library makes an Error for every fault, and with their stack traces those of a garbled file fill the memory. */
function* withoutStackTraces<T>(steps: Iterable<T>): Generator<T> {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 0;
  try {
    yield* steps;
  } finally {
    Error.stackTraceLimit = limit;
  }
}

/** `jq` prints one JSON value after another, and kubectl reads them so. Line numbers stay as they are. */
function separateJsonValues(text: string): string {
  return text.startsWith('{') ? text.replace(/(\}\n+)\{/g, '$1--- {') : text;
}

/** Enforces the limits while reading, before a tree can take up the stack or the memory. */
function* tokensOf(source: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  let tokens = 0;
  let aliases = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(source)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') refuse(...explain(token.message, token.offset, source));
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH + 2) refuse(parser.offset, TOO_DEEP);
    if (++tokens > MAX_TOKENS) refuse(parser.offset, `has more than ${MAX_TOKENS} tokens`);
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > MAX_ALIASES) {
      refuse(parser.offset, `has more than ${MAX_ALIASES} aliases`);
    }
  }
  yield* parser.end();
}

/** Where to point and what to say. The library notices a fence or a foreign comment only some lines later. */
function explain(message: string, offset: number, source: string): Parameters<Refuse> {
  const stray = /^(?:```|[ \t]*\/[/*])/m.exec(source);
  if (stray?.[0] === '```') return [stray.index, 'is a Markdown code fence: remove it'];
  if (stray && stray.index <= offset) return [stray.index, 'is not YAML or JSON: a comment starts with #'];
  const lineSoFar = source.slice(source.lastIndexOf('\n', offset) + 1, offset + 1);
  return [offset, `is not YAML or JSON: ${message}${/[\s[,][!*&@]/.test(lineSoFar) ? `. ${QUOTE_IT}` : ''}`];
}

function valueOf(document: Document.Parsed, refuse: Refuse): unknown {
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch (error) {
    return refuse(document.range[0], messageOf(error));
  }
}

function offsetOf(document: Document, path: FieldPath): number {
  let node: unknown = document.contents;
  let offset = isNode(node) ? startOf(node) : 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const written: unknown = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(written)) break;
    offset = startOf(written);
    node = pair ? pair.value : written;
  }
  return offset;
}
