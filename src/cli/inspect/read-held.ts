import { isFailure } from '../../domain/errors.ts';
import type { HeldListing, HeldQuery } from '../../domain/inspect/held.ts';
import { withWorker } from '../support/connect.ts';
import { warn } from '../support/output.ts';

/** What is held, as a worker sees it. The ledgers are on the objects, so the user's kubeconfig will do when none answers. */
export async function readHeld(query: HeldQuery): Promise<HeldListing> {
  try {
    return await withWorker((kubetide) => kubetide.held(query));
  } catch (error) {
    if (!isFailure(error, 'Unavailable')) throw error;
    warn(`${error.message}. This answer comes from your kubeconfig instead.`);
    return readHeldDirectly(query);
  }
}

export async function readHeldDirectly({ namespace, owner, ...where }: HeldQuery): Promise<HeldListing> {
  const [{ withOwnClusters }, { inspectHeld }] = await Promise.all([
    import('../support/own-clusters.ts'),
    import('../../kube/inspect/held.ts'),
  ]);
  const clusters = await withOwnClusters(where, (cluster) => inspectHeld(cluster, { namespace, owner }, Infinity));
  return {
    targets: clusters.flatMap(({ targets }) => targets),
    problems: clusters.flatMap(({ problems }) => problems),
  };
}
