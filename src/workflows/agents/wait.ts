import { parseChange, type SetChange, type Verb } from '../../domain/agents/change.ts';
import type { InstancesRequest } from '../../domain/agents/input.ts';
import type { InstanceStatus } from '../../domain/agents/status.ts';
import type { AgentPlace } from '../../domain/agents/task.ts';
import type { WaitResult } from '../../domain/agents/wait.ts';
import { formatDuration, MINUTE } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { plural } from '../../domain/text.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { locally, persistently } from '../support/calls.ts';
import { workflow } from '../support/failures.ts';

export interface ChangedInstances {
  /** The size of the agent's set. */
  count: number;
  /** The instances that were added, with their pods and addresses. Of a very large change, only the first. */
  instances: InstanceStatus[];
  /** The ids to remove that were not in the set. */
  unmatched?: string[];
}

interface Request {
  cluster: ClusterRef;
  place: AgentPlace;
  change: SetChange;
  timeout: number;
  deadline: number;
}

const DEFAULT_TIMEOUT = 10 * MINUTE;

/** Adds ids to an agent's set, and ends when their pods are Ready. If it fails or is cancelled, they stay in the set. */
export const addInstances = workflow((input: InstancesRequest) => changeAndWait('add', input));

/** Takes ids out of an agent's set, and ends when their pods are gone. */
export const removeInstances = workflow((input: InstancesRequest) => changeAndWait('remove', input));

/** For the client, which has made the change itself. */
export const waitForInstances = workflow(async ({ verb, ...input }: InstancesRequest & { verb: Verb }) =>
  wait(await resolve(verb, input)),
);

async function changeAndWait(verb: Verb, input: InstancesRequest): Promise<ChangedInstances> {
  const request = await resolve(verb, input);
  const { place, change, timeout } = request;
  const { ids: instances, by, reason, settings, deleteVolumes } = change;
  const message = { instances, by, reason, settings, deleteVolumes, timeout: `${Math.ceil(timeout / 1000)}s` };
  const summary = `${verb === 'add' ? 'Add' : 'Remove'} ${plural(instances.length, 'instance')}`;
  // It needs only Temporal, so it does not go to the cluster's own task queue.
  const { sendInstances } = persistently({ ...request.cluster, taskQueue: undefined }, summary, {
    startToCloseTimeout: timeout + MINUTE,
  });
  const { count, unmatched, ...sent } = await sendInstances({ ...place, verb, message });
  const result = sent.outcome === 'superseded' ? { ...sent, instances: [] } : await wait(request);
  if (result.outcome === 'agreed') return { count, instances: result.instances, unmatched };
  if (result.outcome === 'superseded') throw new KubetideError('Conflict', 'a later change has undone this one');
  const problem = `the change is kept, but is not complete after ${formatDuration(timeout)}: ${result.problem}`;
  throw new KubetideError('Unavailable', problem);
}

async function resolve(verb: Verb, input: InstancesRequest | undefined): Promise<Request> {
  const { instances, by, reason, timeout: asked, settings, deleteVolumes, ...target } = input ?? {};
  const change = parseChange(verb, { instances, by, reason, timeout: asked, settings, deleteVolumes });
  const { cluster, namespace, agent } = await locally('Check the input').resolveAgent(target);
  const { timeout = DEFAULT_TIMEOUT } = change;
  return {
    cluster,
    place: { context: cluster.context, namespace, agent },
    change,
    timeout,
    deadline: Date.now() + timeout,
  };
}

function wait({ cluster, place, change: { verb, ids }, timeout, deadline }: Request): Promise<WaitResult> {
  const summary = `Wait until the pods are ${verb === 'remove' ? 'gone' : 'Ready'}`;
  const { awaitInstances } = persistently(cluster, summary, { startToCloseTimeout: timeout + MINUTE });
  return awaitInstances({ ...place, verb, ids, deadline });
}
