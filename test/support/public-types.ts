// Spells out the built package's types as the compiler sees them, one line for each value that a field may have.
// `a.b?` is an optional field, `a[]` an item, `a.*` any key, `f(1)` a first parameter, and `f()` a result.
import { fileURLToPath } from 'node:url';
import { API, ModuleKind, SymbolFlags, TypeFlags } from 'typescript/sync';
import type { Checker, Signature, Symbol as Declared, Type } from 'typescript/sync';

const ENTRIES = ['index', 'workflows', 'activities'];

const fileAt = (path: string) => fileURLToPath(new URL(`${path}.d.ts`, import.meta.url));
const entryFile = (entry: string) => fileAt(`../../dist/exports/${entry}`);
const isOurs = ({ declarations }: Declared) => !declarations.some(({ path }) => path.includes('/node_modules/'));

export function publicTypeLines(): string[] {
  const files = [...ENTRIES.map(entryFile), fileAt('untyped-answers')];
  const api = new API();
  try {
    const { checker } = api.createProgram(files, { strict: true, module: ModuleKind.NodeNext }).getProject();
    const exportsOf = (file: string) => checker.getExportsOfModule(checker.getSymbolOfSourceFile(file)!);
    const names = ENTRIES.flatMap((entry) => exportsOf(entryFile(entry)).map(({ name }) => `export ${entry} ${name}`));
    const fields = new Speller(checker).spellAll(files.flatMap(exportsOf));
    return [...names, ...new Set(fields.map((line) => `type ${line}`))];
  } finally {
    api.close();
  }
}

class Speller {
  readonly #checker: Checker;
  /** By a type's id. An exported type is spelt out once and named elsewhere; no other type's name is pinned. */
  readonly #names = new Map<number, string>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  spellAll(exported: Declared[]): string[] {
    const roots: Array<[string, Type]> = [];
    for (const one of exported) {
      const symbol = one.flags & SymbolFlags.Alias ? this.#checker.getAliasedSymbol(one) : one;
      if (symbol.flags & SymbolFlags.Value) roots.push([one.name, this.#checker.getTypeOfSymbol(symbol)]);
      if (symbol.flags & SymbolFlags.Type) {
        const type = this.#checker.getDeclaredTypeOfSymbol(symbol);
        this.#names.set(type.id, one.name);
        roots.push([one.name, type]);
      }
    }
    return roots.flatMap(([name, type]) => this.#spell(name, type));
  }

  #mention(path: string, type: Type): string[] {
    const name = this.#names.get(type.id);
    return name === undefined ? this.#spell(path, type) : [`${path}: ${name}`];
  }

  #spell(path: string, type: Type): string[] {
    if (type.flags & TypeFlags.Any) throw new Error(`${path} has no type`);
    if (type.isUnionType()) return type.getTypes().flatMap((one) => this.#mention(path, one));
    if (!type.isObjectType() && !type.isIntersectionType()) return [`${path}: ${this.#checker.typeToString(type)}`];
    if (this.#checker.isArrayLikeType(type)) return this.#mention(`${path}[]`, type.getNumberIndexType()!);
    const symbol = type.getSymbol();
    if (symbol?.name === 'Promise') return this.#mention(`${path}.awaited`, this.#checker.getAwaitedType(type)!);
    if (symbol && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface) && !isOurs(symbol))
      return [`${path}: ${symbol.name}`];
    return [
      ...type.getProperties().flatMap((field) => this.#field(path, field)),
      ...type.getIndexInfos().flatMap(({ valueType }) => this.#mention(`${path}.*`, valueType)),
      ...type.getCallSignatures().flatMap((signature) => this.#call(path, signature)),
      ...type.getConstructSignatures().flatMap((signature) => this.#call(`${path}.new`, signature)),
    ];
  }

  #field(path: string, field: Declared): string[] {
    if (!isOurs(field) || field.name.includes('#') || field.name === 'prototype') return [];
    const type = this.#checker.getTypeOfSymbol(field);
    if (field.flags & SymbolFlags.Optional) return this.#optional(`${path}.${field.name}`, type);
    return this.#mention(`${path}.${field.name}`, type);
  }

  #call(path: string, signature: Signature): string[] {
    const parameters = signature.getParameters().flatMap((_, index) => {
      const type = this.#checker.getParameterType(signature, index);
      const isOptional = this.#checker.isTypeAssignableTo(this.#checker.getUndefinedType(), type);
      return isOptional ? this.#optional(`${path}(${index + 1})`, type) : this.#mention(`${path}(${index + 1})`, type);
    });
    return [...parameters, ...this.#mention(`${path}()`, signature.getReturnType())];
  }

  #optional(path: string, type: Type): string[] {
    return this.#mention(`${path}?`, type).filter((line) => line !== `${path}?: undefined`);
  }
}
