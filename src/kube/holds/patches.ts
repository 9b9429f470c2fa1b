import { hasTakenOver } from '../../domain/holds/adopt.ts';
import { formatLedger } from '../../domain/holds/ledger-format.ts';
import { FIELD_MANAGER, HELD_LABEL, LEDGER_ANNOTATION, type Ledger } from '../../domain/holds/ledger.ts';
import type { Field, Manager } from '../../domain/holds/scalable.ts';
import type { JsonPatch } from '../api.ts';
import { DOWNSCALER_ANNOTATION, pathsOf, toJson, type Path, type Stored } from './stored.ts';

const LABEL: Path = ['metadata', 'labels', HELD_LABEL];
const ANNOTATION: Path = ['metadata', 'annotations', LEDGER_ANNOTATION];
const MANAGED_FIELDS: Path = ['metadata', 'managedFields'];

/** The size, the ledger and the label in one patch, which fails unless all three are still as they were read. */
export function writePatch(object: Stored, ledger: Ledger): JsonPatch {
  const { label, annotation } = formatLedger(object, ledger);
  const { layout, values } = object;
  const patch = guards(object);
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
  const { managers, layout } = object;
  const entry = (index: number | '-', ...rest: string[]): Path => [...MANAGED_FIELDS, String(index), ...rest];
  const ours = managers.flatMap(({ manager }, index) => (manager === FIELD_MANAGER ? index : []));
  const paths = pathsOf(layout.kind).map(([field, path]): [Field, Path] => [field, path.map((key) => `f:${key}`)]);
  const taken = paths.filter(([field]) => ours.some((index) => managers[index]?.fields.includes(field)));

  const touched = new Set(ours);
  const edits: JsonPatch = [];
  const appended = new Map<string, { manager: Manager; fieldsV1: Tree }>();
  for (const manager of owed) {
    const index = managers.findIndex((other) => identityOf(other) === identityOf(manager));
    for (const [field, path] of taken.filter(([name]) => manager.fields.includes(name))) {
      if (index < 0) {
        const vanished = appended.get(identityOf(manager)) ?? { manager, fieldsV1: {} };
        appended.set(identityOf(manager), vanished);
        graft(vanished.fieldsV1, path);
        continue;
      }
      const shared = edits.some((edit) => edit.path === pointer(entry(index, 'fieldsV1', ...path.slice(0, 1))));
      edits.push(
        addAt(entry(index, 'fieldsV1'), path, Math.max(layout.managerDepths[index]?.[field] ?? 0, Number(shared)), {}),
      );
      touched.add(index);
    }
  }
  for (const {
    manager: { fields: _fields, ...identity },
    fieldsV1,
  } of appended.values()) {
    edits.push(add(entry('-'), { ...identity, fieldsType: 'FieldsV1', fieldsV1 }));
  }

  if (!last) {
    for (const index of ours) {
      const owned = taken.filter(([field]) => managers[index]?.fields.includes(field));
      const roots = owned.map(([, path]) =>
        pointer(entry(index, 'fieldsV1', ...(path[0] === 'f:spec' ? ['f:spec'] : path))),
      );
      edits.push(...[...new Set(roots)].map((path) => ({ op: 'remove' as const, path })));
    }
  } else {
    edits.push(remove(LABEL), ...(object.ledgerText === undefined ? [] : [remove(ANNOTATION)]));
    edits.push(...ours.toReversed().map((index) => remove(entry(index))));
    // An empty list would mean "leave them as they are".
    if (ours.length > 0 && ours.length === managers.length && appended.size === 0)
      edits.push(add(MANAGED_FIELDS, [{}]));
  }

  // The server keeps the entries sorted by time, so they move.
  const positions = [...touched].flatMap((index) =>
    (['manager', 'operation', 'subresource'] as const).map((key) =>
      test(entry(index, key), managers[index]?.[key] || undefined),
    ),
  );
  return [...guards(object), ...positions, ...edits];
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
