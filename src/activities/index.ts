import { createAutoscalerActivities, type AutoscalerActivities } from './autoscaler/index.ts';
import { createClusterActivities, type ClusterActivities } from './clusters.ts';
import type { Dependencies } from './dependencies.ts';
import { createScheduleActivities, type ScheduleActivities } from './schedules.ts';

export interface Activities extends AutoscalerActivities, ClusterActivities, ScheduleActivities {}

export function createAllActivities(dependencies: Dependencies): Activities {
  return {
    ...createAutoscalerActivities(dependencies),
    ...createClusterActivities(dependencies),
    ...createScheduleActivities(dependencies),
  };
}
