import { KubetideError } from '../../domain/errors.ts';
import { shortHash } from '../../domain/hash.ts';
import type { TargetRule, Tenant } from '../../domain/holds/claim.ts';
import { groupsOf, isReady, membersOf, type Group } from '../../domain/holds/group.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import { nameOf } from '../../domain/holds/scalable.ts';
import { select } from '../../domain/holds/select.ts';
import type { Limits } from '../../domain/limits.ts';
import type { TargetCount } from '../../domain/resources/status.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { gather } from '../holds/gather.ts';
import { cachedSource } from '../holds/source.ts';

export interface Targets extends TargetCount {
  groups: Group[];
  /** Changes when a target comes or goes, or its ledger changes: that is, when the workflow may have news. */
  fingerprint: string;
}

/** What these rules select now. The observer wakes when that changes, or the pods do. */
export async function readTargets(
  cluster: Cluster,
  observer: Observer,
  rules: readonly TargetRule[],
  { limits, tenant }: { limits: Limits; tenant?: Tenant },
): Promise<Targets> {
  const source = cachedSource(cluster, observer, { followsPods: () => true });
  const snapshot = await gather(cluster, source, { targets: rules, scopes: [], matters: () => false });
  const gap = snapshot.gaps.find(({ retryable }) => retryable);
  if (gap !== undefined) throw new KubetideError(gap.failure.type, gap.failure.message, { retryable: true });

  const selection = [...select(snapshot, groupsOf(snapshot.objects), limits, tenant)];
  const selected = selection.filter(([, { skipped }]) => skipped === undefined);
  const members = selection.flatMap(([group]) => membersOf(group));
  return {
    groups: selected.map(([group]) => group),
    selected: selected.length,
    unready: selected.flatMap(([group, { subject }]) => (isReady(group) ? [] : nameOf(subject))).toSorted(),
    short: selected
      .flatMap(([group]) => (group.workload && !isReady(group) ? { group, workload: group.workload } : []))
      .toSorted((a, b) => (a.workload.uid < b.workload.uid ? -1 : 1)),
    skipped: selection
      .flatMap(([, { subject, skipped }]) => (skipped ? `${nameOf(subject)} (${skipped})` : []))
      .toSorted(),
    fingerprint: shortHash(members.map(({ uid, labels }) => uid + labels[HELD_LABEL]).join()),
  };
}
