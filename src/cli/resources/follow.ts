// Waits for what the worker writes to a resource's status.
import { setTimeout as delay } from 'node:timers/promises';
import { backOff } from '../../domain/back-off.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { answerOf, type Answer } from '../../domain/resources/answer.ts';
import { describeResource } from '../../domain/resources/names.ts';
import type { ChangeResource, OwnResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { readResource } from '../../kube/resources/objects.ts';

/** How long a request may go unheard. */
const PATIENCE = 30 * SECOND;

/** Reads the resource again until `isDone` or the deadline, and returns what it read last. */
export async function follow<Resource extends OwnResource>(
  cluster: Cluster,
  first: Resource,
  isDone: (resource: Resource) => boolean,
  deadline: number = Infinity,
): Promise<Resource> {
  const isSame = (read: OwnResource | undefined): read is Resource => read?.uid === first.uid;
  let resource = first;
  for (let reads = 0; !isDone(resource) && Date.now() < deadline; reads++) {
    await delay(backOff({ first: 25, longest: SECOND }, reads / 4));
    const read = await readResource(cluster, first, {});
    if (!isSame(read)) throw new KubetideError('NotFound', `the ${describeResource(first)} has been deleted`);
    resource = read;
  }
  return resource;
}

/** Waits for as long as the worker is at work on it. */
export async function awaitAnswer(cluster: Cluster, sent: ChangeResource): Promise<[ChangeResource, Answer]> {
  const deadline = Date.now() + PATIENCE;
  const resource = await follow(cluster, sent, (read) => {
    const { state } = answerOf(read);
    return state === 'unheard' ? Date.now() > deadline : state !== 'working';
  });
  return [resource, answerOf(resource)];
}
