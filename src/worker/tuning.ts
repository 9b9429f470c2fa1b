import type { WorkerOptions } from '@temporalio/worker';

export const TUNING = {
  // Most activities only wait on a watch. Each cluster's throttle bounds the real work, so slots never run out.
  maxConcurrentActivityTaskExecutions: 20_000,
  maxHeartbeatThrottleInterval: '4s',
  // How long a workflow waits for the worker that ran it last, which may be dead.
  stickyQueueScheduleToStartTimeout: '3s',
  maxCachedWorkflows: 1000,
} satisfies Partial<WorkerOptions>;

/**
 * The SDK gives each step of a workflow five seconds by the wall clock. If a paused or starved machine lets them pass,
 * Node aborts the whole process. The SDK reads this option, though its types leave it out.
 */
export const SURVIVE_A_FREEZE: object = { isolateExecutionTimeout: '10m' };
