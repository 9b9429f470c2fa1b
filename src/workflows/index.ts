export { resolveCluster } from './resolve-cluster.ts';
export { listSchedules, scalingSchedules } from './scaling-schedules.ts';
