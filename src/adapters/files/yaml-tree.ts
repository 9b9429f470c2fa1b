import { isAlias, isCollection, isMap, isNode, isPair, isScalar, type Document, type Node, type YAMLMap } from 'yaml';

const MAX_DEPTH = 64;
export const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;
export const QUOTE_IT = 'Put text that starts with !, *, & or @ in quotes';

/** Throws for a fault at an offset in the file. */
export type Refuse = (offset: number, cause: string) => never;

interface Extent {
  size: number;
  depth: number;
}

/** What the document expands to, without expanding it. Refuses repeated keys and aliases that lead nowhere. */
export function measure(document: Document, refuse: Refuse): Extent {
  const anchors = new Map<string, Extent>();
  const extentOf = (node: unknown): Extent => {
    if (!isNode(node)) return { size: 1, depth: 0 };
    if (isAlias(node)) {
      return anchors.get(node.source) ?? refuse(startOf(node), `*${node.source} names no finished anchor. ${QUOTE_IT}`);
    }
    if (node.anchor) anchors.delete(node.anchor);
    if (isMap(node)) checkKeys(node, refuse);
    const extent = { size: 1 + (isScalar(node) ? String(node.value).length : 0), depth: 0 };
    const items: unknown[] = isCollection(node) ? node.items : [];
    for (const child of items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item]))) {
      const { size, depth } = extentOf(child);
      extent.size += size;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    if (extent.depth > MAX_DEPTH) refuse(startOf(node), TOO_DEEP);
    if (node.anchor) anchors.set(node.anchor, extent);
    return extent;
  };
  return extentOf(document.contents);
}

function checkKeys(map: YAMLMap, refuse: Refuse): void {
  const seen = new Set<string>();
  for (const { key } of map.items) {
    if (!isScalar(key)) refuse(startOf(map), 'a key must be plain text. Is this a template that was not rendered?');
    const name = String(key.value);
    if (seen.has(name) && key.source !== '<<') {
      const hint = name === 'apiVersion' || name === 'kind' ? '. Put a line with --- between documents' : '';
      refuse(startOf(key), `the key ${JSON.stringify(name)} appears twice${hint}`);
    }
    seen.add(name);
  }
}

export function startOf(node: Node): number {
  return node.range?.[0] ?? 0;
}
