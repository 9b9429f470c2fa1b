import * as z from 'zod';
import { formatDuration } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Fit } from '../../domain/readiness/fit.ts';
import { resourcesOf, sum } from '../../domain/readiness/pod-cost.ts';
import type { Cluster } from '../client/cluster.ts';
import { PODS, type Resource } from '../client/resource.ts';
import { amountsSchema, podSpecSchema } from './pod-spec.ts';

/** What the nodes have free, or why that is not known. */
export type Room = { free: Fit['free']; skipped?: never } | { free?: never; skipped: string };

const NODES: Resource = { apiVersion: 'v1', kind: 'Node', plural: 'nodes' };
const TAKING_ROOM = 'spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed';

const nodeSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ unschedulable: z.boolean().optional() }).prefault({}),
  status: z
    .object({
      allocatable: amountsSchema,
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
    })
    .prefault({}),
});
const placedSchema = z.object({ spec: z.looseObject({ nodeName: z.string() }) });

/** Sums over the nodes that are Ready and not cordoned. That takes a list of all pods, so it has a time limit. */
export async function readRoom({ api }: Cluster, patience: number, signal: AbortSignal): Promise<Room> {
  const timeout = AbortSignal.timeout(patience);
  const call = { signal: AbortSignal.any([signal, timeout]) };
  try {
    const { items: nodes } = await api.list({ resource: NODES }, (node) => nodeSchema.parse(node), call);
    const left = new Map(nodes.filter(takesPods).map(({ metadata, status }) => [metadata.name, status.allocatable]));
    const subtract = (pod: unknown): void => {
      const { spec } = placedSchema.parse(pod);
      const room = left.get(spec.nodeName);
      if (room !== undefined) left.set(spec.nodeName, sum(room, resourcesOf(podSpecSchema.parse(spec)).requests, -1));
    };
    if (left.size > 0) await api.list({ resource: PODS }, subtract, { ...call, fieldSelector: TAKING_ROOM });
    const total = (resource: string): number =>
      [...left.values()].reduce((free, room) => free + Math.max(0, room[resource] ?? 0), 0);
    return { free: { nodes: left.size, cpu: total('cpu'), memory: total('memory') } };
  } catch (error) {
    signal.throwIfAborted();
    if (timeout.aborted)
      return { skipped: `listing them and their pods takes longer than ${formatDuration(patience)}` };
    if (!(error instanceof KubetideError)) throw error;
    return { skipped: error.type === 'Forbidden' ? 'the worker may not list nodes, or all pods' : error.message };
  }
}

function takesPods({ spec, status }: z.output<typeof nodeSchema>): boolean {
  return !spec.unschedulable && status.conditions.some((one) => one.type === 'Ready' && one.status === 'True');
}
