import type { Log } from '../../../domain/log.ts';
import { settingsSchema } from '../../../domain/settings.ts';
import { resolveOneCluster } from '../../../domain/where.ts';
import type { Cluster } from '../../../kube/cluster.ts';

/** Lends `work` a cluster of this process's own kubeconfig or service account, with no worker in between. */
export async function withOwnCluster<T>(
  context: string | undefined,
  log: Log,
  work: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const { Clusters } = await import('../../../kube/clusters.ts');
  const clusters = new Clusters(settingsSchema.parse({}), log);
  try {
    return await work(clusters.get(resolveOneCluster(clusters.directory(), { cluster: context }).context));
  } finally {
    await clusters.close();
  }
}
