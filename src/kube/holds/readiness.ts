import * as z from 'zod';
import { KubetideError } from '../../domain/errors.ts';
import type { Claim, Unready } from '../../domain/holds/claim.ts';
import { isReady, ledgersOf, wantedPods } from '../../domain/holds/group.ts';
import { hasStep, isKeptAwake } from '../../domain/holds/group-plan.ts';
import { type PlannedTask, isWaiting } from '../../domain/holds/pass.ts';
import { resizeOf } from '../../domain/holds/hold.ts';
import type { Scalable } from '../../domain/holds/scalable.ts';
import { ROLLOUT_NOTE } from '../../domain/holds/wanted.ts';
import { truncate } from '../../domain/text.ts';
import type { Cluster } from '../client/cluster.ts';
import { PODS } from '../client/resource.ts';
import { readScale } from '../client/scale.ts';
import { replanUntil, type ClusterClaim } from './observe.ts';
import { addressOf } from './source.ts';
import { asStored } from './stored.ts';
import { now } from '../clock.ts';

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
  const { claim } = clusterClaim;
  const late = await replanUntil(
    clusterClaim,
    signal,
    ({ tasks, snapshot }) => {
      const unready = tasks.filter((task) => task.selected && (!isDone(task) || stoppedBy(task, claim)));
      const gap = snapshot.gaps.find(({ retryable }) => retryable);
      report(unready.length);
      // Waiting brings no pods to what a resize holds at zero.
      if (now() < deadline) return unready.every(isDone) && gap === undefined ? unready : undefined;
      if (gap !== undefined) throw new KubetideError(gap.failure.type, gap.failure.message, { retryable: false });
      return unready;
    },
    deadline,
  );
  const explain = async (task: PlannedTask, index: number): Promise<Unready> => {
    const { group, subject, gate, plan } = task;
    const { namespace, kind, name } = subject;
    const { workload } = group;
    const resize = stoppedBy(task, claim);
    if (resize !== undefined)
      return { namespace, kind, name, message: `${resize} holds it at 0, and a wake lifts no resize` };
    if (isWaiting(task)) return { namespace, kind, name, message: `it waits ${gate?.note}` };
    if (plan && isKeptAwake(plan)) return { namespace, kind, name, message: ROLLOUT_NOTE };
    const { unmet, problem } = workload?.pods ?? {};
    if (workload !== undefined && unmet !== undefined) {
      const test = asStored(workload).layout.kind.compiled.entry[unmet];
      return {
        namespace,
        kind,
        name,
        message: problem ?? truncate(`its kind's test "${unmet}" is false: ${test}`, 400),
      };
    }
    const why = workload && index < MOST_EXPLAINED ? await whyNotReady(clusterClaim.cluster, workload, signal) : '';
    return {
      namespace,
      kind,
      name,
      message: `${workload?.pods?.ready ?? 0} of ${wantedPods(group)} pods are Ready${why && `: ${why}`}`,
    };
  };
  const announce = async (task: PlannedTask, index: number): Promise<Unready> => {
    const unready = await explain(task, index);
    const event = { message: `${claim.owner}: ${unready.message}`, key: `${claim.owner} not Ready` };
    clusterClaim.cluster.events.record({ object: task.subject, type: 'Warning', reason: 'NotReadyInTime', ...event });
    return unready;
  };
  return Promise.all(late.slice(0, MOST_LISTED).map(announce));
}

function isDone(task: PlannedTask): boolean {
  const { group, plan } = task;
  return !isWaiting(task) && isReady(group) && !(plan && (hasStep(plan, 'write') || isKeptAwake(plan)));
}

/** The resize that keeps a wake's target at zero. */
function stoppedBy({ group }: PlannedTask, { type }: Claim): string | undefined {
  if (type !== 'wake' || wantedPods(group) > 0) return undefined;
  return ledgersOf(group)
    .flatMap(({ holds }) => holds)
    .find((hold) => resizeOf(hold)?.max === 0)?.id;
}

async function whyNotReady(cluster: Cluster, workload: Scalable, signal: AbortSignal): Promise<string> {
  try {
    const stored = asStored(workload);
    // Only /scale tells which pods are its own.
    if (!stored.layout.kind.hasScale) return '';
    const address = addressOf(stored);
    const [{ selector: labelSelector }, object] = await Promise.all([
      readScale(cluster.api, address, { signal }),
      cluster.api.get(address, { signal }),
    ]);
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
