import { createClusterActivities, type ClusterActivities } from './clusters.ts';
import type { Dependencies } from './dependencies.ts';
import { createScheduleActivities, type ScheduleActivities } from './schedules.ts';

export interface Activities extends ClusterActivities, ScheduleActivities {}

export function createAllActivities(dependencies: Dependencies): Activities {
  return {
    ...createClusterActivities(dependencies),
    ...createScheduleActivities(dependencies),
  };
}
