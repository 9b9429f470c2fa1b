import * as z from 'zod';
import type { Settings } from '../settings.ts';
import type { Directory } from '../where.ts';
import { anyCase } from './any-case.ts';

export interface BcsDeployment {
  namespace: string;
  name: string;
  status: string;
  /** Absent while the deployment has none. */
  application?: string;
}

export interface BcsApplication {
  namespace: string;
  name: string;
  status: string;
  instances: number;
  /** The size last asked for. */
  defineInstances: number;
  runningInstances: number;
}

export interface BcsTaskGroup {
  id: string;
  application: string;
  status: string;
  cpus: number;
  memoryMiB: number;
  /** The container of each task. It is empty for a task that has not reported one. */
  containers: string[];
}

/** With the address of its Mesos agent, which stays in the worker. */
export interface PlacedTaskGroup extends BcsTaskGroup {
  agent: string;
}

/**
 * Why the worker's driver may not scale the BCS targets of `context`. Nothing says which cluster a driver belongs to,
 * so that must be the only one that the worker serves itself.
 */
export function driverRefusal(
  { bcsDriver, serveCluster }: Pick<Settings, 'bcsDriver' | 'serveCluster'>,
  { clusters }: Directory,
  context: string,
): string | undefined {
  if (bcsDriver === undefined || serveCluster === context) return undefined;
  const [only, ...others] = clusters.filter(({ taskQueue }) => taskQueue === undefined);
  if (only?.context === context && others.length === 0) return undefined;
  return "the worker's BCS driver may belong to another context: give the worker only one, with --contexts or --serve-cluster";
}

const metadata = z.object({ namespace: z.string(), name: z.string() });
const text = z.string().default('');
const status = z.string().max(64).default('Unknown');
const count = z.number().int().min(0).default(0);

export const bcsDeploymentSchema: z.ZodType<BcsDeployment> = z
  .object({ metadata, spec: anyCase({ status, application: anyCase({ name: text }).optional() }) })
  .transform(({ metadata, spec }) => ({
    ...metadata,
    status: spec.status,
    application: spec.application?.name || undefined,
  }));

export const bcsApplicationSchema: z.ZodType<BcsApplication> = z
  .object({ metadata, spec: anyCase({ status, instances: count, defineInstances: count, runningInstances: count }) })
  .transform(({ metadata, spec }) => ({ ...metadata, ...spec }));

const containerSchema = anyCase({ id: text });
const taskSchema = anyCase({ agentIPAddress: text, statusData: text });
const launchResource = anyCase({ cpus: z.number().default(0), mem: z.number().default(0) }).optional();

export const taskGroupSchema: z.ZodType<PlacedTaskGroup> = z
  .object({
    metadata,
    spec: anyCase({ appId: text, status, launchResource, taskgroup: z.array(taskSchema).default([]) }),
  })
  .transform(({ metadata, spec }) => ({
    id: metadata.name,
    application: spec.appId,
    status: spec.status,
    cpus: spec.launchResource?.cpus ?? 0,
    memoryMiB: spec.launchResource?.mem ?? 0,
    containers: spec.taskgroup.map(({ statusData }) => containerIn(statusData)),
    agent: spec.taskgroup[0]?.agentIPAddress ?? '',
  }));

function containerIn(statusData: string): string {
  try {
    return containerSchema.parse(JSON.parse(statusData)).id;
  } catch {
    return '';
  }
}
