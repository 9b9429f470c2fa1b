import { hasTakenOver } from '../../domain/holds/adopt.ts';
import { formatLedger } from '../../domain/holds/ledger-format.ts';
import { FIELD_MANAGER, HELD_LABEL, LEDGER_ANNOTATION, type Ledger } from '../../domain/holds/ledger.ts';
import type { Field, Manager } from '../../domain/holds/scalable.ts';
import type { JsonPatch } from '../client/api.ts';
import { DOWNSCALER_ANNOTATION, pathsOf, toJson, type Path, type Stored } from './stored.ts';

const LABEL: Path = ['metadata', 'labels', HELD_LABEL];
const ANNOTATION: Path = ['metadata', 'annotations', LEDGER_ANNOTATION];
const MANAGED_FIELDS: Path = ['metadata', 'managedFields'];

/** The size, the ledger and the label in one patch, which fails unless all three are still as they were read. */
export function writePatch(object: Stored, ledger: Ledger): JsonPatch {
  const { label, annotation } = formatLedger(object, ledger);
  const { layout, values } = object;
  const patch = guards(object);
  // A deploy that the plan has not seen may have begun a rollout, which a stop would cut short.
  if (ledger.written.replicas === 0 && values.replicas !== 0 && layout.generation > 0)
    patch.push(test(['metadata', 'generation'], layout.generation));
  if (!layout.hasLabels) patch.push(add(LABEL.slice(0, 2), {}));
  if (!layout.hasAnnotations) patch.push(add(ANNOTATION.slice(0, 2), {}));
  patch.push(add(LABEL, label), add(ANNOTATION, annotation));
  // Left in place, it would be taken for the true size again after someone scales the workload to zero.
  if (hasTakenOver(object, ledger.baseline)) patch.push(remove(['metadata', 'annotations', DOWNSCALER_ANNOTATION]));

  for (const [field, path] of pathsOf(layout.kind)) {
    const value = ledger.written[field];
    if (value === values[field]) continue;
    // The map of annotations is there by now.
    const depth = path[1] === 'annotations' ? 2 : (layout.depths[field] ?? 0);
    patch.push(value === undefined ? remove(path) : addAt([], path, depth, toJson(field, value)));
  }
  return patch;
}

/**
 * Gives the size's fields back to the managers who had them, so that their next apply does not conflict.
 * The API server ignores edits to `managedFields` for a field that the same patch changes, hence this second one.
 */
export function tidyPatch(object: Stored, owed: readonly Manager[], last: boolean): JsonPatch {
  const { managers } = object;
  const ours = managers.flatMap(({ manager }, index) => (manager === FIELD_MANAGER ? index : []));
  const taken = pathsOf(object.layout.kind)
    .filter(([field]) => ours.some((index) => managers[index]?.fields.includes(field)))
    .map(([field, path]) => ({ field, path: path.map((key) => `f:${key}`) }));
  const debts = owed.flatMap((manager) => {
    const index = managers.findIndex((other) => identityOf(other) === identityOf(manager));
    return taken.filter(({ field }) => manager.fields.includes(field)).map((owned) => ({ ...owned, manager, index }));
  });
  const present = debts.filter(({ index }) => index >= 0);
  const revived = reviveEntries(debts.filter(({ index }) => index < 0));
  return [
    ...guards(object),
    ...positionGuards(managers, [...ours, ...present.map(({ index }) => index)]),
    ...repayEntries(object, present),
    ...revived,
    ...(last ? removeMarks(object, ours, revived.length > 0) : disown(managers, ours, taken)),
  ];
}

/** A field of the size, and its path in an entry's `fieldsV1`. */
interface OwnedField {
  field: Field;
  path: Path;
}

/** A field that goes back to a manager, whose entry is at `index`, or has vanished. */
interface Debt extends OwnedField {
  manager: Manager;
  index: number;
}

function entry(index: number | '-', ...rest: string[]): Path {
  return [...MANAGED_FIELDS, String(index), ...rest];
}

/** The server keeps the entries sorted by time, so they move. */
function positionGuards(managers: readonly Manager[], indexes: readonly number[]): JsonPatch {
  return [...new Set(indexes)].flatMap((index) =>
    (['manager', 'operation', 'subresource'] as const).map((key) =>
      test(entry(index, key), managers[index]?.[key] || undefined),
    ),
  );
}

