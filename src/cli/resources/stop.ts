// How `restore` stops a resource: with an annotation, which needs no Temporal and which Git does not undo.
import type { Attribution } from '../../domain/attribution.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, messageOf, unlessNotFound } from '../../domain/errors.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import { describeResource, resourceOfWorkflow, type ResourceRef } from '../../domain/resources/names.ts';
import { isChange, type OwnResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { readResource } from '../../kube/resources/objects.ts';
import { stopResource } from '../../kube/resources/requests.ts';
import { warn } from '../support/output.ts';
import { withOwnCluster } from '../support/own-clusters.ts';
import { follow } from './follow.ts';
import { kubectlTo } from './policies.ts';

/** A pass that began before the annotation may still be writing. With no worker, this is how long that is waited for. */
const PATIENCE = 5 * SECOND;

/** Stops the resource that this workflow runs, and says so. Undefined if there is none, or it could not be stopped. */
export async function stopResourceOf(
  cluster: Cluster,
  workflow: string,
  who: Attribution,
): Promise<string | undefined> {
  const ref = resourceOfWorkflow(workflow);
  if (ref === undefined) return undefined;
  const stopIn = (home: Cluster): Promise<string | undefined> => stop(home, ref, workflow, who);
  try {
    // A hub's policy is in another cluster than its targets.
    const mayBeAway = ref.kind === 'ScalingPolicy' && ref.context !== cluster.context;
    return (await stopIn(cluster)) ?? (mayBeAway ? await withOwnCluster(ref.context, stopIn) : undefined);
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    warn(
      `the ${describeResource(ref)} in ${ref.context} was not stopped (${messageOf(error)}). That takes: ${kubectlTo('pause', ref)}`,
    );
    return undefined;
  }
}

async function stop(
  cluster: Cluster,
  ref: ResourceRef,
  workflow: string,
  { by, reason }: Attribution,
): Promise<string | undefined> {
  const found = await readResource(cluster, ref, {});
  if (found?.status.workflowId !== workflow) return undefined;
  const why = [`kubetide restore, by ${by}`, reason].filter(Boolean).join(': ');
  const annotated = found.paused === undefined ? await stopResource(cluster, ref, why) : found;
  await follow(cluster, annotated, hasStopped, Date.now() + PATIENCE).catch(unlessNotFound);
  const name = describeResource(ref);
  return isChange(found)
    ? `The ${name} has ended.`
    : `The ${name} is paused. To let it hold again: ${kubectlTo('resume', ref)}`;
}

function hasStopped(resource: OwnResource): boolean {
  return isChange(resource)
    ? resource.status.finished !== undefined
    : conditionOf(resource, 'Ready')?.reason === 'Suspended';
}
