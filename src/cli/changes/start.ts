// What `hpa resize`, `scale` and `wake` share: their flags, the question before a large change, and the report.
import { Option, type Command } from '@commander-js/extra-typings';
import type { Kubetide } from '../../client.ts';
import type { ChangeResult, ChangeType } from '../../domain/changes/change.ts';
import type { ChangeOptions } from '../../domain/changes/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { TargetResult } from '../../domain/holds/claim.ts';
import { describeCounts } from '../../domain/holds/results.ts';
import { printable } from '../../domain/text.ts';
import type { Where } from '../../domain/where.ts';
import { confirm } from '../confirm.ts';
import { uiLink, withWorker } from '../connect.ts';
import { EXIT } from '../exit.ts';
import {
  allNamespacesOption,
  attributionFrom,
  byOption,
  durationText,
  instantText,
  reasonOption,
  scopeFrom,
  selectorOption,
} from '../flags.ts';
import { outputOption, type OutputFormat } from '../options.ts';
import { withProgress } from '../progress.ts';
import { print } from '../render/output.ts';
import { hasTrouble, resultLines } from '../render/results.ts';
import { when } from '../render/time.ts';
import { contextOption, namespaceOption, whereFrom } from '../where.ts';

export type ChangeFlags = {
  context?: string;
  namespace?: string;
  allNamespaces?: true;
  selector?: string;
  for?: string;
  until?: string;
  permanent?: true;
  wait?: string | true;
  dryRun?: true;
  yes?: true;
  by?: string;
  reason?: string;
  output?: OutputFormat;
};

export type CommonInput = Where & ChangeOptions & { namespace: string; selector?: string };

const DEFAULT_WAIT = '5m';

export function withChangeFlags(command: Command, canBePermanent: boolean): Command<[], ChangeFlags> {
  const timed = command
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .addOption(selectorOption())
    .addOption(new Option('--for <duration>', 'revert after this long').argParser(durationText).conflicts('until'))
    .option('--until <time>', 'revert at this time: 18:00, or 2027-01-04T18:00 with or without an offset', instantText);
  if (canBePermanent) {
    timed.addOption(new Option('--permanent', 'do not revert').conflicts(['for', 'until']));
    timed.option('-y, --yes', 'do not ask before a reduction, or more than a doubling');
  }
  return timed
    .option('--wait [duration]', `wait for Ready pods (default: up to ${DEFAULT_WAIT})`, durationText)
    .option('--dry-run', 'have the API server check the change, and store nothing')
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption());
}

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
      `say how long: ${type === 'wake' ? '--for or --until' : '--for, --until or --permanent'}`,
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
    const { newChangeId } = await import('../../client/changes.ts');
    const id = newChangeId(type, { name, namespace: input.namespace });
    const result = await withProgress(start(kubetide, input, { id }), () => describeProgress(kubetide, id));
    const next = dryRun ? 'This was a dry run: nothing was changed.' : whatFollows(type, result);
    report(result, flags.output, [next, uiLink(kubetide, id)]);
  });
}

export function report(
  result: ChangeResult,
  output: OutputFormat | undefined,
  closing: ReadonlyArray<string | undefined>,
): void {
  print(result, output, () => [
    ...resultLines(result),
    ...closing.flatMap((line) => (line === undefined ? [] : printable(line))),
  ]);
  if (hasTrouble(result.counts)) process.exitCode = EXIT.partlyDone;
}

function whatFollows(type: ChangeType, { holdId, until }: ChangeResult): string {
  if (holdId === null || until === null) return 'This is permanent.';
  return `${type === 'wake' ? 'Sleeps again' : 'Reverts'} at ${when(until)}. Sooner: kubetide revert ${holdId}`;
}

async function confirmIfLarge(preview: ChangeResult): Promise<void> {
  const compare = (test: (before: number, after: number) => boolean): boolean =>
    preview.targets.some(({ before, after }: TargetResult) =>
      (['replicas', 'min', 'max'] as const).some((field) =>
        test(before[field] ?? Number.NaN, after[field] ?? Number.NaN),
      ),
    );
  const stops = preview.targets.some(
    ({ before, after }) =>
      (after.suspended && !before.suspended) || (after.pausedReplicas === 0 && before.pausedReplicas !== 0),
  );
  const reduces = stops || compare((before, after) => after < before);
  if (!reduces && !compare((before, after) => before > 0 && after > 2 * before)) return;
  console.error(resultLines(preview).join('\n'));
  await confirm(reduces ? 'This reduces capacity.' : 'This more than doubles a size.');
}

async function describeProgress({ changes }: Kubetide, id: string): Promise<string> {
  const { state, clusters } = await changes.status(id);
  if (state === 'waiting') return 'applied; waiting for Ready pods';
  const waiting = clusters.filter(({ counts }) => counts === null).map(({ cluster }) => `${cluster}: applying`);
  return [
    ...waiting,
    ...clusters.flatMap(({ cluster, counts }) => (counts ? `${cluster}: ${describeCounts(counts)}` : [])),
  ].join('; ');
}
