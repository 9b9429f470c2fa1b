import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { KubetideError } from './errors.ts';
import { didYouMean } from './suggest.ts';
import { plural } from './text.ts';

export type FieldPath = readonly PropertyKey[];

export interface Problem {
  path: FieldPath;
  message: string;
}

/** `InvalidInput` that keeps each field's path, so that a reader of files can add line numbers. */
export class InvalidFields extends KubetideError {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super('InvalidInput', problems.slice(0, 10).map(describeProblem).join('\n'));
    this.problems = problems;
  }
}

export function describeProblem({ path, message }: Problem): string {
  return path.length === 0 ? message : `${toDotPath(path)}: ${message}`;
}

/** Parses outside data, or throws `InvalidFields`. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { error: plainMessage });
  if (result.success) return result.data;
  throw new InvalidFields(result.error.issues.map(toProblem));
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

/** Missing, mistyped and out-of-range values, in the words of someone who writes YAML. */
function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  if (input === undefined) return 'is required';
  if (issue.code === 'invalid_value') return describeChoices(input, issue.values.map(String));
  if (issue.code === 'too_small' && issue.inclusive) return describeBound('at least', issue.minimum, issue.origin);
  if (issue.code === 'too_big' && issue.inclusive) return describeBound('at most', issue.maximum, issue.origin);
  if (issue.code !== 'invalid_type') return undefined;
  const wanted = TYPE_NAMES[issue.expected] ?? issue.expected;
  if (input === null) return `has no value: it must be ${wanted}`;
  const found = Array.isArray(input) ? 'a list' : (TYPE_NAMES[typeof input] ?? typeof input);
  return `must be ${wanted}, not ${typeof input === 'number' || typeof input === 'boolean' ? input : found}`;
}

function describeChoices(input: unknown, choices: readonly string[]): string {
  if (choices.length === 1) return `must be ${JSON.stringify(choices[0])}`;
  return `must be one of ${choices.join(', ')}.${typeof input === 'string' ? didYouMean(input, choices) : ''}`;
}

function describeBound(side: 'at least' | 'at most', bound: number | bigint, origin: string): string {
  if (origin === 'string') return `must have ${side} ${plural(Number(bound), 'character')}`;
  return origin === 'array' ? `must have ${side} ${plural(Number(bound), 'item')}` : `must be ${side} ${bound}`;
}

function toProblem(issue: z.core.$ZodIssue): Problem {
  const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  return { path: [...issue.path, ...unknownKey], message: issue.message };
}

/** An object schema that refuses unknown keys and suggests the nearest known one. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key.${didYouMean(issue.keys[0] ?? '', Object.keys(shape))}`
        : undefined,
  });
}

/** A string that `parse` accepts. The value stays text; the message of a `KubetideError` becomes the field's problem. */
export function textAcceptedBy(parse: (text: string) => unknown, maxLength: number = 256): z.ZodString {
  return z
    .string()
    .max(maxLength, { abort: true })
    .superRefine((text, context) => {
      try {
        parse(text);
      } catch (error) {
        if (!(error instanceof KubetideError)) throw error;
        context.addIssue({ code: 'custom', message: error.message, continue: false });
      }
    });
}
