// The entry `kubetide/activities`, for a team that runs kubetide inside a worker of its own.
import type { KubeConfig } from '@kubernetes/client-node';
import type { Client } from '@temporalio/client';
import { Runtime, type WorkerOptions } from '@temporalio/worker';
import { createAllActivities } from '../activities/index.ts';
import { Workflows } from '../client/support/workflows.ts';
import { clusterTaskQueue, settingsSchema, type Settings } from '../domain/settings.ts';
import { validate } from '../domain/validate.ts';
import { Clusters } from '../kube/client/clusters.ts';
import { withOwnNamespaces } from '../worker/own-namespaces.ts';
import { keepSweeping } from '../worker/sweepers.ts';
import { TUNING } from '../worker/tuning.ts';

/** The flags of `kubetide worker`, in camel case. Probes and metrics are your worker's own. */
export type ActivitySettings = Partial<Omit<Settings, 'httpPort' | 'httpAddress'>> & {
  /** Takes the place of `KUBECONFIG`. Each of its contexts is a cluster, and later changes to it are followed. */
  kubeConfig?: KubeConfig;
};

export interface KubetideActivities {
  /** For `Worker.create`, beside your own. Only kubetide's workflows call them. */
  activities: object;
  /** For `Worker.create`: the task queue, and the slots and timeouts that the workflows count on. */
  workerOptions: WorkerOptions;
  /** Keeps each cluster's sweeper running until `close`. Without it, a terminated workflow's holds stay. */
  startSweepers: (client: Client) => void;
  /** Ends the watches and connections. Call it once the worker has stopped. */
  close: () => Promise<void>;
}

/** Logs through Temporal's `Runtime`. Bad settings throw a `KubetideError`. */
export function createActivities({ kubeConfig, ...given }: ActivitySettings = {}): KubetideActivities {
  const settings = withOwnNamespaces(validate(settingsSchema, given), process.env['TEMPORAL_ADDRESS']);
  const { taskQueue, serveCluster } = settings;
  const log = Runtime.instance().logger;
  const clusters = new Clusters(settings, log, process.env, { kubeConfig });
  const closing = new AbortController();
  let sweeping: Promise<void> | undefined;
  return {
    activities: createAllActivities({ settings, clusters, log }),
    workerOptions: {
      ...TUNING,
      taskQueue: serveCluster === undefined ? taskQueue : clusterTaskQueue(taskQueue, serveCluster),
    },
    startSweepers: (client) => {
      if (serveCluster === undefined)
        sweeping ??= keepSweeping(new Workflows(client, taskQueue), clusters, log, closing.signal);
    },
    close: async () => {
      closing.abort();
      await sweeping;
      await clusters.close();
    },
  };
}
