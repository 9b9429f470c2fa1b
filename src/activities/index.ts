import { createClusterActivities, type ClusterActivities } from './clusters.ts';
import type { Dependencies } from './dependencies.ts';

export interface Activities extends ClusterActivities {}

export function createAllActivities(dependencies: Dependencies): Activities {
  return {
    ...createClusterActivities(dependencies),
  };
}
