import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { ActivityOptions } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.ts';
import { truncate } from '../../domain/text.ts';
import type { ClusterRef } from '../../domain/where.ts';

const HEARTBEAT_TIMEOUT = '10s';
const PERSISTENT = { initialInterval: '500ms', maximumInterval: '5s' } as const;

/** For what needs only the worker: its settings, its kubeconfig and its zone data. */
export function locally(summary: string): Activities {
  return proxyLocalActivities<Activities>({ summary: short(summary), startToCloseTimeout: '10s', retry: PERSISTENT });
}

/** For work that must get done: retried until it succeeds or fails for good. Cancelling waits for the attempt. */
export function persistently(cluster: ClusterRef, summary: string, options: ActivityOptions = {}): Activities {
  return proxyActivities<Activities>({
    ...optionsFor(cluster, summary),
    startToCloseTimeout: '10m',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...options,
  });
}

/** For work that someone waits for: a dead cluster fails within seconds. */
export function promptly(cluster: ClusterRef, summary: string, options: ActivityOptions = {}): Activities {
  return persistently(cluster, summary, {
    retry: { initialInterval: '250ms', maximumAttempts: 3 },
    scheduleToStartTimeout: cluster.taskQueue === undefined ? undefined : '20s',
    ...options,
  });
}

/** For an activity that returns when the cluster has changed. Its retries add nothing to the history. */
export function watchOptions(cluster: Pick<ClusterRef, 'taskQueue'>, summary: string): ActivityOptions {
  return {
    ...optionsFor(cluster, summary),
    startToCloseTimeout: '365d',
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  };
}

/** For a watch that must stay inside its activity. It heartbeats, which Temporal bills, so prefer `watch()`. */
export function watching(cluster: ClusterRef, summary: string): Activities {
  return proxyActivities<Activities>(watchOptions(cluster, summary));
}

function optionsFor({ taskQueue }: Pick<ClusterRef, 'taskQueue'>, summary: string): ActivityOptions {
  return { taskQueue, summary: short(summary), heartbeatTimeout: HEARTBEAT_TIMEOUT, retry: PERSISTENT };
}

/** Temporal refuses a summary above 400 bytes, and with it the whole workflow task. */
export function short(summary: string): string {
  const encoder = new TextEncoder();
  let text = truncate(summary, 200);
  while (encoder.encode(JSON.stringify(text)).length > 300) text = truncate(text, text.length - 10);
  return text;
}
