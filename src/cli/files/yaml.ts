import {
  Composer,
  CST,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
} from 'yaml';
import type { Document, Node, YAMLError, YAMLMap } from 'yaml';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { FieldPath } from '../../domain/validate.ts';

export interface YamlDocument {
  value: unknown;
  /** The line of the field, or of the nearest one around it that is written. */
  lineOf: (path: FieldPath) => number;
}

const MAX_DEPTH = 64;
const MAX_ALIASES = 1000;
const MAX_TOKENS = 1_000_000;
/** Values and their characters in one file, once aliases are expanded. */
const MAX_EXPANDED_SIZE = 8 * 2 ** 20;

const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;
const QUOTE_IT = 'Put text that starts with !, *, & or @ in quotes';

type Refuse = (offset: number, cause: string) => never;

/** The documents of a YAML or JSON text. Throws `InvalidInput` as `file:line: cause`. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const source = separateJsonValues(text);
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const refuse: Refuse = (offset, cause) => {
    throw new KubetideError('InvalidInput', `${file}:${lineAt(offset)}: ${cause}`);
  };
  // The library's own search for repeated keys takes quadratic time, and its alias limit refuses honest files.
  const composer = new Composer({ schema: 'core', merge: true, resolveKnownTags: false, uniqueKeys: false });
  const documents: YamlDocument[] = [];
  let size = 0;
  for (const document of composer.compose(tokensOf(source, lines, refuse))) {
    const problem = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (problem) refuse(problem.pos[0], explain(problem, source));
    size += measure(document, refuse).size;
    if (size > MAX_EXPANDED_SIZE) refuse(document.range[0], 'its aliases expand to too much data');
    documents.push({ value: valueOf(document, refuse), lineOf: (path) => lineAt(offsetOf(document, path)) });
  }
  return documents;
}

/** `jq` prints one JSON value after another, and kubectl reads them so. Line numbers stay as they are. */
function separateJsonValues(text: string): string {
  return text.startsWith('{') ? text.replace(/(\}\n+)\{/g, '$1--- {') : text;
}

/** Enforces the limits while reading, before a tree can take up the stack or the memory. */
function* tokensOf(source: string, lines: LineCounter, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  let [tokens, aliases] = [0, 0];
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(source)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') refuse(token.offset, `is not YAML or JSON: ${token.message}`);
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

function explain({ message, pos: [offset] }: YAMLError, source: string): string {
  const lineSoFar = source.slice(source.lastIndexOf('\n', offset) + 1, offset + 1);
  return `is not YAML or JSON: ${message}${/[\s[,][!*&@]/.test(lineSoFar.slice(-300)) ? `. ${QUOTE_IT}` : ''}`;
}

interface Extent {
  size: number;
  depth: number;
}

/** What the document expands to, without expanding it. Refuses repeated keys and aliases that lead nowhere. */
function measure(document: Document, refuse: Refuse): Extent {
  const anchors = new Map<string, Extent>();
  const extentOf = (node: unknown): Extent => {
    if (!isNode(node)) return { size: 1, depth: 0 };
    if (isAlias(node)) {
      return anchors.get(node.source) ?? refuse(startOf(node), `*${node.source} names no finished anchor. ${QUOTE_IT}`);
    }
    if (node.anchor) anchors.delete(node.anchor);
    if (isMap(node)) checkKeys(node, refuse);
    const extent = { size: 1 + (isScalar(node) ? String(node.value).length : 0), depth: 0 };
    const items: unknown[] = isCollection(node) ? node.items : [];
    for (const child of items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item]))) {
      const { size, depth } = extentOf(child);
      extent.size += size;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    if (extent.depth > MAX_DEPTH) refuse(startOf(node), TOO_DEEP);
    if (node.anchor) anchors.set(node.anchor, extent);
    return extent;
  };
  return extentOf(document.contents);
}

function checkKeys(map: YAMLMap, refuse: Refuse): void {
  const seen = new Set<string>();
  for (const { key } of map.items) {
    if (!isScalar(key)) refuse(startOf(map), 'a key must be plain text. Is this a template that was not rendered?');
    const name = String(key.value);
    if (seen.has(name) && key.source !== '<<') {
      const hint = name === 'apiVersion' || name === 'kind' ? '. Put a line with --- between documents' : '';
      refuse(startOf(key), `the key ${JSON.stringify(name)} appears twice${hint}`);
    }
    seen.add(name);
  }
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

function startOf(node: Node): number {
  return node.range?.[0] ?? 0;
}
