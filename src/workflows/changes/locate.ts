import type { Location } from '../../domain/changes/locate.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { promptly } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';

/** The clusters of a location. A name that is no context's is looked for in the labels of HPAs. */
export async function clustersAt({ clusters, alias }: Location, namespace: string | undefined): Promise<ClusterRef[]> {
  if (alias === undefined) return clusters;
  const { label, failure } = alias;
  const ask = (cluster: ClusterRef): Promise<boolean> =>
    promptly(cluster, `Is ${cluster.context} called ${label}?`, {
      scheduleToCloseTimeout: '3s',
      retry: { maximumAttempts: 1 },
    })
      .hasClusterLabel({ context: cluster.context, label, namespace })
      // A cluster that does not answer is not the one.
      .catch(failureOf)
      .then((answer) => answer === true);
  const answers = await Promise.all(clusters.map(ask));
  const found = clusters.filter((_, index) => answers[index]);
  if (found.length === 1) return found;
  if (found.length === 0) throw new KubetideError(failure.type, failure.message);
  throw new KubetideError(
    'Ambiguous',
    `HPAs in several contexts call their cluster "${label}": ${found.map(({ context }) => context).join(', ')}`,
  );
}
