import { hasTakenOver } from '../../domain/holds/adopt.ts';
import { formatLedger, readLedger } from '../../domain/holds/ledger-format.ts';
import { FIELD_MANAGER, HELD_LABEL, LEDGER_ANNOTATION, type Ledger } from '../../domain/holds/ledger.ts';
import { changedFields, isAsleep, type Field, type Manager, type Values } from '../../domain/holds/scalable.ts';
import { toJson, type Slot } from '../../domain/kinds/fields.ts';
import type { JsonPatch } from '../client/api.ts';
import { DOWNSCALER_ANNOTATION, type Stored } from './stored.ts';

type Path = readonly string[];

const LABEL: Path = ['metadata', 'labels', HELD_LABEL];
const ANNOTATION: Path = ['metadata', 'annotations', LEDGER_ANNOTATION];
const MANAGED_FIELDS: Path = ['metadata', 'managedFields'];

/** The size, the ledger and the label in one patch, which fails unless all three are still as they were read. */
export function writePatch(object: Stored, ledger: Ledger): JsonPatch {
  const { label, annotation } = formatLedger(object, ledger);
  const { layout, values } = object;
  const patch = [...guards(object), ...targetGuard(object)];
  // A deploy or a status that the plan has not seen may show a rollout, which a stop would cut short.
  const mayCutRollout = layout.kind.compiled.oldPods !== undefined && isAsleep(ledger.written) && !isAsleep(values);
  if (mayCutRollout && layout.observedGeneration !== undefined)
    patch.push(test(['status', 'observedGeneration'], layout.observedGeneration));
  if (mayCutRollout || takesInChange(object)) patch.push(...generationGuard(object));
  if (!layout.hasLabels) patch.push(add(LABEL.slice(0, 2), {}));
  if (!layout.hasAnnotations) patch.push(add(ANNOTATION.slice(0, 2), {}));
  patch.push(add(LABEL, label), add(ANNOTATION, annotation));
  // Left in place, it would be taken for the true size again after someone scales the workload to zero.
  if (hasTakenOver(object, ledger.baseline)) patch.push(remove(['metadata', 'annotations', DOWNSCALER_ANNOTATION]));

  return [...patch, ...sizeEdits(object, ledger.written)];
}

function sizeEdits({ layout, values, record }: Stored, written: Values): JsonPatch {
  const edits: JsonPatch = [];
  // The maps of labels and annotations are there by now.
  const added = [LABEL, ANNOTATION];
  for (const { place, path, depth, found, soleFrom } of layout.slots) {
    if (path === undefined || written[place.field] === values[place.field]) continue;
    const own = record?.own[place.pointer];
    const value = toJson(place, written[place.field], own);
    if (value !== undefined) {
      edits.push(addAt([], path, Math.max(depth, sharedSteps(path, added)), value));
      added.push(path);
    } else if (found !== undefined) {
      // The maps that were made for the field go with it, unless they have gained other keys.
      const made = path.slice(0, Math.max(soleFrom, own?.absentFrom ?? Infinity) + 1);
      if (made.length < path.length) edits.push(test(made, nest(path.slice(made.length), found)));
      edits.push(remove(made));
    }
  }
  return edits;
}

/** The paths that the patch adds on an entry's word alone, and that the kind may not have at all. */
export function addedPaths({ layout, values, record }: Stored, { written }: Ledger): string[] {
  const isAdded = ({ place: { field }, found }: Slot): boolean =>
    found === undefined && written[field] !== values[field];
  return record === undefined ? [] : layout.slots.filter(isAdded).map(({ place }) => place.pointer);
}

/**
 * Gives the size's fields back to the managers who had them, so that their next apply does not conflict.
 * The API server ignores edits to `managedFields` for a field that the same patch changes, hence this second one.
 */
export function tidyPatch(object: Stored, owed: readonly Manager[], last: boolean): JsonPatch {
  const { managers } = object;
  const ours = managers.flatMap(({ manager }, index) => (manager === FIELD_MANAGER ? index : []));
  const { taken = [] } = object.layout;
  const debts = owed.flatMap((manager) => {
    const index = managers.findIndex((other) => identityOf(other) === identityOf(manager));
    return taken.filter(({ field }) => manager.fields.includes(field)).map((owned) => ({ ...owned, manager, index }));
  });
  const present = debts.filter(({ index }) => index >= 0);
  const revived = reviveEntries(debts.filter(({ index }) => index < 0));
  return [
    ...guards(object),
    ...(takesInChange(object) ? generationGuard(object) : []),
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
  return debts.flatMap(({ index, field, path }, position) => {
    const earlier = debts.slice(0, position).flatMap((debt) => (debt.index === index ? [debt.path] : []));
    const depth = Math.max(layout.managerDepths[index]?.[field] ?? 0, sharedSteps(path, earlier));
    return depth < path.length ? addAt(entry(index, 'fieldsV1'), path, depth, {}) : [];
  });
}

/** How many of a path's steps exist once the others have been added. */
function sharedSteps(path: Path, others: readonly Path[]): number {
  const shared = (other: Path): number => [...path, undefined].findIndex((key, index) => !key || key !== other[index]);
  return Math.max(0, ...others.map(shared));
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
function guards({ uid, labels, ledgerText, layout }: Stored): JsonPatch {
  const sizes = layout.slots.flatMap(({ place: { steps }, path, depth, found }) => {
    if (path === undefined) return [];
    // A list's entries may have moved.
    const names = steps.flatMap((step, index) =>
      typeof step === 'string' ? [] : test([...path.slice(0, index + 1), step.key], step.name),
    );
    return [...names, test(path.slice(0, depth + 1), found)];
  });
  return [
    test(['metadata', 'uid'], uid),
    test(LABEL.slice(0, layout.hasLabels ? 3 : 2), labels[HELD_LABEL]),
    test(ANNOTATION.slice(0, layout.hasAnnotations ? 3 : 2), ledgerText),
    ...(layout.resourceVersion === undefined ? sizes : [test(['metadata', 'resourceVersion'], layout.resourceVersion)]),
  ];
}

/** What someone else's size means depends on who set it, and another may have set the same size since. */
function takesInChange(object: Stored): boolean {
  const written = readLedger(object).ledger?.written;
  return written !== undefined && changedFields(object.shape, written, object.values).length > 0;
}

function generationGuard({ layout: { generation } }: Stored): JsonPatch {
  return generation > 0 ? [test(['metadata', 'generation'], generation)] : [];
}

/** A scaler's new size is meant for the workload that it had when it was read. */
function targetGuard({ scales, layout }: Stored): JsonPatch {
  const { target } = layout.kind.compiled.paths;
  const isPlain = target?.every((step) => typeof step === 'string');
  return scales?.name && isPlain ? [test([...target, 'name'], scales.name)] : [];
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
  return add([...root, ...path.slice(0, depth + 1)], nest(path.slice(depth + 1), value));
}

function nest(path: Path, value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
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
