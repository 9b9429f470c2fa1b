import type { Kubetide } from '../../client/kubetide.ts';
import type { ChangeResult } from '../../domain/changes/change.ts';
import type { ChangeOptions, ChangeRequest } from '../../domain/changes/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import { describeCounts } from '../../domain/holds/results.ts';
import type { Where } from '../../domain/where.ts';
import { isViaKubernetes } from '../resources/via.ts';
import { uiLink, withWorker } from '../support/connect.ts';
import { attributionFrom, scopeFrom } from '../support/flags.ts';
import { withProgress } from '../support/progress.ts';
import { whereFrom } from '../support/where.ts';
import { afterStart } from './closing-lines.ts';
import { confirmIfLarge } from './confirm.ts';
import { DEFAULT_WAIT, type ChangeFlags } from './flags.ts';
import { report } from './report.ts';

type CommonInput = Where & ChangeOptions & { namespace: string; selector?: string };

/** Starts a change, and returns once it is applied. `requestWith` adds the command's own fields to the common ones. */
export async function startChange(
  flags: ChangeFlags,
  requestWith: (common: CommonInput) => ChangeRequest,
): Promise<void> {
  const { selector, until, wait, dryRun, permanent, yes } = flags;
  const timing = { for: flags.for, until, wait: wait === true ? DEFAULT_WAIT : wait };
  const common = {
    ...whereFrom(flags),
    namespace: scopeFrom(flags),
    selector,
    ...timing,
    dryRun,
    ...attributionFrom(flags),
  };
  const request = requestWith(common);
  const { type, input } = request;
  if ((flags.for ?? until ?? permanent) === undefined) {
    throw new KubetideError(
      'InvalidInput',
      `say how long it lasts, with ${type === 'wake' ? '--for or --until' : '--for, --until or --permanent'}`,
    );
  }
  if (await isViaKubernetes(flags)) return (await import('../resources/start.ts')).startResource(request, flags);

  await withWorker(async (kubetide) => {
    if (type !== 'wake' && !yes && !dryRun)
      await confirmIfLarge(await send(kubetide, requestWith({ ...common, dryRun: true }), {}));
    const { newChangeId } = await import('../../client/changes/index.ts');
    const name = input.name ?? ('targetOfHpa' in input ? input.targetOfHpa : undefined);
    const id = newChangeId(type, { name, namespace: input.namespace });
    const result = await withProgress(send(kubetide, request, { id }), () => describeProgress(kubetide, id));
    if (dryRun) return report(result, flags, ['This was a dry run: nothing was changed.']);
    const link = uiLink(kubetide, id);
    report(result, flags, [afterStart(type, result), ...(link === undefined ? [] : [link])]);
  });
}

function send({ changes }: Kubetide, { type, input }: ChangeRequest, options: { id?: string }): Promise<ChangeResult> {
  if (type === 'resizeHpa') return changes.resizeHpa(input, options);
  return type === 'scaleTarget' ? changes.scaleTarget(input, options) : changes.wake(input, options);
}

async function describeProgress({ changes }: Kubetide, id: string): Promise<string> {
  const { state, clusters } = await changes.status(id);
  if (state === 'waiting') return 'The sizes are set. Waiting for Ready pods.';
  const waiting = clusters.filter(({ counts }) => counts === null).map(({ cluster }) => `${cluster}: applying`);
  return [
    ...waiting,
    ...clusters.flatMap(({ cluster, counts }) => (counts ? `${cluster}: ${describeCounts(counts)}` : [])),
  ].join('; ');
}
