// An entry's expressions and status paths, and what they say of one object.
import { parseQuantity } from '../quantity.ts';
import type { ChangeRule, KindEntry } from './entry.ts';
import { compileCount, compileTest, type Expression } from './expression.ts';
import { dig, parsePath, type PathStep } from './path.ts';
import type { Hazard } from './shape.ts';

/** An entry, ready for use. */
export interface CompiledEntry {
  entry: KindEntry;
  ready?: Expression<boolean>;
  asleep?: Expression<boolean>;
  oldPods?: Expression<boolean>;
  idles?: Expression<boolean>;
  ignore?: Expression<boolean>;
  podsEach?: Expression<number>;
  paths: { ready?: PathStep[]; total?: PathStep[]; resources: PathStep[]; target?: PathStep[] };
  unsafe: Array<Rule<NonNullable<KindEntry['unsafe']>[number]>>;
  cautions: Array<Rule<ChangeRule>>;
}

type Rule<Given> = Given & { test?: Expression<boolean> };

/** `observed` is false until its controller has caught up with the spec, as far as the kind's tests can tell. */
export interface Pods {
  ready: number;
  total: number;
  observed: boolean;
  /** Which of the entry's tests does not hold. */
  unmet?: 'ready' | 'asleep';
  /** Why an expression has failed. */
  problem?: string;
}

/** `readyPath` is where the kind's definition counts Ready pods, if it does. */
export function compileEntry(entry: KindEntry, readyPath?: string): CompiledEntry {
  const test = (text?: string): Expression<boolean> | undefined => (text === undefined ? undefined : compileTest(text));
  const path = (text?: string): PathStep[] | undefined => (text === undefined ? undefined : parsePath(text));
  const { pods = {}, scaler, unsafe = [], cautions = [] } = entry;
  return {
    entry,
    ready: test(entry.ready),
    asleep: test(entry.asleep),
    oldPods: test(entry.oldPods),
    idles: test(scaler?.idles),
    ignore: test(entry.ignore?.when),
    podsEach: pods.each === undefined ? undefined : compileCount(pods.each),
    paths: {
      ready: path(pods.ready ?? (entry.ready === undefined ? readyPath : undefined)),
      total: path(pods.total),
      resources: parsePath(pods.resources ?? '/spec/template/spec/containers'),
      target: path(scaler?.target),
    },
    unsafe: unsafe.map((rule) => ({ ...rule, test: test(rule.when) })),
    cautions: cautions.map((rule) => ({ ...rule, test: test(rule.when) })),
  };
}

/** Where the entry has a test, that decides, and the counts are made to agree with it. */
export function readPods(compiled: CompiledEntry, object: unknown, asleep: boolean, wanted: number): Pods {
  const count = (...path: PathStep[]): number => Number(dig(object, ...path)) || 0;
  const { paths } = compiled;
  const ready = paths.ready ? count(...paths.ready) : 0;
  const total = count(...(paths.total ?? ['status', 'replicas'])) + count('status', 'terminatingReplicas');
  const name = asleep ? 'asleep' : 'ready';
  const { value, problem } = compiled[name]?.(object) ?? {};
  if (problem !== undefined)
    return { ready, total, observed: false, unmet: name, problem: `its kind's test "${name}" fails: ${problem}` };
  if (value === false) return { ready, total, observed: false, unmet: name };
  if (value && asleep) return { ready: 0, total: 0, observed: true };
  if (value) return { ready: Math.max(ready, wanted), total, observed: true };
  // Some operators keep no observed generation, or keep a hash there.
  const seen = dig(object, 'status', 'observedGeneration');
  const observed = typeof seen !== 'number' || seen >= count('metadata', 'generation');
  return { ready: paths.ready ? ready : wanted, total, observed };
}

/** One pod's requests in cores and bytes. A limit stands in for a request that is missing. */
export function readRequests({ paths }: CompiledEntry, object: unknown): { cpu: number; memory: number } | undefined {
  const found = dig(object, ...paths.resources);
  if (found === undefined) return undefined;
  const all = Array.isArray(found) ? found.map((container) => dig(container, 'resources')) : [found];
  const sum = (name: string): number =>
    all.reduce<number>((total, one) => total + quantityOf(dig(one, 'requests', name) ?? dig(one, 'limits', name)), 0);
  return { cpu: sum('cpu'), memory: sum('memory') };
}

function quantityOf(value: unknown): number {
  try {
    return typeof value === 'string' ? parseQuantity(value) : Number(value) || 0;
  } catch {
    return 0;
  }
}

const LOWERING_REASONS = {
  'volume-loss': 'its operator deletes the volume of each replica that is removed, also when a temporary rise ends',
  irreversible: 'a lower size cannot be undone, and a temporary rise ends in one',
  owned: 'another controller decides how far it may be lowered',
};

export function readHazards({ entry, unsafe }: CompiledEntry, object: unknown): Hazard[] | undefined {
  const { lowering, only } = entry.size ?? {};
  const hazards = applying(unsafe, object).flatMap(({ change, risk, reason }): Hazard[] =>
    (change === undefined ? (['sleep', 'resize'] as const) : [change]).map((one) => ({ change: one, risk, reason })),
  );
  if (lowering !== undefined) {
    const hazard = { risk: lowering, reason: LOWERING_REASONS[lowering] };
    hazards.push({ change: 'lower', ...hazard });
    if (entry.sleep === undefined) hazards.push({ change: 'sleep', ...hazard });
  }
  if (only !== undefined)
    hazards.push({ change: 'resize', except: only, reason: `its operator takes only the sizes ${only.join(', ')}` });
  return hazards.length === 0 ? undefined : hazards;
}

export function readCautions(
  { cautions }: CompiledEntry,
  object: unknown,
): Array<Omit<ChangeRule, 'when'>> | undefined {
  const found = applying(cautions, object).map(({ change, reason }) => ({ change, reason }));
  return found.length === 0 ? undefined : found;
}

/** A rule whose test fails is taken to apply, which is the safe side. */
function applying<Given extends ChangeRule>(rules: ReadonlyArray<Rule<Given>>, object: unknown): Given[] {
  return rules.flatMap((rule) => {
    const { value = true, problem } = rule.test?.(object) ?? {};
    if (problem === undefined) return value ? rule : [];
    return { ...rule, reason: `its kind's test for "${rule.reason}" fails: ${problem}` };
  });
}
