// How one version of a policy differs from another, field by field.
import type { Policy } from './schema.ts';

/** A field that is new has no `before`, and one that is removed has no `after`. */
export interface FieldChange {
  /** `spec.windows[night].atMost`. A window goes by its name, and a target by its place in the list. */
  path: string;
  before?: unknown;
  after?: unknown;
}

/** Without a running version, or without a new one, each top-level field of the other is listed. */
export function diffPolicies(before: Policy | undefined, after: Policy | undefined): FieldChange[] {
  const outline = (policy?: Policy): object => ({
    metadata: { labels: {}, annotations: {}, ...policy?.metadata, name: undefined },
    spec: { targets: [], windows: [], ...policy?.spec },
  });
  return diff('', outline(before), outline(after));
}

function diff(path: string, before: unknown, after: unknown): FieldChange[] {
  if (Array.isArray(before) && Array.isArray(after)) return diffLists(path, before, after);
  if (!isRecord(before) || !isRecord(after)) return isSame(before, after) ? [] : [{ path, before, after }];
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...next.keys()])].flatMap((key) =>
    diff(path === '' ? key : `${path}.${key}`, old.get(key), next.get(key)),
  );
}

function diffLists(path: string, before: readonly unknown[], after: readonly unknown[]): FieldChange[] {
  if (isSame(before, after)) return [];
  const changes = path === 'spec.windows' ? diffByName(path, before, after) : diffByContent(path, before, after);
  // Only their order differs.
  return changes.length > 0 ? changes : [{ path, before: before.map(nameOf), after: after.map(nameOf) }];
}

function diffByName(path: string, before: readonly unknown[], after: readonly unknown[]): FieldChange[] {
  const byName = (list: readonly unknown[]): Map<string, unknown> =>
    new Map(list.map((item) => [String(nameOf(item)), item]));
  const [old, next] = [byName(before), byName(after)];
  return [...new Set([...old.keys(), ...next.keys()])].flatMap((name) =>
    diff(`${path}[${name}]`, old.get(name), next.get(name)),
  );
}

/** An item that both lists have is left out wherever it has moved to, so one new holiday is one change. */
function diffByContent(path: string, before: readonly unknown[], after: readonly unknown[]): FieldChange[] {
  const missingFrom = (other: readonly unknown[], list: readonly unknown[]): Array<[number, unknown]> => {
    const known = new Set(other.map((item) => JSON.stringify(item)));
    return [...list.entries()].filter(([, item]) => !known.has(JSON.stringify(item)));
  };
  const [removed, added] = [missingFrom(after, before), missingFrom(before, after)];
  if (removed.length === added.length && added.every(([, item]) => isRecord(item)))
    return added.flatMap(([index, item], place) => diff(`${path}[${index}]`, removed[place]?.[1], item));
  return [
    ...removed.map(([index, item]) => ({ path: `${path}[${index}]`, before: item })),
    ...added.map(([index, item]) => ({ path: `${path}[${index}]`, after: item })),
  ];
}

function nameOf(item: unknown): unknown {
  return isRecord(item) && 'name' in item ? item.name : item;
}

function isRecord(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Parsed policies have their keys in the schema's order. */
function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
