import { announceStops } from '../kube/waker/announce.ts';
import { createAutoscalerActivities, type AutoscalerActivities } from './autoscaler/index.ts';
import { createAgentActivities, type AgentActivities } from './agents/index.ts';
import { createClusterActivities, type ClusterActivities } from './clusters/index.ts';
import type { Dependencies } from './support/dependencies.ts';
import { createDoctorActivities, type DoctorActivities } from './doctor/index.ts';
import { createFabricActivities, type FabricActivities } from './agents/fabric.ts';
import { createScheduleActivities, type ScheduleActivities } from './schedules/index.ts';
import { createChangeActivities, type ChangeActivities } from './changes/index.ts';
import { createHoldActivities, type HoldActivities } from './holds/index.ts';
import { createHpaActivities, type HpaActivities } from './changes/hpas.ts';
import { createInspectionActivities, type InspectionActivities } from './inspect/index.ts';
import { createNotificationActivities, type NotificationActivities } from './notifications/index.ts';
import { createPolicyActivities, type PolicyActivities } from './policies/index.ts';
import { createReadinessActivities, type ReadinessActivities } from './readiness/index.ts';
import { unlessOnlyResources, withGuards } from './resources/guards.ts';
import { createSweepActivities, type SweepActivities } from './holds/sweep.ts';
import { createWatchActivities, type ClusterJob, type WatchActivities } from './watch/index.ts';

export interface Activities
  extends
    AgentActivities,
    AutoscalerActivities,
    DoctorActivities,
    FabricActivities,
    ClusterActivities,
    ScheduleActivities,
    ChangeActivities,
    HoldActivities,
    HpaActivities,
    InspectionActivities,
    NotificationActivities,
    PolicyActivities,
    ReadinessActivities,
    SweepActivities,
    WatchActivities {}

export function createAllActivities(dependencies: Dependencies, jobs: readonly ClusterJob[]): Activities {
  const activities = {
    ...unlessOnlyResources(dependencies, {
      ...createAutoscalerActivities(dependencies),
      ...createAgentActivities(dependencies),
      ...createFabricActivities(dependencies),
    }),
    ...createClusterActivities(dependencies),
    ...createDoctorActivities(dependencies),
    ...createScheduleActivities(dependencies),
    ...createChangeActivities(dependencies),
    ...createHoldActivities(dependencies, announceStops(dependencies)),
    ...createHpaActivities(dependencies),
    ...createInspectionActivities(dependencies),
    ...createNotificationActivities(dependencies),
    ...createPolicyActivities(dependencies),
    ...createReadinessActivities(dependencies),
    ...createSweepActivities(dependencies),
    ...createWatchActivities(dependencies, jobs),
  };
  return withGuards(activities, dependencies);
}
