// What the holds in one cluster save and add at this moment.
import type { Group } from '../holds/group.ts';
import type { NamespaceInfo } from '../holds/select.ts';
import { inspectGroup, summarise } from '../inspect/inspection.ts';
import { addLoad } from '../inspect/load.ts';
import { EFFECTS, formatLabels, noEffect, type Share } from './metrics.ts';

/** For each cluster. The smallest beyond that are reported as one. */
export const MOST_SHARES = 1000;
const OTHERS = '(others)';

export function shareKey({ namespace, labels }: Pick<Share, 'namespace' | 'labels'>): string {
  return `${namespace} ${labels}`;
}

/** A workload that lacks one of `labelKeys` takes its namespace's. */
export function sharesOf(
  groups: readonly Group[],
  namespaces: readonly NamespaceInfo[],
  labelKeys: readonly string[],
  now: number,
): Share[] {
  const labelsOfNamespace = new Map(namespaces.map(({ name, labels }) => [name, labels]));
  const shares = new Map<string, Share>();
  for (const group of groups) {
    const { workload } = group;
    if (workload === undefined) continue;
    const { added } = summarise([{ info: inspectGroup('', group, workload, now), requests: workload.requests }]);
    if (added.pods === 0) continue;

    const { namespace } = workload;
    const known = new Map(Object.entries({ ...labelsOfNamespace.get(namespace), ...workload.labels }));
    const labels = formatLabels(labelKeys, (key) => known.get(key));
    const share = shares.get(shareKey({ namespace, labels })) ?? { namespace, labels, ...noEffect() };
    shares.set(shareKey(share), share);
    addLoad(added.pods < 0 ? share.saved : share.added, added, Math.sign(added.pods));
  }
  return bounded([...shares.values()]);
}

function bounded(shares: Share[]): Share[] {
  if (shares.length <= MOST_SHARES) return shares;
  const podsOf = ({ saved, added }: Share): number => saved.pods + added.pods;
  const sorted = shares.toSorted((a, b) => podsOf(b) - podsOf(a) || (shareKey(a) < shareKey(b) ? -1 : 1));
  const others = { namespace: OTHERS, labels: '', ...noEffect() };
  for (const share of sorted.slice(MOST_SHARES - 1))
    for (const effect of EFFECTS) addLoad(others[effect], share[effect], 1);
  return [...sorted.slice(0, MOST_SHARES - 1), others];
}
