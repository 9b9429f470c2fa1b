// `extend`, `revert` and `keep` through Kubernetes. Each edits the resource, and the worker does the rest.
import { KubetideError } from '../../domain/errors.ts';
import { toIso } from '../../domain/instant.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import { endingAt, extendedEnd, heldBy } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { stopResource, whoAmI } from '../../kube/resources/requests.ts';
import { confirmOthers } from '../changes/others.ts';
import { when } from '../support/time.ts';
import { namespaceFrom } from '../support/where.ts';
import { oneAtATime } from './clusters.ts';
import { answered, edit } from './edit.ts';
import { findChange, othersOf, readChange } from './find.ts';
import { moveOne, revertOne, splitOff, type Split } from './only.ts';
import { reportFromEach, shortName, unlessUnapproved, type Done, type ResourceFlags } from './report.ts';
import { checkName } from './start.ts';

type Flags = ResourceFlags & { only?: true; yes?: true };

interface Message {
  verb: 'extend' | 'revert' | 'keep';
  /** Throws if the resource cannot take it. */
  check: (found: ChangeResource) => unknown;
  toAll: (cluster: Cluster, found: ChangeResource) => Promise<ChangeResource>;
  toOne: (cluster: Cluster, found: ChangeResource, split: Split) => Promise<Done>;
  /** Words what was asked for, if that has happened. Otherwise the resource's own status speaks. */
  success: (status: ChangeResource['status']) => string | false | undefined;
}

export function extend(hold: string, flags: Flags & { for?: string; until?: string }): Promise<void> {
  const endOf = (found: ChangeResource): number => extendedEnd(found, flags, Date.now());
  return send(hold, flags, {
    verb: 'extend',
    check: endOf,
    toAll: (cluster, found) => edit(cluster, found, endingAt(found, endOf(found)), flags),
    toOne: (cluster, found, split) => moveOne(cluster, found, split, { until: toIso(endOf(found)) }, flags),
    success: ({ accepted, finished }) => !finished && accepted?.until && `now ends at ${when(accepted.until)}.`,
  });
}

export function keep(hold: string, flags: Flags): Promise<void> {
  return send(hold, flags, {
    verb: 'keep',
    check: (found) => {
      if (found.kind === 'Resize') return heldBy(found);
      throw new KubetideError('InvalidInput', 'A wake cannot be made permanent. Edit the policy instead.');
    },
    toAll: (cluster, found) => edit(cluster, found, { keep: true }, flags),
    toOne: (cluster, found, split) => moveOne(cluster, found, split, { permanent: true }, flags),
    success: ({ finished }) =>
      finished?.how === 'Kept' && 'is now permanent. Make the same change in Git, or the next deploy undoes it.',
  });
}

/** It annotates the resource. Git would bring back one that is deleted, and that would run again. */
export function revert(hold: string, flags: Flags): Promise<void> {
  return send(hold, flags, {
    verb: 'revert',
    // One that has not begun can be withdrawn.
    check: (found) => (found.status.finished ?? found.status.accepted) && heldBy(found),
    toAll: async (cluster, found) => {
      const name = await whoAmI(cluster);
      const why = [`reverted${name ? ` by ${name}` : ''}`, flags.reason].filter(Boolean).join(': ');
      await stopResource(cluster, found, why);
      return answered(cluster, await readChange(cluster, found));
    },
    toOne: (cluster, found, split) => revertOne(cluster, found, split, flags),
    success: ({ finished }) => finished?.how === 'Reverted' && 'is reverted.',
  });
}

function send(hold: string, flags: Flags, message: Message): Promise<void> {
  return reportFromEach(flags, async (cluster) => {
    await checkName(cluster, flags);
    const namespace = namespaceFrom({ namespace: flags.namespace, context: cluster.context });
    const { found, object } = await findChange(cluster, hold, namespace);
    message.check(found);
    if (flags.only) {
      const split = await splitOff(cluster, found, objectToSplitOff(found, object));
      if (split.rest.length > 0) return [await message.toOne(cluster, found, split)];
    } else if (object !== undefined) {
      await oneAtATime(() => confirmOthers(message.verb, hold, othersOf(found, object), flags));
    }

    const resource = await message.toAll(cluster, found);
    const success = resource.status.finished?.failure === undefined && message.success(resource.status);
    const closing = `${shortName(resource)}${success ? ` ${success}` : `: ${conditionOf(resource, 'Ready')?.message}`}`;
    return [unlessUnapproved({ resource, closing: [closing], isPartial: !success }, flags)];
  });
}

function objectToSplitOff({ kind }: ChangeResource, object: string | undefined): string {
  if (object === undefined)
    throw new KubetideError('InvalidInput', '--only needs an object as KIND/NAME, and not the name of a hold');
  if (kind === 'Resize') return object;
  throw new KubetideError(
    'InvalidInput',
    `--only cannot take an object out of a Wake. To wake it for longer: kubetide wake ${object}. To put it back to sleep: kubectl scale ${object} --replicas=0`,
  );
}
