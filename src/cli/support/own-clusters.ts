import type { KindEntry } from '../../domain/kinds/entry.ts';
import { SILENT, type Log } from '../../domain/log.ts';
import { settingsSchema, type Settings } from '../../domain/settings.ts';
import { resolveOneCluster, resolveWhere, type Where } from '../../domain/where.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { Clusters } from '../../kube/client/clusters.ts';

/** Runs `work` on clusters of the user's own kubeconfig, side by side: for commands that must do without a worker. */
export function withOwnClusters<T>(
  where: Where,
  work: (cluster: Cluster, settings: Settings) => Promise<T>,
): Promise<T[]> {
  return withOwnKubeconfig(SILENT, [], (clusters, settings) =>
    Promise.all(resolveWhere(clusters.directory(), where).map(({ context }) => work(clusters.get(context), settings))),
  );
}

/** The same for one context, by default the current one. */
export function withOwnCluster<T>(
  context: string | undefined,
  work: (cluster: Cluster) => Promise<T>,
  log: Log = SILENT,
  kinds: readonly KindEntry[] = [],
): Promise<T> {
  return withOwnKubeconfig(log, kinds, (clusters) =>
    work(clusters.get(resolveOneCluster(clusters.directory(), { cluster: context }).context)),
  );
}

async function withOwnKubeconfig<T>(
  log: Log,
  kinds: readonly KindEntry[],
  work: (clusters: Clusters, settings: Settings) => Promise<T>,
): Promise<T> {
  const settings = settingsSchema.parse({});
  // A command that keeps a log is a server, and nobody is there to log in.
  const clusters = new Clusters(settings, log, process.env, { isAttended: log === SILENT, kinds });
  try {
    return await work(clusters, settings);
  } finally {
    await clusters.close();
  }
}
