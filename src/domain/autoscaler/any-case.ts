import * as z from 'zod';
import { didYouMean } from '../suggest.ts';
import type { FieldPath } from '../validate.ts';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const fold = (text: string): string => text.trim().toLowerCase();

/** The keys of `object` that Go would take for `key`. Of several, Go keeps the last. */
function spellingsOf(object: JsonObject, key: string): string[] {
  return Object.keys(object).filter((one) => fold(one) === fold(key));
}

export function valueAt(object: unknown, key: string): unknown {
  if (!isObject(object)) return undefined;
  const spelling = spellingsOf(object, key).at(-1);
  return spelling === undefined ? undefined : object[spelling];
}

/**
 * An object whose keys are read as Go reads them: in any letter case, with null the same as absent.
 * `strict` is for what a person wrote, and refuses a key that is unknown or given twice.
 */
export function anyCase<Shape extends z.ZodRawShape>(
  shape: Shape,
  strict: boolean = false,
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const names = new Map(Object.keys(shape).map((name) => [fold(name), name]));
  return z.preprocess((value, context) => {
    if (!isObject(value)) return value;
    const respelt: JsonObject = {};
    for (const [key, item] of Object.entries(value)) {
      const name = names.get(fold(key));
      if (strict && (name === undefined || name in respelt)) {
        const unknown = `unknown key.${didYouMean(key, Object.keys(shape))}`;
        const message = name === undefined ? unknown : 'is given twice, in different letter case';
        context.addIssue({ code: 'custom', path: [key], message });
      }
      if (name !== undefined) respelt[name] = item ?? undefined;
    }
    return respelt;
  }, z.object(shape));
}

/** One of `words` in any letter case, given back in their own spelling. */
export function anyCaseOf<const Word extends string>(words: readonly [Word, ...Word[]]): z.ZodType<Word> {
  const error = ({ input }: { input?: unknown }): string | undefined =>
    input === undefined ? undefined : `${JSON.stringify(input)} is not one of ${words.join(', ')}`;
  return z.preprocess(
    (value) => words.find((word) => typeof value === 'string' && fold(word) === fold(value)) ?? value,
    z.enum(words, { error }),
  );
}

/** A path with each key as `value` spells it, so that an error points at the right line. */
export function pathAsWritten(value: unknown, [key, ...rest]: FieldPath): FieldPath {
  if (key === undefined) return [];
  if (Array.isArray(value)) return [key, ...pathAsWritten(value[Number(key)], rest)];
  if (!isObject(value)) return [key, ...rest];
  const spelling = Object.hasOwn(value, key) ? String(key) : (spellingsOf(value, String(key)).at(-1) ?? String(key));
  return [spelling, ...pathAsWritten(value[spelling], rest)];
}

/** `base` with the keys of `changes`, each replacing all its other spellings. */
export function overlay(base: unknown, changes: JsonObject): JsonObject {
  const kept = Object.entries(isObject(base) ? base : {}).filter(([key]) => spellingsOf(changes, key).length === 0);
  return { ...Object.fromEntries(kept), ...changes };
}
