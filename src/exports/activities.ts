// The entry `kubetide/activities`, for a team that runs kubetide inside a worker of its own.
import type { KubeConfig } from '@kubernetes/client-node';
import type { Client } from '@temporalio/client';
import { Runtime, type WorkerOptions } from '@temporalio/worker';
import { parseKindEntries } from '../domain/kinds/schema.ts';
import { clusterTaskQueue, settingsSchema, type Settings } from '../domain/settings.ts';
import { validate } from '../domain/validate.ts';
import { Clusters } from '../kube/client/clusters.ts';
import { createBackground } from '../worker/background.ts';
import { withOwnNamespaces } from '../worker/own-namespaces.ts';
import { TUNING } from '../worker/tuning.ts';

/** The flags of `kubetide worker`, in camel case. Probes and metrics are your worker's own. */
export type ActivitySettings = Partial<Omit<Settings, 'kinds' | 'httpPort' | 'httpAddress' | 'savingsLabels'>> & {
  /** Takes the place of `KUBECONFIG`. Each of its contexts is a cluster, and later changes to it are followed. */
  kubeConfig?: KubeConfig;
  /** The entries that a file for `--kinds` would hold. */
  kinds?: readonly object[];
};

export interface KubetideActivities {
  /** For `Worker.create`, beside your own. Only kubetide's workflows call them. */
  activities: object;
  /** For `Worker.create`: the task queue, and the slots and timeouts that the workflows count on. */
  workerOptions: WorkerOptions;
  /**
   * Keeps each cluster's sweeper and jobs running until `close`, and lets watches run without heartbeats. Without it, a
   * terminated workflow's holds stay, and each watch costs an action in Temporal every four seconds.
   */
  startSweepers: (client: Client) => void;
  /** Ends the watches and connections. Call it once the worker has stopped, and before the client's connection is closed. */
  close: () => Promise<void>;
}

/** Logs through Temporal's `Runtime`. Bad settings throw a `KubetideError`. */
export function createActivities({ kubeConfig, kinds = [], ...given }: ActivitySettings = {}): KubetideActivities {
  const settings = withOwnNamespaces(validate(settingsSchema, given), process.env['TEMPORAL_ADDRESS']);
  const { taskQueue, serveCluster } = settings;
  const log = Runtime.instance().logger;
  const clusters = new Clusters(settings, log, process.env, { kubeConfig, kinds: parseKindEntries(kinds) });
  const background = createBackground({ settings, clusters, log });
  return {
    activities: background.activities,
    workerOptions: {
      ...TUNING,
      taskQueue: serveCluster === undefined ? taskQueue : clusterTaskQueue(taskQueue, serveCluster),
    },
    startSweepers: background.start,
    close: async () => {
      await background.close();
      await clusters.close();
    },
  };
}
