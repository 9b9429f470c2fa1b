import { once } from 'node:events';
import { getClient } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { messageOf } from '../../domain/errors.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import type { Dependencies } from '../support/dependencies.ts';
import { retrying } from './retry.ts';
import type { WatchActivity } from './watches.ts';

export interface WatchActivities {
  /** Never returns. */
  runClusterJobs: WatchActivity<{ context: string }, void>;
}

/**
 * Work that one worker does for a cluster until `signal` is aborted. It is started again if it throws. After a worker
 * was frozen or cut off, two may run for some seconds.
 */
export type ClusterJob = (job: {
  cluster: Cluster;
  temporal: Client;
  dependencies: Dependencies;
  signal: AbortSignal;
}) => Promise<void>;

export function createWatchActivities(dependencies: Dependencies, jobs: readonly ClusterJob[]): WatchActivities {
  const { clusters, watches, log } = dependencies;
  return {
    runClusterJobs: watches.activity(async ({ context }, { signal }) => {
      const given = { cluster: clusters.get(context), temporal: getClient(), dependencies, signal };
      const warn = (error: unknown): void => log.warn('A job failed', { cluster: context, cause: messageOf(error) });
      await Promise.all([once(signal, 'abort'), ...jobs.map((job) => retrying(signal, () => job(given), warn))]);
    }),
  };
}
