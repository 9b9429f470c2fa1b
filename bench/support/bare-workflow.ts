import { proxyActivities } from '@temporalio/workflow';

const { patch } = proxyActivities<{ patch: (min: number) => Promise<void> }>({ startToCloseTimeout: '10s' });

export const bare = (min: number) => patch(min);
