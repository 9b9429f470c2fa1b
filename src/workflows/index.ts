export { autoscaler } from './autoscaler.ts';
export { autoscalerStore } from './autoscaler-store.ts';
export { resolveCluster } from './resolve-cluster.ts';
export { listSchedules, scalingSchedules } from './scaling-schedules.ts';
