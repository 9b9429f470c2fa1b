import { proxyActivities } from '@temporalio/workflow';

const { patch, repeatRequests } = proxyActivities<{
  patch: (min: number) => Promise<void>;
  repeatRequests: (context: number, min: number) => Promise<void>;
}>({ startToCloseTimeout: '10s' });

export const bare = (min: number) => patch(min);

export const bareFanOut = (contexts: number, min: number) =>
  Promise.all(Array.from({ length: contexts }, (_, context) => repeatRequests(context, min)));
