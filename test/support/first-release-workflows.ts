// A stand-in for a workflow of the first release: it schedules a watch as that did, with no subscription.
import { proxyActivities } from '@temporalio/workflow';

export async function scheduleWatch(taskQueue: string, name: string, input: object) {
  const options = { taskQueue, startToCloseTimeout: '365d', heartbeatTimeout: '10s' } as const;
  return proxyActivities(options)[name]!(input);
}
