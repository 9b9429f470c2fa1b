import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { Runtime, Worker } from '@temporalio/worker';
import { createAllActivities } from './activities/index.ts';
import { Workflows } from './client/workflows.ts';
import { clusterTaskQueue, type Settings } from './domain/settings.ts';
import { Clusters } from './kube/clusters.ts';
import { temporalSettings } from './temporal-settings.ts';
import { connectWhenUp } from './worker/connect.ts';
import { keepSweeping } from './worker/sweepers.ts';
import { TUNING } from './worker/tuning.ts';

const WORKFLOW_BUNDLE = fileURLToPath(new URL('../dist/workflow-bundle.js', import.meta.url));

export interface WorkerRun {
  settings: Settings;
  /** Where `TEMPORAL_*` and `KUBECONFIG` are read. */
  env: NodeJS.ProcessEnv;
  /** Drains the worker. */
  signal: AbortSignal;
  onReady?: () => void;
}

/** Runs a worker until `signal` is aborted. */
export async function runWorker({ settings, env, signal, onReady }: WorkerRun): Promise<void> {
  const log = Runtime.instance().logger;
  const temporal = temporalSettings(env);
  const clusters = new Clusters(settings, log, env);
  const connection = await connectWhenUp(temporal, log, signal);
  try {
    const { taskQueue, serveCluster } = settings;
    const worker = await Worker.create({
      ...TUNING,
      connection,
      namespace: temporal.namespace,
      activities: createAllActivities({ settings, clusters, log }),
      ...(serveCluster === undefined
        ? { taskQueue, workflowBundle: { codePath: WORKFLOW_BUNDLE } }
        : { taskQueue: clusterTaskQueue(taskQueue, serveCluster) }),
    });
    await worker.runUntil(async () => {
      onReady?.();
      const workflows = new Workflows(new Client({ connection, namespace: temporal.namespace }), taskQueue);
      if (serveCluster === undefined) await keepSweeping(workflows, clusters, log, signal);
      else if (!signal.aborted) await once(signal, 'abort');
    });
  } finally {
    await clusters.close();
    await connection.close();
  }
}
