import * as z from 'zod';
import { KubetideError } from '../../domain/errors.ts';
import { hasStep, isReady, wantedPods } from '../../domain/holds/group.ts';
import type { PlannedTask } from '../../domain/holds/pass.ts';
import { isWaiting } from '../../domain/holds/report.ts';
import type { ObjectRef, Scalable } from '../../domain/holds/scalable.ts';
import { truncate } from '../../domain/text.ts';
import type { Cluster } from '../client/cluster.ts';
import { PODS } from '../client/resource.ts';
import { surveyUntil, type ClusterClaim } from './observe.ts';
import { addressOf, scaleSchema } from './source.ts';
import { asStored } from './stored.ts';

export interface Unready extends Omit<ObjectRef, 'apiVersion'> {
  /** `2 of 5 pods are Ready: 3 ImagePullBackOff` */
  message: string;
}

const MOST_LISTED = 500;
const MOST_EXPLAINED = 20;

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
});
const containers = z
  .array(z.object({ state: z.object({ waiting: z.object({ reason: z.string().optional() }).optional() }).optional() }))
  .default([]);
const statusSchema = z.object({
  status: z
    .object({
      phase: z.string().optional(),
      conditions: z.array(condition).default([]),
      containerStatuses: containers,
      initContainerStatuses: containers,
    })
    .prefault({}),
});

/** Waits until every target of the claim has its pods Ready. At the deadline, returns those that do not, and why. */
export async function awaitReady(
  clusterClaim: ClusterClaim,
  deadline: number,
  signal: AbortSignal,
  report: (unready: number) => void,
): Promise<Unready[]> {
  const late = await surveyUntil(
    clusterClaim,
    signal,
    ({ tasks, snapshot }) => {
      const unready = tasks.filter((task) => task.selected && !isDone(task));
      const gap = snapshot.gaps.find(({ retryable }) => retryable);
      report(unready.length);
      if (Date.now() < deadline) return unready.length === 0 && gap === undefined ? [] : undefined;
      if (gap !== undefined) throw new KubetideError(gap.failure.type, gap.failure.message, { retryable: false });
      return unready;
    },
    deadline,
  );
  const explain = async (
    { group, subject: { namespace, kind, name }, gate }: PlannedTask,
    index: number,
  ): Promise<Unready> => {
    const { workload } = group;
    if (gate?.closedUntil !== undefined) return { namespace, kind, name, message: `it waits ${gate.note}` };
    const why = workload && index < MOST_EXPLAINED ? await whyNotReady(clusterClaim.cluster, workload, signal) : '';
    return {
      namespace,
      kind,
      name,
      message: `${workload?.pods?.ready ?? 0} of ${wantedPods(group)} pods are Ready${why && `: ${why}`}`,
    };
  };
  return Promise.all(late.slice(0, MOST_LISTED).map(explain));
}

function isDone(task: PlannedTask): boolean {
  return !isWaiting(task) && isReady(task.group) && !(task.plan && hasStep(task.plan, 'write'));
}

async function whyNotReady(cluster: Cluster, workload: Scalable, signal: AbortSignal): Promise<string> {
  try {
    const stored = asStored(workload);
    const [scale, object] = await Promise.all(
      ['scale', undefined].map((part) => cluster.api.get(addressOf(stored, part), { signal })),
    );
    const labelSelector = scaleSchema.parse(scale).status.selector;
    if (!labelSelector) return '';
    const pods = await cluster.api.list({ resource: PODS, namespace: workload.namespace }, reasonOf, {
      labelSelector,
      signal,
    });
    const counts = new Map<string, number>();
    for (const reason of pods.items) if (reason !== undefined) counts.set(reason, (counts.get(reason) ?? 0) + 1);
    // Such as a quota, which keeps pods from being created at all.
    const failure = statusSchema
      .safeParse(object)
      .data?.status.conditions.find(({ type }) => type === 'ReplicaFailure')?.message;
    const reasons = [...[...counts].map(([reason, count]) => `${count} ${reason}`), ...(failure ? [failure] : [])];
    return truncate(reasons.join(', ') || 'the rest have not been created', 400);
  } catch (error) {
    if (error instanceof KubetideError) return `the pods cannot be read: ${error.message}`;
    throw error;
  }
}

function reasonOf(pod: unknown): string | undefined {
  const { phase, conditions, containerStatuses, initContainerStatuses } = statusSchema.parse(pod).status;
  if (conditions.some(({ type, status }) => type === 'Ready' && status === 'True')) return undefined;
  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled !== undefined)
    return `${unscheduled.reason ?? 'Unschedulable'} (${unscheduled.message ?? 'no node fits'})`;
  const waiting = [...initContainerStatuses, ...containerStatuses]
    .map(({ state }) => state?.waiting?.reason)
    .find(Boolean);
  return waiting ?? (phase === 'Running' ? 'running but not passing their readiness probe' : (phase ?? 'Pending'));
}
