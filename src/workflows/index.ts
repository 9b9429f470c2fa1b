export { autoscaler } from './autoscaler.ts';
export { autoscalerStore } from './autoscaler-store.ts';
export { followFabric } from './follow-fabric.ts';
export { reconcileAgent } from './reconcile-agent.ts';
export { resolveCluster } from './resolve-cluster.ts';
export { listSchedules, scalingSchedules } from './scaling-schedules.ts';
