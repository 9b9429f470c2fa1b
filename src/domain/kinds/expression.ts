// The CEL expressions of an entry.
import { Environment, EvaluationError, type ASTNode } from '@marcbachmann/cel-js';
import { KubetideError, messageOf } from '../errors.ts';
import { truncate } from '../text.ts';
import { dig } from './path.ts';

export const EXPRESSION_LIMITS = { characters: 2000, nodes: 300, loops: 8, nestedLoops: 2, reads: 100_000 };

/** A failure is a result, so that it stays with its object. */
export type Evaluated<T> = { value: T; problem?: never } | { value?: never; problem: string };

export type Expression<T> = (object: unknown) => Evaluated<T>;

const LOOPS = new Set(['all', 'exists', 'exists_one', 'filter', 'map']);
/** The library's patterns can backtrack without end, and bindings can double a value again and again. */
const UNBOUNDED = new Set(['matches', 'bind']);

const environment = new Environment({
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxAstNodes: EXPRESSION_LIMITS.nodes },
})
  .registerVariable('metadata', 'map')
  .registerVariable('spec', 'map')
  .registerVariable('status', 'map');

/** Throws `InvalidInput` if the text does not compile, gives something else than true or false, or is too costly. */
export function compileTest(text: string): Expression<boolean> {
  return compile(text, 'bool', (value) => (typeof value === 'boolean' ? value : undefined));
}

export function compileCount(text: string): Expression<number> {
  return compile(text, 'int', (value) => (typeof value === 'bigint' && value >= 0n ? Number(value) : undefined));
}

function compile<T>(text: string, type: 'bool' | 'int', accept: (value: unknown) => T | undefined): Expression<T> {
  const wrongType = `must give ${type === 'bool' ? 'true or false' : 'a whole number from 0 up'}`;
  const checked = environment.check(text);
  if (!checked.valid) throw new KubetideError('InvalidInput', `does not compile: ${firstLine(checked.error)}`);
  if (checked.type !== type && checked.type !== 'dyn') throw new KubetideError('InvalidInput', wrongType);
  const evaluate = environment.parse(text);
  checkCost(evaluate.ast);
  return (object) => {
    const budget = { reads: EXPRESSION_LIMITS.reads };
    const part = (key: string): unknown => asCel(dig(object, key) ?? {}, budget);
    try {
      const value = accept(evaluate({ metadata: part('metadata'), spec: part('spec'), status: part('status') }));
      return value === undefined ? { problem: `it ${wrongType}` } : { value };
    } catch (error) {
      return { problem: firstLine(error) };
    }
  };
}

function checkCost(root: ASTNode): void {
  const { loops: mostLoops, nestedLoops } = EXPRESSION_LIMITS;
  let loops = 0;
  const visit = (part: unknown, depth: number): void => {
    if (Array.isArray(part)) return part.forEach((one) => visit(one, depth));
    if (!isNode(part) || part.op === 'value') return;
    const name = part.op === 'rcall' || part.op === 'call' ? part.args[0] : '';
    if (UNBOUNDED.has(name)) throw tooCostly(`${name}() has no bound on its time`);
    if (part.op !== 'rcall' || !LOOPS.has(name)) return visit(part.args, depth);
    if (++loops > mostLoops) throw tooCostly(`it has more than ${mostLoops} loops`);
    if (depth === nestedLoops) throw tooCostly(`its loops are nested more than ${nestedLoops} deep`);
    visit(part.args[1], depth);
    visit(part.args[2], depth + 1);
  };
  visit(root, 0);
}

function isNode(part: unknown): part is ASTNode {
  return typeof part === 'object' && part !== null && 'op' in part;
}

function tooCostly(cause: string): KubetideError {
  return new KubetideError('InvalidInput', `is too costly: ${cause}`);
}

/** Whole numbers become CEL's `int`, as in Kubernetes. That is done as they are read, and each read is counted. */
function asCel(value: unknown, budget: { reads: number }): unknown {
  if (typeof value === 'number') return Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  return new Proxy(value, {
    get: (target, key): unknown => {
      if (budget.reads-- < 0) throw new EvaluationError(`it reads more than ${EXPRESSION_LIMITS.reads} values`);
      const found: unknown = Reflect.get(target, key);
      return key === 'length' && Array.isArray(target) ? found : asCel(found, budget);
    },
  });
}

function firstLine(error: unknown): string {
  return truncate(messageOf(error).split('\n', 1).join(), 200);
}
