import { createAutoscalerActivities, type AutoscalerActivities } from './autoscaler/index.ts';
import { createAgentActivities, type AgentActivities } from './agents.ts';
import { createClusterActivities, type ClusterActivities } from './clusters.ts';
import type { Dependencies } from './dependencies.ts';
import { createFabricActivities, type FabricActivities } from './fabric.ts';
import { createScheduleActivities, type ScheduleActivities } from './schedules.ts';

export interface Activities
  extends AgentActivities, AutoscalerActivities, ClusterActivities, FabricActivities, ScheduleActivities {}

export function createAllActivities(dependencies: Dependencies): Activities {
  return {
    ...createAutoscalerActivities(dependencies),
    ...createClusterActivities(dependencies),
    ...createAgentActivities(dependencies),
    ...createFabricActivities(dependencies),
    ...createScheduleActivities(dependencies),
  };
}
