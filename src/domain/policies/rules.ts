import type * as z from 'zod';

/** A rule between fields: whether it is broken, the field to blame (none: the object), and what to say. */
export type Rule = readonly [broken: boolean, field: string | undefined, message: string];

/** A refinement that reports the first broken rule. */
export function obeying<Value>(
  rulesOf: (value: Value) => readonly Rule[],
): (value: Value, context: z.RefinementCtx) => void {
  return (value, context) => {
    if (context.issues.length > 0) return;
    const [, field, message] = rulesOf(value).find(([broken]) => broken) ?? [];
    if (message !== undefined) context.addIssue({ code: 'custom', path: field === undefined ? [] : [field], message });
  };
}

/** A test for which fields of `value` are given. */
export function givenIn<Value extends object>(value: Value): (key: keyof Value) => boolean {
  return (key) => value[key] !== undefined;
}
