import { createAutoscalerActivities, type AutoscalerActivities } from './autoscaler/index.ts';
import { createAgentActivities, type AgentActivities } from './agents.ts';
import { createClusterActivities, type ClusterActivities } from './clusters.ts';
import type { Dependencies } from './dependencies.ts';
import { createDoctorActivities, type DoctorActivities } from './doctor.ts';
import { createFabricActivities, type FabricActivities } from './fabric.ts';
import { createScheduleActivities, type ScheduleActivities } from './schedules.ts';
import { createChangeActivities, type ChangeActivities } from './changes.ts';
import { createHoldActivities, type HoldActivities } from './holds.ts';
import { createHpaActivities, type HpaActivities } from './hpas.ts';
import { createInspectionActivities, type InspectionActivities } from './inspection.ts';
import { createPolicyActivities, type PolicyActivities } from './policies.ts';
import { createSweepActivities, type SweepActivities } from './sweep.ts';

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
    PolicyActivities,
    SweepActivities {}

export function createAllActivities(dependencies: Dependencies): Activities {
  return {
    ...createAutoscalerActivities(dependencies),
    ...createClusterActivities(dependencies),
    ...createAgentActivities(dependencies),
    ...createDoctorActivities(dependencies),
    ...createFabricActivities(dependencies),
    ...createScheduleActivities(dependencies),
    ...createChangeActivities(dependencies),
    ...createHoldActivities(dependencies),
    ...createHpaActivities(dependencies),
    ...createInspectionActivities(dependencies),
    ...createPolicyActivities(dependencies),
    ...createSweepActivities(dependencies),
  };
}
