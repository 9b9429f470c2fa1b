import type { Client } from '@temporalio/client';
import { createAllActivities, type Activities } from '../activities/index.ts';
import type { Dependencies } from '../activities/support/dependencies.ts';
import type { ClusterJob } from '../activities/watch/index.ts';
import { Watches } from '../activities/watch/watches.ts';
import { checkChannels } from '../adapters/webhooks/channels.ts';
import { Workflows } from '../client/support/workflows.ts';
import { CLUSTER_JOBS } from './cluster-jobs.ts';
import { keepClusterWorkflows } from './cluster-workflows.ts';

/** A worker's activities, and the work that goes on between them. */
export interface Background {
  activities: Activities;
  /** Only the first call counts. */
  start: (client: Client) => void;
  /** Call it once the worker has stopped, and before its connection is closed. */
  close: () => Promise<void>;
}

export function createBackground({
  jobs = CLUSTER_JOBS,
  ...given
}: Omit<Dependencies, 'watches'> & { jobs?: readonly ClusterJob[] }): Background {
  const { settings, clusters, log } = given;
  checkChannels(settings);
  const watches = new Watches(settings.taskQueue, log);
  const closing = new AbortController();
  let running: Promise<void> | undefined;
  const run = async (client: Client): Promise<void> => {
    watches.start(client);
    // A worker that serves one cluster runs no workflows, and leaves starting them to those that do.
    if (settings.serveCluster === undefined)
      await keepClusterWorkflows(new Workflows(client, settings.taskQueue), clusters, log, closing.signal);
  };
  return {
    activities: createAllActivities({ ...given, watches }, jobs),
    start: (client) => void (running ??= run(client)),
    close: async () => {
      closing.abort();
      await Promise.all([watches.close(), running]);
    },
  };
}
