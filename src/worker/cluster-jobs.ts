import { keepAgentsRunning } from '../activities/agents/restart.ts';
import type { ClusterJob } from '../activities/watch/index.ts';
import { followResources } from './resources/controller.ts';
import { extendBusyWakes } from './waker/busy.ts';
import { sweepSlices } from './waker/sweep.ts';

/** What one worker does for each cluster, whether or not any workflow has work there. */
export const CLUSTER_JOBS: readonly ClusterJob[] = [keepAgentsRunning, followResources, sweepSlices, extendBusyWakes];
