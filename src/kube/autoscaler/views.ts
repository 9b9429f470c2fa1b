import {
  bcsApplicationSchema,
  bcsDeploymentSchema,
  taskGroupSchema,
  type BcsApplication,
  type BcsDeployment,
  type PlacedTaskGroup,
} from '../../domain/autoscaler/bcs.ts';
import { readRecord, type AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import type { View } from '../client/cache.ts';
import type { Resource } from '../client/resource.ts';

const resource = (kind: string): Resource => ({
  apiVersion: 'bkbcs.tencent.com/v2',
  kind,
  plural: `${kind.toLowerCase()}s`,
});

/** A `Crd` wraps a custom object of any kind. Those that are not autoscalers are left out. */
export const RECORDS: View<AutoscalerRecord | undefined> = { resource: resource('Crd'), project: readRecord };

export const BCS_DEPLOYMENTS: View<BcsDeployment> = {
  resource: resource('Deployment'),
  project: (object) => bcsDeploymentSchema.parse(object),
};

export const BCS_APPLICATIONS: View<BcsApplication> = {
  resource: resource('Application'),
  project: (object) => bcsApplicationSchema.parse(object),
};

export const TASK_GROUPS: View<PlacedTaskGroup> = {
  resource: resource('TaskGroup'),
  project: (object) => taskGroupSchema.parse(object),
};