function repayEntries({ layout }: Stored, debts: readonly Debt[]): JsonPatch {
  const edits: JsonPatch = [];
  for (const { index, field, path } of debts) {
    const root = entry(index, 'fieldsV1');
    // An earlier edit may have added the first step, which two fields share.
    const hasFirstStep = edits.some((edit) => edit.path === pointer([...root, ...path.slice(0, 1)]));
    const depth = Math.max(layout.managerDepths[index]?.[field] ?? 0, hasFirstStep ? 1 : 0);
    edits.push(addAt(root, path, depth, {}));
  }
  return edits;
}

/** The server drops the entry of a manager who owned nothing but the size. */
function reviveEntries(debts: readonly Debt[]): JsonPatch {
  const entries = new Map<string, Omit<Manager, 'fields'> & { fieldsType: string; fieldsV1: Tree }>();
  for (const { manager, path } of debts) {
    const { fields: _fields, ...identity } = manager;
    const revived = entries.get(identityOf(manager)) ?? { ...identity, fieldsType: 'FieldsV1', fieldsV1: {} };
    entries.set(identityOf(manager), revived);
    graft(revived.fieldsV1, path);
  }
  return [...entries.values()].map((revived) => add(entry('-'), revived));
}

/** Kubetide's entries keep only the label and the annotation. */
function disown(managers: readonly Manager[], ours: readonly number[], taken: readonly OwnedField[]): JsonPatch {
  const pointers = ours.flatMap((index) =>
    taken
      .filter(({ field }) => managers[index]?.fields.includes(field))
      .map(({ path }) => pointer(entry(index, 'fieldsV1', ...(path[0] === 'f:spec' ? ['f:spec'] : path)))),
  );
  return [...new Set(pointers)].map((path) => ({ op: 'remove', path }));
}

function removeMarks({ managers, ledgerText }: Stored, ours: readonly number[], hasRevived: boolean): JsonPatch {
  const edits = [remove(LABEL)];
  if (ledgerText !== undefined) edits.push(remove(ANNOTATION));
  edits.push(...ours.toReversed().map((index) => remove(entry(index))));
  // An empty list would mean "leave them as they are".
  if (ours.length > 0 && ours.length === managers.length && !hasRevived) edits.push(add(MANAGED_FIELDS, [{}]));
  return edits;
}

/** Not the resource version, which every status write changes. */
function guards({ uid, labels, ledgerText, values, layout }: Stored): JsonPatch {
  const sizes = pathsOf(layout.kind).map(([field, path]) => {
    const value = values[field];
    return test(path.slice(0, (layout.depths[field] ?? 0) + 1), value === undefined ? undefined : toJson(field, value));
  });
  return [
    test(['metadata', 'uid'], uid),
    test(LABEL.slice(0, layout.hasLabels ? 3 : 2), labels[HELD_LABEL]),
    test(ANNOTATION.slice(0, layout.hasAnnotations ? 3 : 2), ledgerText),
    ...(layout.resourceVersion === undefined ? sizes : [test(['metadata', 'resourceVersion'], layout.resourceVersion)]),
  ];
}

/** Appliers are one manager across API versions; updaters are one for each. */
function identityOf({ manager, operation, apiVersion, subresource = '' }: Manager): string {
  return [manager, operation, operation === 'Apply' ? '' : apiVersion, subresource].join('\n');
}

interface Tree {
  [key: string]: Tree;
}

function graft(tree: Tree, path: Path): void {
  path.reduce((node, key) => (node[key] ??= {}), tree);
}

/** Sets `path` under `root`, of which only the first `depth` steps exist. */
function addAt(root: Path, path: Path, depth: number, value: unknown): JsonPatch[number] {
  const nested = path.slice(depth + 1).reduceRight((inner, key) => ({ [key]: inner }), value);
  return add([...root, ...path.slice(0, depth + 1)], nested);
}

function add(path: Path, value: unknown): JsonPatch[number] {
  return { op: 'add', path: pointer(path), value };
}

function remove(path: Path): JsonPatch[number] {
  return { op: 'remove', path: pointer(path) };
}

/** Null matches a key that is absent. */
function test(path: Path, value: unknown): JsonPatch[number] {
  return { op: 'test', path: pointer(path), value: value ?? null };
}

function pointer(path: Path): string {
  return path.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
