/** Part of a list. To get the next part, pass `next` as `after`. */
export interface Page<T> {
  items: T[];
  next?: string;
}

/** Well under the size at which Temporal warns of a payload. */
const PAGE_LENGTH = 256 * 1024;

export function pageOf<T>(all: readonly T[], keyOf: (item: T) => string, after: string = ''): Page<T> {
  const rest = all.filter((item) => keyOf(item) > after).toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  let length = 0;
  const last = rest.findIndex((item) => (length += JSON.stringify(item).length) > PAGE_LENGTH);
  const boundary = last < rest.length - 1 ? rest[last] : undefined;
  return boundary === undefined ? { items: rest } : { items: rest.slice(0, last + 1), next: keyOf(boundary) };
}
