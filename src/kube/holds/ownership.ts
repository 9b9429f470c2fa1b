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
  const ownership: Ownership = { managers: [], managerDepths: [] };
  for (const { manager, operation, apiVersion, subresource, fieldsV1 } of entries) {
    const [fields, depths]: [Field[], Values] = [[], {}];
    for (const { field, steps } of slots.map(({ place }) => place)) {
      const path = follow(fieldsV1, steps);
      const owns = path.length === steps.length || isOwnedWhole(entries, path);
      depths[field] = path.length;
      if (owns) fields.push(field);
      if (owns && manager === FIELD_MANAGER) (ownership.taken ??= []).push({ field, path });
    }
    ownership.managers.push({ manager, operation, apiVersion, subresource, fields });
    ownership.managerDepths.push(depths);
  }
  return ownership;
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
