// Removes the slices that dead wakers have left, which would send callers to nobody.
import { setTimeout as delay } from 'node:timers/promises';
import type { ClusterJob } from '../../activities/watch/index.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { groupBy } from '../../domain/group-by.ts';
import { TIMES } from '../../domain/waker/limits.ts';
import { isMember, Liveness } from '../../domain/waker/members.ts';
import type { Slice } from '../../domain/waker/network.ts';
import type { Observer } from '../../kube/client/observer.ts';
import { LEASE_VIEW } from '../../kube/waker/leases.ts';
import { OUR_SLICE_VIEW } from '../../kube/waker/network.ts';
import { deleteSlice } from '../../kube/waker/slices.ts';

/**
 * A waker renews its Lease only while it can follow the cluster, and then it hands each Service back itself. So slices
 * are the worker's to remove exactly when no waker is alive.
 */
export const sweepSlices: ClusterJob = ({ cluster, dependencies: { log }, signal }) =>
  cluster.observe(signal, async (observer) => {
    const homes = new Map<string, Liveness>();
    for (;;) {
      let slices: Slice[] = [];
      try {
        slices = await observer.list(OUR_SLICE_VIEW);
        if (slices.length === 0) homes.clear();
        const left = await leftBehind(slices, observer, homes);
        await Promise.all(left.map((slice) => deleteSlice(cluster.api, slice)));
        if (left.length > 0)
          log.warn('The slices of dead wakers were removed', { cluster: cluster.context, count: left.length });
      } catch (error) {
        if (!(error instanceof KubetideError)) throw error;
        for (const liveness of homes.values()) liveness.lostSight();
        // A worker has no right to slices unless the wakers are installed.
        if (slices.length > 0)
          log.warn("The wakers' slices cannot be checked", { cluster: cluster.context, cause: error.message });
      }
      await Promise.all([observer.nextChange(slices.length > 0 ? 0 : Infinity), delay(SECOND, undefined, { signal })]);
    }
  });

async function leftBehind(slices: Slice[], observer: Observer, homes: Map<string, Liveness>): Promise<Slice[]> {
  const left = [...groupBy(slices, ({ ours }) => ours?.home)].map(async ([home, ofHome]) => {
    if (home === undefined) return ofHome;
    const members = (await observer.list(LEASE_VIEW, home)).filter(isMember);
    const liveness = homes.get(home) ?? new Liveness();
    homes.set(home, liveness);
    liveness.observe(members, Date.now());
    // The watch of the Leases may not have brought a new waker yet.
    const isDeserted = liveness.desertedFor(members, TIMES.deadToWorkers, Date.now()) > 2 * SECOND;
    return isDeserted ? ofHome : [];
  });
  return (await Promise.all(left)).flat();
}
