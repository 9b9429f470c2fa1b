// The cause in the condition PodsReady.
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { clamp } from '../../domain/holds/hold.ts';
import { nameOf } from '../../domain/holds/scalable.ts';
import { forTenant, isVague } from '../../domain/readiness/causes.ts';
import type { OwnResource } from '../../domain/resources/resource.ts';
import type { TargetCount } from '../../domain/resources/status.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { now } from '../../kube/clock.ts';
import { diagnoseAll } from '../../kube/readiness/causes.ts';

/** Most pods that are missing have only just been asked for, so nothing is read for them at first. */
const PAUSES = { min: 2 * SECOND, max: MINUTE };
const MOST_DIAGNOSED = 10;

/** The targets, with what keeps their pods from being Ready, as far as that is more than time. */
export async function withCauses(
  cluster: Cluster,
  resource: OwnResource,
  targets: TargetCount,
  signal: AbortSignal,
): Promise<TargetCount> {
  if ((unreadyFor(resource) ?? 0) < PAUSES.min) return targets;
  const short = (targets.short ?? []).slice(0, MOST_DIAGNOSED);
  const found = await diagnoseAll(cluster, short, { signal });
  const causes = short.flatMap(({ workload }) => {
    const diagnosis = found.get(workload.uid);
    if (diagnosis === undefined || isVague(diagnosis)) return [];
    return { target: nameOf(workload), ...(resource.namespace === undefined ? diagnosis : forTenant(diagnosis)) };
  });
  return { ...targets, causes };
}

/** A pod can come to a new state without a change to its workload, so no watch says when to look again. */
export function podsRecheckAt(resource: OwnResource | undefined): number {
  const time = resource && unreadyFor(resource);
  return time === undefined ? Infinity : now() + clamp(time / 4, PAUSES);
}

function unreadyFor({ status }: OwnResource): number | undefined {
  const condition = status.conditions?.find((one) => one.type === 'PodsReady' && one.status === 'False');
  return condition && now() - Date.parse(condition.lastTransitionTime);
}
