import type { Kubetide } from '../../client/kubetide.ts';
import type { ChangeResult, ChangeType } from '../../domain/changes/change.ts';
import type { ChangeOptions } from '../../domain/changes/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { TargetResult } from '../../domain/holds/claim.ts';
import { describeCounts } from '../../domain/holds/results.ts';
import type { Where } from '../../domain/where.ts';
import { confirm } from '../support/confirm.ts';
import { uiLink, withWorker } from '../support/connect.ts';
import { attributionFrom, scopeFrom } from '../support/flags.ts';
import { withProgress } from '../support/progress.ts';
import { resultLines } from '../holds/result-lines.ts';
import { whereFrom } from '../support/where.ts';
import { afterStart } from './closing-lines.ts';
import { DEFAULT_WAIT, type ChangeFlags } from './flags.ts';
import { report } from './report.ts';

type CommonInput = Where & ChangeOptions & { namespace: string; selector?: string };
type Start = (kubetide: Kubetide, input: CommonInput, options: { id?: string }) => Promise<ChangeResult>;

/** Starts a change, and returns once it is applied. */
export async function startChange(
  type: ChangeType,
  name: string | undefined,
  flags: ChangeFlags,
  start: Start,
): Promise<void> {
  const { selector, until, wait, dryRun, permanent, yes } = flags;
  if ((flags.for ?? until ?? permanent) === undefined) {
    throw new KubetideError(
      'InvalidInput',
      `say how long it lasts, with ${type === 'wake' ? '--for or --until' : '--for, --until or --permanent'}`,
    );
  }
  const timing = { for: flags.for, until, wait: wait === true ? DEFAULT_WAIT : wait };
  const input = {
    ...whereFrom(flags),
    namespace: scopeFrom(flags),
    selector,
    ...timing,
    dryRun,
    ...attributionFrom(flags),
  };

  await withWorker(async (kubetide) => {
    if (type !== 'wake' && !yes && !dryRun) await confirmIfLarge(await start(kubetide, { ...input, dryRun: true }, {}));
    const { newChangeId } = await import('../../client/changes/index.ts');
    const id = newChangeId(type, { name, namespace: input.namespace });
    const result = await withProgress(start(kubetide, input, { id }), () => describeProgress(kubetide, id));
    if (dryRun) return report(result, flags, ['This was a dry run: nothing was changed.']);
    const link = uiLink(kubetide, id);
    report(result, flags, [afterStart(type, result), ...(link === undefined ? [] : [link])]);
  });
}

async function confirmIfLarge(preview: ChangeResult): Promise<void> {
  const isReduction = preview.targets.some(reduces);
  if (!isReduction && !preview.targets.some(moreThanDoubles)) return;
  console.error(resultLines(preview, { dryRun: true }).join('\n'));
  await confirm(isReduction ? 'This reduces capacity.' : 'This more than doubles a size.');
}

function reduces(target: TargetResult): boolean {
  const { before, after } = target;
  const stops = (after.suspended && !before.suspended) || (after.pausedReplicas === 0 && before.pausedReplicas !== 0);
  return stops || movesOf(target).some(({ from, to }) => to < from);
}

function moreThanDoubles(target: TargetResult): boolean {
  return movesOf(target).some(({ from, to }) => from > 0 && to > 2 * from);
}

function movesOf({ before, after }: TargetResult): Array<{ from: number; to: number }> {
  return (['replicas', 'min', 'max'] as const).flatMap((field) => {
    const from = before[field];
    const to = after[field];
    return from === undefined || to === undefined ? [] : [{ from, to }];
  });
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
