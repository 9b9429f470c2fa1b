import { SILENT } from '../domain/log.ts';
import { settingsSchema, type Settings } from '../domain/settings.ts';
import { resolveWhere, type Where } from '../domain/where.ts';
import type { Cluster } from '../kube/cluster.ts';
import { Clusters } from '../kube/clusters.ts';

/** Runs `work` on clusters of the user's own kubeconfig, side by side: for commands that must do without a worker. */
export async function withOwnClusters<T>(
  where: Where,
  work: (cluster: Cluster, settings: Settings) => Promise<T>,
): Promise<T[]> {
  const settings = settingsSchema.parse({});
  const clusters = new Clusters(settings, SILENT);
  try {
    return await Promise.all(
      resolveWhere(clusters.directory(), where).map(({ context }) => work(clusters.get(context), settings)),
    );
  } finally {
    await clusters.close();
  }
}
