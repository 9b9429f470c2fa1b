// Who owns the fields of a size, according to `managedFields`.
import { FIELD_MANAGER } from '../../domain/holds/ledger.ts';
import type { Manager } from '../../domain/holds/scalable.ts';
import type { Slot } from '../../domain/kinds/fields.ts';
import { dig, type PathStep } from '../../domain/kinds/path.ts';
import type { Field, Values } from '../../domain/kinds/shape.ts';
import { parseJson } from '../client/errors.ts';

export interface Ownership {
  managers: Manager[];
  /** How many steps of each field's path exist in each entry. */
  managerDepths: Values[];
  /** The fields that kubetide owns, with their paths in its `fieldsV1`. */
  taken?: Array<{ field: Field; path: string[] }>;
}

type Entry = Omit<Manager, 'fields'> & { fieldsV1?: unknown };

export function readOwnership(entries: readonly Entry[], slots: readonly Slot[]): Ownership {
  // Each cached object keeps these lists, so they are made at their final length.
  const reads = entries.map(({ fieldsV1 }) =>
    slots.map(({ place: { field, steps } }) => {
      const path = follow(fieldsV1, steps);
      return { field, path, owns: path.length === steps.length || isOwnedWhole(entries, path) };
    }),
  );
  const ownedBy = (index: number): NonNullable<Ownership['taken']> => reads[index]?.filter(({ owns }) => owns) ?? [];
  const taken = entries.flatMap(({ manager }, index) => (manager === FIELD_MANAGER ? ownedBy(index) : []));
  return {
    managers: entries.map(({ manager, operation, apiVersion, subresource }, index) => {
      return { manager, operation, apiVersion, subresource, fields: ownedBy(index).map(({ field }) => field) };
    }),
    managerDepths: reads.map((read) => Object.fromEntries(read.map(({ field, path }) => [field, path.length]))),
    taken: taken.length === 0 ? undefined : taken,
  };
}

/** As much of the path as the entry has. */
function follow(fieldsV1: unknown, steps: readonly PathStep[]): string[] {
  const path: string[] = [];
  let node = fieldsV1;
  for (const step of steps) {
    const key = typeof step === 'string' ? `f:${step}` : keysOf(node).find((one) => namesEntry(one, step));
    node = key === undefined ? undefined : dig(node, key);
    if (key === undefined || node === undefined) break;
    path.push(key);
  }
  return path;
}

/** Nobody owns a part of an atomic map or list, such as a `nodeSelector` or the whole spec of a CronWorkflow. */
function isOwnedWhole(entries: readonly Entry[], path: readonly string[]): boolean {
  return path[0] === 'f:spec' && entries.every(({ fieldsV1 }) => keysOf(dig(fieldsV1, ...path)).length === 0);
}

function namesEntry(key: string, step: Exclude<PathStep, string>): boolean {
  return key.startsWith('k:') && dig(parseJson(key.slice(2)), step.key) === step.name;
}

function keysOf(node: unknown): string[] {
  return node instanceof Object ? Object.keys(node) : [];
}
