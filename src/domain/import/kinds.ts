// The other scalers' names for kinds, and what a policy can do with each.
import { BUILT_IN_KINDS } from '../kinds/built-in.ts';
import { resourceOf, type KindEntry } from '../kinds/entry.ts';

/** The downscalers scale Zalando's Stacks, which have `/scale` and need no entry. */
const STACK: KindEntry = { kind: 'stacks.zalando.org', size: { path: '/spec/replicas' } };

export const KNOWN_KINDS: ReadonlyMap<string, KindEntry> = new Map(Object.entries({ ...BUILT_IN_KINDS, Stack: STACK }));

/** No other project has a kind of the same name. */
const PLAIN_GROUPS = new Set(['apps', 'batch', 'autoscaling', 'policy', 'keda.sh']);

export function isPlainGroup(group: string): boolean {
  return PLAIN_GROUPS.has(group);
}

/** The entry of an object's kind. A plain kind counts by its name alone, as under `extensions/v1beta1`. */
export function entryOf(kind: string, group: string): KindEntry | undefined {
  const entry = KNOWN_KINDS.get(kind);
  const own = entry && resourceOf(entry).group;
  return own !== undefined && (own === group || isPlainGroup(own)) ? entry : undefined;
}

/** As a target writes it. The group is spelt out where the kind alone could be another project's. */
export function qualified(kind: string, group: string): string {
  return group === '' || isPlainGroup(group) ? kind : `${kind}.${group}`;
}

/** The kind with this plural, as `--include-resources` names it. */
export function kindNamed(plural: string): string | undefined {
  return [...KNOWN_KINDS].find(([, entry]) => resourceOf(entry).plural === plural)?.[0];
}
