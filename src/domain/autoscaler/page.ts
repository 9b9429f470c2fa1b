/** Part of a list. To get the next part, pass `next` as `after`. */
export interface Page<T> {
  items: T[];
  next?: string;
}

/** Well under the size at which Temporal warns of a payload. */
const PAGE_LENGTH = 256 * 1024;

export function pageOf<T>(all: readonly T[], keyOf: (item: T) => string, after: string = ''): Page<T> {
  const rest = all.filter((item) => keyOf(item) > after).toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const items: T[] = [];
  let length = 0;
  for (const item of rest) {
    items.push(item);
    length += JSON.stringify(item).length;
    if (length > PAGE_LENGTH && items.length < rest.length) return { items, next: keyOf(item) };
  }
  return { items };
}
