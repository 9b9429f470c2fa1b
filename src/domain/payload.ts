// Temporal limits the size of a payload, so lists in results are cut to fit.
export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

/** The first items, as many as fit in `bytes`: of their JSON, unless `sizeOf` says otherwise. */
export function fitting<Item>(
  items: readonly Item[],
  bytes: number,
  sizeOf: (item: Item) => number = jsonBytes,
): Item[] {
  let used = 0;
  const overflow = items.findIndex((item) => (used += sizeOf(item)) > bytes);
  return items.slice(0, overflow < 0 ? undefined : overflow);
}
