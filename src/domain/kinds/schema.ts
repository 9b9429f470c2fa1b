import * as z from 'zod';
import { countSchema } from '../size.ts';
import { fields, InvalidFields, textAcceptedBy, validate, type Problem } from '../validate.ts';
import { BUILT_IN_KINDS } from './built-in.ts';
import { NEVER_HELD, RISKS, ROLES, sleepFieldsOf, type EntryFields, type KindEntry } from './entry.ts';
import { compileCount, compileTest, EXPRESSION_LIMITS } from './expression.ts';
import { holdsText, parsePath, parseWritablePath } from './path.ts';

export const MOST_KINDS = 500;
const MOST_RULES = 10;

const trimmed = (schema: z.ZodString): z.ZodType<string> => z.string().trim().pipe(schema);
const path = trimmed(textAcceptedBy(parsePath, 512));
const writablePath = trimmed(textAcceptedBy(parseWritablePath, 512));
const test = trimmed(textAcceptedBy(compileTest, EXPRESSION_LIMITS.characters));
const reason = z.string().trim().min(1).max(300);
const risk = z.enum(RISKS);

const scalarSchema = z.union(
  [z.string().max(256), z.number(), z.boolean()],
  'must be text, a number, or true or false',
);

const count = { path: writablePath, default: countSchema.optional() };
const sleepField = fields({ path: writablePath, value: scalarSchema, awake: scalarSchema.optional() });
const sleepFields = z.array(sleepField).min(1).max(4);
const rule = { change: z.enum(['sleep', 'resize']).optional(), when: test.optional(), reason };

const written = {
  role: z.enum(ROLES).exclude(['scaler']).optional(),
  size: fields({
    ...count,
    lowering: risk.optional(),
    only: z.array(countSchema).min(1).max(100).optional(),
    unsetAtZero: writablePath.optional(),
  }).optional(),
  bounds: fields({ min: fields(count), max: fields(count), least: countSchema.optional() }).optional(),
};

/** The fields of an entry as a ledger records them. */
export const entryFieldsSchema: z.ZodType<EntryFields> = z
  .object({ ...written, sleep: z.union([sleepField, sleepFields]).optional() })
  .refine((entry) => problemsOfFields(entry).length === 0);

const described = {
  kind: z
    .string()
    .trim()
    .toLowerCase()
    .max(317)
    .regex(/^[a-z][-a-z\d]*(\.[a-z\d][-a-z\d]*)*$/, 'must be PLURAL.GROUP, such as caches.example.com'),
  refused: reason.optional(),
  ...written,
  ready: test.optional(),
  asleep: test.optional(),
  oldPods: test.optional(),
  pods: fields({
    each: trimmed(textAcceptedBy(compileCount, EXPRESSION_LIMITS.characters)).optional(),
    ready: path.optional(),
    total: path.optional(),
    resources: path.optional(),
    in: fields({
      kind: z.enum(['Deployment', 'StatefulSet']),
      suffix: z
        .string()
        .regex(/^[-a-z\d]{1,63}$/, 'must be the end of a name, such as -server')
        .optional(),
    }).optional(),
  }).optional(),
  unsafe: z
    .array(fields({ ...rule, risk: risk.optional() }))
    .max(MOST_RULES)
    .optional(),
  cautions: z.array(fields(rule)).max(MOST_RULES).optional(),
  ignore: fields({ when: test, reason }).optional(),
};

// Not a union, whose message would not name the field that is wrong.
const withOneSleep = fields({ ...described, sleep: sleepField.optional() });
const withSeveralSleeps = fields({ ...described, sleep: sleepFields });

/** The core group's kinds that can have an entry. Any other name without a group is a slip. */
const CORE_KINDS = ['services', 'replicationcontrollers', 'resourcequotas'];

/** Checks one of a user's entries, given those before it. Throws `InvalidFields`. */
export function parseKindEntry(value: unknown, earlier: readonly KindEntry[] = []): KindEntry {
  const hasSeveral = value instanceof Object && 'sleep' in value && Array.isArray(value.sleep);
  const entry: KindEntry = hasSeveral ? validate(withSeveralSleeps, value) : validate(withOneSleep, value);
  const { kind } = entry;
  const isScaler = Object.values(BUILT_IN_KINDS).some((builtIn) => builtIn.kind === kind && builtIn.scaler);
  const problems = [
    ...problem(NEVER_HELD.includes(kind), ['kind'], `${kind} cannot be held`),
    ...problem(!kind.includes('.') && !CORE_KINDS.includes(kind), ['kind'], 'must be PLURAL.GROUP, with its group'),
    ...problem(isScaler, ['kind'], `${kind} scales other kinds, and its entry cannot be replaced`),
    ...problem(
      earlier.some((other) => other.kind === kind),
      ['kind'],
      `${kind} has an entry already`,
    ),
    ...problem(earlier.length >= MOST_KINDS, [], `there may be at most ${MOST_KINDS} entries`),
    ...(entry.refused === undefined ? problemsOfFields(entry) : []),
  ];
  if (problems.length > 0) throw new InvalidFields(problems.slice(0, 1));
  return entry;
}

/** The same for a list that is not in a file. */
export function parseKindEntries(values: readonly unknown[]): KindEntry[] {
  const entries: KindEntry[] = [];
  try {
    for (const value of values) entries.push(parseKindEntry(value, entries));
    return entries;
  } catch (error) {
    if (!(error instanceof InvalidFields)) throw error;
    throw new InvalidFields(error.problems.map((one) => ({ ...one, path: ['kinds', entries.length, ...one.path] })));
  }
}

function problemsOfFields(entry: EntryFields): Problem[] {
  const { role, size, bounds } = entry;
  const sleeps = sleepFieldsOf(entry);
  const paths = [size?.path, size?.unsetAtZero, bounds?.min.path, bounds?.max.path, ...sleeps.map((one) => one.path)];
  const given = paths.filter((one) => one !== undefined);
  const overlap = given.find((one, index) =>
    given.some((other, at) => at !== index && `${one}/`.startsWith(`${other}/`)),
  );
  const isSuspended = !size && !bounds && sleeps.length === 1 && sleeps[0]?.value === true;
  const needsText = sleeps.some(
    ({ path: at, value, awake = '' }) =>
      (typeof value !== 'string' || typeof awake !== 'string') && holdsText(at.split('/')),
  );
  return [
    ...problem(given.length === 0, [], 'needs size, bounds, sleep or refused'),
    ...problem(size && bounds, ['bounds'], 'cannot go with size'),
    ...problem(size?.unsetAtZero && sleeps.length > 0, ['size', 'unsetAtZero'], 'cannot go with sleep'),
    ...problem(overlap, [], `writes ${overlap} twice. To sleep at a size of zero, leave sleep out`),
    ...problem(needsText, ['sleep', 'value'], 'must be text in an annotation or a label: put it in quotes'),
    ...problem(role === 'schedule' && !isSuspended, ['role'], 'a schedule has no size, and sleeps by a value of true'),
    ...problem(role === 'budget' && (size ?? bounds), ['role'], 'a budget has only a sleep'),
  ];
}

function problem(applies: unknown, at: Problem['path'], message: string): Problem[] {
  return applies ? [{ path: at, message }] : [];
}
