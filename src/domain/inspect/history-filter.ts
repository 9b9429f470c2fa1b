import type { HistoryEntry } from './history.ts';
import { HPA_KIND } from '../holds/scalable.ts';

export interface HistoryFilter {
  workflow?: string;
  cluster?: string;
  namespace?: string;
  kind?: string;
  name?: string;
}

const SHORT_NAMES = new Map([
  ['deploy', 'Deployment'],
  ['sts', 'StatefulSet'],
  ['rs', 'ReplicaSet'],
  ['hpa', HPA_KIND],
  ['cj', 'CronJob'],
  ['so', 'ScaledObject'],
]);

/** Of one run's entries: those about the objects asked for, and its messages if there are any such. */
export function filterEntries(
  entries: readonly HistoryEntry[],
  { cluster, namespace, kind, name }: HistoryFilter,
): HistoryEntry[] {
  if ((cluster ?? namespace ?? name) === undefined) return [...entries];
  const isWanted = ({ target }: HistoryEntry): boolean =>
    target !== undefined &&
    (cluster ?? target.cluster) === target.cluster &&
    (namespace ?? target.namespace) === target.namespace &&
    [[target.kind, target.name], target.partner?.split('/') ?? []].some(
      ([itsKind = '', itsName]) => (name ?? itsName) === itsName && isKind(kind, itsKind),
    );
  return entries.some(isWanted) ? entries.filter((entry) => entry.target === undefined || isWanted(entry)) : [];
}

/** Without a cluster to ask: the kind, its plural, or a common short name. */
function isKind(typed: string | undefined, kind: string): boolean {
  const word = typed?.toLowerCase().split('.')[0];
  const lower = kind.toLowerCase();
  return word === undefined || [lower, `${lower}s`, `${lower}es`].includes(word) || SHORT_NAMES.get(word) === kind;
}
