import type { ClusterRef, Where } from '../../domain/where.ts';
import { locally } from '../support/calls.ts';
import { workflow } from '../support/failures.ts';

/** The one cluster that `where` means to the worker. Clients need its context for the id of a cluster's workflow. */
export const resolveCluster = workflow((where?: Where): Promise<ClusterRef> =>
  locally('Find the cluster').resolveCluster(where),
);
