// `extend`, `revert` and `keep` through Kubernetes. Each edits the resource, and the worker does the rest.
import { KubetideError } from '../../domain/errors.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import { endingAt, extendedEnd, heldBy, type SpecEdit } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { editChange, stopResource, whoAmI } from '../../kube/resources/requests.ts';
import { warn } from '../support/output.ts';
import { when } from '../support/time.ts';
import { namespaceFrom } from '../support/where.ts';
import { findChange, readChange } from './find.ts';
import { awaitAnswer } from './follow.ts';
import { reportFromEach, shortName, unlessUnapproved, type ResourceFlags } from './report.ts';
import { checkName } from './start.ts';

export function extend(hold: string, flags: ResourceFlags & { for?: string; until?: string }): Promise<void> {
  return withChange(
    hold,
    flags,
    (cluster, found) => edit(cluster, found, endingAt(found, extendedEnd(found, flags, Date.now())), flags),
    ({ status: { accepted, finished } }) => !finished && accepted?.until && `now ends at ${when(accepted.until)}.`,
  );
}

export function keep(hold: string, flags: ResourceFlags): Promise<void> {
  return withChange(
    hold,
    flags,
    (cluster, found) => {
      if (found.kind === 'Wake')
        throw new KubetideError('InvalidInput', 'A wake cannot be made permanent. Edit the policy instead.');
      heldBy(found);
      return edit(cluster, found, { keep: true }, flags);
    },
    ({ status }) =>
      status.finished?.how === 'Kept' && 'is now permanent. Make the same change in Git, or the next deploy undoes it.',
  );
}

/** It annotates the resource. Git would bring back one that is deleted, and that would run again. */
export function revert(hold: string, flags: ResourceFlags): Promise<void> {
  return withChange(
    hold,
    flags,
    async (cluster, found) => {
      // One that has not begun can be withdrawn.
      if (found.status.finished ?? found.status.accepted) heldBy(found);
      const name = await whoAmI(cluster);
      await stopResource(
        cluster,
        found,
        [`reverted${name ? ` by ${name}` : ''}`, flags.reason].filter(Boolean).join(': '),
      );
      return answered(cluster, await readChange(cluster, found));
    },
    ({ status }) => status.finished?.how === 'Reverted' && 'is reverted.',
  );
}

/** `describe` words what was asked for, if that has happened. Otherwise the resource's own status speaks. */
function withChange(
  hold: string,
  flags: ResourceFlags,
  act: (cluster: Cluster, found: ChangeResource) => Promise<ChangeResource>,
  describe: (resource: ChangeResource) => string | false | undefined,
): Promise<void> {
  if ('only' in flags) throw new KubetideError('InvalidInput', '--only cannot take one target out of a resource');
  return reportFromEach(flags, async (cluster) => {
    await checkName(cluster, flags);
    const namespace = namespaceFrom({ namespace: flags.namespace, context: cluster.context });
    const resource = await act(cluster, await findChange(cluster, hold, namespace));
    const success = resource.status.finished?.failure === undefined && describe(resource);
    const closing = `${shortName(resource)}${success ? ` ${success}` : `: ${conditionOf(resource, 'Ready')?.message}`}`;
    return [unlessUnapproved({ resource, closing: [closing], isPartial: !success }, flags)];
  });
}

/** An edit that the worker refuses is taken back, so that the resource is not left `Stalled`. */
async function edit(
  cluster: Cluster,
  found: ChangeResource,
  change: SpecEdit,
  { reason }: ResourceFlags,
): Promise<ChangeResource> {
  const edited = await editChange(cluster, found, { ...change, ...(reason !== undefined && { reason }) });
  if (found.isApplied)
    warn(`${shortName(found)} was applied from a file. Edit that too, or applying it again may undo this.`);
  const { for: length, until, keep: isKept, reason: why } = found.spec;
  return answered(cluster, edited, () =>
    editChange(cluster, edited, { for: length, until, keep: isKept, reason: why }),
  );
}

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
