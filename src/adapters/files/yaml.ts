import {
  CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseAllDocuments,
  type Document,
} from 'yaml';
import { KubetideError, messageOf } from '../../domain/errors.ts';
import type { FieldPath } from '../../domain/validate.ts';
import { measure, QUOTE_IT, startOf, TOO_DEEP, type Refuse } from './yaml-tree.ts';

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

// The library's own search for repeated keys takes quadratic time.
const OPTIONS = { schema: 'core', merge: true, resolveKnownTags: false, uniqueKeys: false, prettyErrors: false };

/** The documents of a YAML or JSON text. Throws `InvalidInput` as `file:line: cause`. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const source = separateJsonValues(withPlainSpaces(text));
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line;
  const refuse: Refuse = (offset, cause) => {
    throw new KubetideError('InvalidInput', `${file}:${lineAt(offset)}: ${cause}`);
  };
  const documents = parseWithinLimits(source, lines, file);
  let size = 0;
  return documents.map((document, index) => {
    if (index === MAX_DOCUMENTS) refuse(document.range[0], `has more than ${MAX_DOCUMENTS} documents`);
    const tooDeep = document.errors.find(({ code }) => code === 'RESOURCE_EXHAUSTION');
    if (tooDeep) refuse(tooDeep.pos[0], TOO_DEEP);
    const problem = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (problem) refuse(...explain(problem.message, problem.pos[0], source));
    size += measure(document, refuse).size;
    if (size > MAX_EXPANDED_SIZE) refuse(document.range[0], 'its aliases expand to too much data');
    return { value: valueOf(document, refuse), lineOf: (path) => lineAt(offsetOf(document, path)) };
  });
}

/** Text copied from a web page or a chat has no-break spaces where YAML needs plain ones. */
function withPlainSpaces(text: string): string {
  return text.replace(/^[- \u00a0]+|[:,][ \u00a0]+/gm, (spaces) => spaces.replaceAll('\u00a0', ' '));
}

/** `jq` prints one JSON value after another, and kubectl reads them so. No YAML or JSON library does, with lines. */
function separateJsonValues(text: string): string {
  return text.startsWith('{') ? text.replace(/(\}\s*\n)\{/g, '$1--- {') : text;
}

/** The library has no limits of its own, so tokens are counted before a tree of them can take up the memory. */
function parseWithinLimits(source: string, lineCounter: LineCounter, file: string): Document.Parsed[] {
  const { stackTraceLimit } = Error;
  try {
    const tokens = Array.from(new Lexer().lex(source), CST.tokenType);
    if (tokens.length > MAX_TOKENS) throw new Error(`has more than ${MAX_TOKENS} tokens`);
    if (tokens.filter((type) => type === 'alias').length > MAX_ALIASES)
      throw new Error(`has more than ${MAX_ALIASES} aliases`);
    // It makes an Error for every fault, and with their stack traces those of a garbled file fill the memory.
    Error.stackTraceLimit = 0;
    return parseAllDocuments(source, { ...OPTIONS, lineCounter });
  } catch (error) {
    throw new KubetideError('InvalidInput', `${file}: ${error instanceof RangeError ? TOO_DEEP : messageOf(error)}`);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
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
    // The library's own limit on aliases refuses honest files.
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
