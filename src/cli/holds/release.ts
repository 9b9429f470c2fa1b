import type { Attribution } from '../../domain/attribution.ts';
import type { Failure } from '../../domain/errors.ts';
import type { TargetResult, TargetRule } from '../../domain/holds/claim.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { editGroups, findHeld } from '../../kube/holds/held.ts';
import { liveSource } from '../../kube/holds/source.ts';
import { stopOwners } from './stop-owners.ts';

interface Restored {
  targets: TargetResult[];
  problems: Failure[];
  /** What became of each workflow that held them. */
  owners: string[];
}

const EVERY_HOLD = { owner: { install: '', workflow: 'kubetide restore' }, evict: () => true, recover: 'now' } as const;

/** Removes every hold from what the rule selects. */
export async function restore(
  cluster: Cluster,
  rule: TargetRule,
  who: Attribution,
  dryRun?: boolean,
): Promise<Restored> {
  const { groups, problems } = await findHeld(cluster, liveSource(cluster, {}), rule);
  const owners = dryRun ? [] : await stopOwners(groups, who);
  // What the owners have let go of meanwhile fails its guard, is read again, and needs nothing more.
  const targets = await editGroups(cluster, groups, EVERY_HOLD, who, { dryRun });
  return { targets, problems, owners };
}
