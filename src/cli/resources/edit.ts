import { KubetideError } from '../../domain/errors.ts';
import type { SpecEdit } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { editChange } from '../../kube/resources/requests.ts';
import { warn } from '../support/output.ts';
import { awaitAnswer } from './follow.ts';
import { shortName, type ResourceFlags } from './report.ts';

/** An edit that the worker refuses is taken back, so that the resource is not left `Stalled`. */
export async function edit(
  cluster: Cluster,
  found: ChangeResource,
  change: SpecEdit,
  { reason }: ResourceFlags,
): Promise<ChangeResource> {
  const edited = await editChange(cluster, found, { ...change, ...(reason !== undefined && { reason }) });
  if (found.isApplied)
    warn(`${shortName(found)} was applied from a file. Edit that too, or applying it again may undo this.`);
  const { for: length, until, keep: isKept, reason: why, targets } = found.spec;
  return answered(cluster, edited, () =>
    editChange(cluster, edited, { for: length, until, keep: isKept, reason: why, targets }),
  );
}

/** Waits for the worker's answer to an edit, and throws unless that has had its effect or awaits an approval. */
export async function answered(
  cluster: Cluster,
  sent: ChangeResource,
  onRefusal?: () => Promise<unknown>,
): Promise<ChangeResource> {
  const [resource, answer] = await awaitAnswer(cluster, sent);
  if (!('failure' in answer)) return resource;
  const { type, message } = answer.failure;
  if (answer.state === 'unheard')
    throw new KubetideError(
      type,
      `${shortName(resource)} has the edit, which takes effect once a worker can act: ${message}`,
    );
  await onRefusal?.();
  throw new KubetideError(type, message);
}
