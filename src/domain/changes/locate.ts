import { KubetideError, toFailure, type Failure } from '../errors.ts';
import { isLabelValue } from '../names.ts';
import { resolveWhere, type ClusterRef, type Directory, type Where } from '../where.ts';

/** On an HPA, overrides the name that its cluster is reported by. */
export const CLUSTER_LABEL = 'cluster.clutch.sh/name';

export interface Location {
  clusters: ClusterRef[];
  /** The name matched no context, but may be that label. Then `clusters` are to be asked, and `failure` stands if none has it. */
  alias?: { label: string; failure: Failure };
}

export function locate(directory: Directory, where: Where): Location {
  try {
    return { clusters: resolveWhere(directory, where) };
  } catch (error) {
    const { cluster, clientset, clusters } = where;
    if (
      !(error instanceof KubetideError) ||
      error.type === 'Ambiguous' ||
      clusters ||
      !cluster ||
      !isLabelValue(cluster)
    )
      throw error;
    const chosen = directory.clusters.filter(({ context }) => context === clientset);
    return {
      clusters: chosen.length > 0 ? chosen : directory.clusters,
      alias: { label: cluster, failure: toFailure(error) },
    };
  }
}
