import type { TargetRule, Tenant } from '../../domain/holds/claim.ts';
import { groupsOf } from '../../domain/holds/group.ts';
import { select } from '../../domain/holds/select.ts';
import type { Limits } from '../../domain/limits.ts';
import type { Target } from '../../domain/readiness/goals.ts';
import type { Cluster } from '../client/cluster.ts';
import { gather } from '../holds/gather.ts';
import type { Source } from '../holds/source.ts';

export interface Selection {
  rules: readonly TargetRule[];
  limits: Limits;
  tenant?: Tenant;
}

/** The selected workloads that have pods. Undefined while a part of the cluster does not answer: no data is not zero. */
export async function readSelected(
  cluster: Cluster,
  source: Source,
  { rules, limits, tenant }: Selection,
): Promise<Target[] | undefined> {
  const snapshot = await gather(cluster, source, { targets: rules, scopes: [], matters: () => false });
  if (snapshot.gaps.some(({ failure }) => failure.type === 'Unavailable')) return undefined;
  return [...select(snapshot, groupsOf(snapshot.objects), limits, tenant)].flatMap(
    ([group, { order, allow, skipped }]) => {
      const { workload } = group;
      return skipped === undefined && workload?.pods !== undefined ? { group, workload, order, allow } : [];
    },
  );
}
