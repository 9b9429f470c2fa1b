// What `extend`, `revert` and `keep` share: finding the hold that the user means.
import { setTimeout as delay } from 'node:timers/promises';
import type { Command } from '@commander-js/extra-typings';
import type { Kubetide } from '../../client/kubetide.ts';
import { leadsTo, othersIn, type HeldObject } from '../../domain/changes/change.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { TargetResult } from '../../domain/holds/claim.ts';
import { WAKE_ANNOTATION } from '../../domain/holds/ledger.ts';
import { nameOf } from '../../domain/holds/scalable.ts';
import { WAKE_HOLD_ID } from '../../domain/holds/wake-until.ts';
import type { TargetInfo } from '../../domain/inspect/inspection.ts';
import { when } from '../support/time.ts';
import { foundIn } from '../../domain/inspect/explanation.ts';
import { viaOption, type Via } from '../resources/via.ts';
import { byOption, reasonOption } from '../support/flags.ts';
import { outputOption, type OutputFormat } from '../support/options.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../support/where.ts';
import { confirmOthers } from './others.ts';

/** Nobody in an incident should wait long for a list. */
const PATIENCE = 3 * SECOND;

type HoldFlags = {
  context?: string;
  namespace?: string;
  via?: Via;
  only?: true;
  yes?: true;
  by?: string;
  reason?: string;
  output?: OutputFormat;
};

export function withHoldArgument(command: Command): Command<[string], HoldFlags> {
  return command
    .argument('<hold>', "a hold's id, or the KIND/NAME of an object that has one resize or wake")
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(viaOption())
    .option('--only', 'act on the object that you name, and not on the others of its hold')
    .option('-y, --yes', "do not ask before acting on the hold's other objects")
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption());
}

/**
 * The hold that the user means, and with `--only` its one object. Whoever names an object without that flag hears of the
 * hold's other objects first.
 */
export async function chooseHold(
  kubetide: Kubetide,
  verb: 'extend' | 'revert' | 'keep',
  text: string,
  flags: HoldFlags,
): Promise<{ id: string; only?: HeldObject }> {
  const { id, named } = await findHold(kubetide, text, flags);
  if (named.length === 0 && flags.only)
    throw new KubetideError('InvalidInput', '--only needs an object as KIND/NAME, and not the id of a hold');
  if (named.length > 1 && flags.only)
    throw new KubetideError(
      'Ambiguous',
      `${text} is held in ${named.map(({ cluster }) => cluster).join(', ')}. Name one with --context.`,
    );
  const status = await kubetide.changes.status(id);
  if (verb === 'keep' && status.type === 'wake')
    throw new KubetideError('InvalidInput', 'A wake cannot be made permanent. Edit the policy instead.');
  const [object] = named;
  if (object === undefined) return { id };

  const others = othersIn(status, named);
  // A hold with no other object is simply ended or extended. A wake also covers what appears later.
  if (flags.only)
    return { id, only: others.length > 0 || status.truncated || status.type === 'wake' ? object : undefined };
  const nameInFull = (other: HeldObject): string =>
    [
      other.cluster !== object.cluster && other.cluster,
      other.namespace !== object.namespace && other.namespace,
      nameOf(other),
    ]
      .filter(Boolean)
      .join('/');
  await confirmOthers(verb, text, (await stillHeld(kubetide, id, others)).map(nameInFull), flags);
  return { id };
}

/** A status does not remember all that people have overridden since. A cluster that is slow to say keeps its targets. */
async function stillHeld(kubetide: Kubetide, owner: string, targets: readonly TargetResult[]): Promise<TargetResult[]> {
  const contexts = new Set(targets.map(({ cluster }) => cluster));
  const namespaces = new Set(targets.map(({ namespace }) => namespace));
  const namespace = namespaces.size === 1 ? targets[0]?.namespace || undefined : undefined;
  const inEach = [...contexts].map(async (clientset) => {
    const listed = targets.filter(({ cluster }) => cluster === clientset);
    const found = await Promise.race([
      kubetide.held({ clientset, namespace, owner }).catch(() => undefined),
      delay(PATIENCE, undefined, { ref: false }),
    ]);
    if (found === undefined || found.problems.length > 0) return listed;
    return listed.filter((target) => found.targets.some((held) => leadsTo(target, held)));
  });
  return (await Promise.all(inEach)).flat();
}

/** `named` is the object in each cluster where the hold has it, if the user named an object. */
async function findHold(
  kubetide: Kubetide,
  text: string,
  flags: HoldFlags,
): Promise<{ id: string; named: TargetInfo[] }> {
  if (text.startsWith('policy/'))
    throw new KubetideError(
      'InvalidInput',
      `${text} is a policy, not a resize or a wake. Pause or delete it, or wake its targets.`,
    );
  if (await kubetide.workflows.isRunning(text)) return { id: text, named: [] };
  const [kind, name, ...rest] = text.split('/');
  if (!kind || !name || rest.length > 0)
    throw new KubetideError(
      'NotFound',
      `No resize or wake ${text} is running. "kubetide status" lists those that are.`,
    );

  const targets = foundIn(
    await kubetide.inspect([{ ...whereFrom(flags), namespace: namespaceFrom(flags), kind, name }]),
  );
  // A policy's holds are named after its windows, and a change's after itself.
  const ids = new Set(
    targets.flatMap(({ holds }) => holds.filter(({ id, owner }) => id === owner).map(({ id }) => id)),
  );
  const [id] = ids;
  if (id === undefined) throw new KubetideError('NotFound', whyNoHold(text, targets));
  if (ids.size > 1)
    throw new KubetideError('Ambiguous', `${text} has several holds. Name one of them: ${[...ids].join(', ')}`);
  return { id, named: targets.filter(({ holds }) => holds.some((hold) => hold.id === id)) };
}

/** A wake by annotation or by hand has no workflow to send a message to, so this says how to change it. */
function whyNoHold(text: string, targets: readonly TargetInfo[]): string {
  for (const { namespace, holds } of targets) {
    const annotation = holds.find(({ id }) => id === WAKE_HOLD_ID);
    if (annotation !== undefined) {
      return [
        `${text} is kept awake until ${when(annotation.until)} by the annotation ${WAKE_ANNOTATION}.`,
        'To move the end of that wake, give the annotation another time. To end it, remove the annotation where it is set:',
        `  kubectl annotate ${text} -n ${namespace} ${WAKE_ANNOTATION}-`,
        `  kubectl annotate namespace ${namespace} ${WAKE_ANNOTATION}-`,
      ].join('\n');
    }
    const byHand = holds.find(({ owner }) => owner === null);
    if (byHand !== undefined) {
      return [
        `${text} was woken by a scale by hand, which lasts until its sleep ends at ${when(byHand.until)}. To end it sooner:`,
        `  kubectl scale ${text} -n ${namespace} --replicas=0`,
      ].join('\n');
    }
  }
  return `${text} has no resize or wake. "kubetide explain ${text}" says what holds it.`;
}
