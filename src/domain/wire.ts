/**
 * A generated type of `@kubernetes/client-node` as it travels in JSON: times are text, and any field may be left out.
 * Give it to a body that is sent, as in `const body: Wire<V1Pod> = ...`, so that a misspelt field does not compile.
 */
export type Wire<T> = T extends Date
  ? string
  : T extends ReadonlyArray<infer Item>
    ? ReadonlyArray<Wire<Item>>
    : T extends object
      ? { [Key in keyof T]?: Wire<T[Key]> | null }
      : T;

/** The fields of `Read` as `Real` types them. One that `Real` lacks can have no value. */
type FieldsOf<Read, Real> = unknown extends Read
  ? unknown
  : Read extends ReadonlyArray<infer Item>
    ? Real extends ReadonlyArray<infer RealItem>
      ? ReadonlyArray<FieldsOf<Item, RealItem>>
      : never
    : Read extends object
      ? string extends keyof Read
        ? object
        : { [Key in keyof Read]: Key extends keyof Real ? FieldsOf<Read[Key], NonNullable<Real[Key]>> : never }
      : Read extends null | undefined
        ? Read
        : Wire<Real>;

/**
 * Ties a zod schema to the generated type of the object that it reads: `schemaOf<V1Pod>()(z.object({ ... }))`.
 * It returns the schema as it is, and does not compile if that names a field which the object lacks or types otherwise.
 * The generator renames fields that are reserved words, such as a list's `continue`, so those cannot be tied.
 */
export function schemaOf<Real>(): <Schema extends { _zod: { input: unknown } }>(
  schema: Schema & { _zod: { input: FieldsOf<Schema['_zod']['input'], Real> } },
) => Schema {
  return (schema) => schema;
}
