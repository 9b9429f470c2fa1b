import * as z from 'zod';

/** A CEL rule that the API server checks, and what it says when the rule is broken. */
export interface CelRule {
  rule: string;
  message: string;
}

/** Kubernetes' own keywords, for the field at each path such as `spec.windows[]`. They replace what is there. */
export type Extensions = Readonly<Record<string, object>>;

type JsonSchema = z.core.JSONSchema.JSONSchema;

export const ANY_TYPE = { 'x-kubernetes-preserve-unknown-fields': true };

/** A zod schema as the structural schema that a CustomResourceDefinition takes. */
export function toOpenApi(schema: z.ZodType, extensions: Extensions): object {
  const convert = (node: JsonSchema | boolean, path: string): object => {
    if (typeof node === 'boolean') return ANY_TYPE;
    const { description, properties, items, anyOf, required, minimum, maximum, pattern } = node;
    if (anyOf !== undefined) return { description, ...unionOf(anyOf), ...extensions[path] };
    const fields = Object.entries(properties ?? {}).map(([key, field]): [string, object] => [
      key,
      convert(field, path === '' ? key : `${path}.${key}`),
    ]);
    return {
      description,
      type: node.type,
      enum: node.const === undefined ? node.enum : [node.const],
      ...(node.format === 'date-time' ? { format: node.format } : { pattern: pattern && forGo(pattern) }),
      minimum: minimum === Number.MIN_SAFE_INTEGER ? undefined : minimum,
      maximum: maximum === Number.MAX_SAFE_INTEGER ? undefined : maximum,
      minLength: node.minLength,
      maxLength: node.maxLength,
      minItems: node.minItems,
      maxItems: node.maxItems,
      required,
      items: items === undefined || Array.isArray(items) ? undefined : convert(items, `${path}[]`),
      properties: properties && Object.fromEntries(fields),
      ...extensions[path],
    };
  };
  return convert(z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }), '');
}

/** A structural schema has one union, of a whole number and text. The worker checks the others. */
function unionOf(choices: readonly JsonSchema[]): object {
  const types = [...new Set(choices.map(({ type }) => type))].join();
  if (types === 'number,string') return { 'x-kubernetes-int-or-string': true };
  if (types !== 'string') return ANY_TYPE;
  const patterns = choices.map((choice) => choice.pattern ?? `^${String(choice.const).replace(/\W/g, '\\$&')}$`);
  return {
    type: 'string',
    maxLength: Math.max(...choices.map(({ maxLength = 0 }) => maxLength)),
    pattern: forGo(patterns.join('|')),
  };
}

function forGo(pattern: string): string {
  return pattern.replace(/\\u([\da-f]{4})/g, '\\x{$1}');
}
