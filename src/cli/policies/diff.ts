import type { Command } from '@commander-js/extra-typings';
import { diffPolicies, type FieldChange } from '../../domain/policies/diff.ts';
import type { Preview } from '../../domain/policies/preview.ts';
import { withWorker } from '../support/connect.ts';
import { reportError } from '../support/exit.ts';
import { collect, examples, outputOption, type OutputFormat } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
import { readPolicies } from './files.ts';
import { fieldLines, previewLines } from './review.ts';
import { allowEmptyOption, takeOverOption, type SetFlags } from './set-flags.ts';
import { planSync, type SyncAction } from './sync.ts';

/** As `kubectl diff` has them. */
const EXIT = { same: 0, different: 1, failed: 2 } as const;

const WOULD_BE = { create: 'created', change: 'changed', delete: 'deleted' } as const;

interface Difference {
  name: string;
  action: Exclude<SyncAction, 'unchanged'>;
  fields: FieldChange[];
  changesNow: Preview;
  /** It is paused, so the edit takes effect when it resumes. */
  paused?: true;
}

export function define(command: Command): void {
  command
    .requiredOption('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .option('--set <name>', 'as apply takes it')
    .option('--prune', 'also show the policies that apply --prune would delete')
    .addOption(allowEmptyOption())
    .addOption(takeOverOption())
    .addOption(outputOption())
    .addHelpText('after', '\nIt exits with 0 if nothing differs, with 1 if something does, and with 2 on any error.')
    .addHelpText(
      'after',
      examples('kubetide diff -f examples/shop.yaml', 'kubetide diff -f policies/ --set platform --prune'),
    )
    .action(async (flags) => {
      try {
        process.exitCode = show(await differencesOf(flags), flags.output);
      } catch (error) {
        reportError(error);
        process.exitCode = EXIT.failed;
      }
    });
}

async function differencesOf(flags: SetFlags & { filename: string[] }): Promise<Difference[]> {
  const files = await readPolicies(flags.filename, Date.now(), flags);
  for (const warning of files.flatMap(({ warnings }) => warnings)) warn(warning);
  const { policies, pruned } = await withWorker((kubetide) => planSync(kubetide, files, flags, 'review'));
  const edits = policies.flatMap(({ policy, running, action, preview }): Difference[] => {
    if (action === 'unchanged') return [];
    const fields = diffPolicies(running?.policy, policy);
    return [{ name: policy.metadata.name, action, fields, changesNow: preview, paused: running?.paused && true }];
  });
  const deletions = pruned.map(({ name, running, preview }): Difference => ({
    name,
    action: 'delete',
    fields: diffPolicies(running.policy, undefined),
    changesNow: preview,
  }));
  return [...edits, ...deletions];
}

/** Returns the exit code. */
function show(policies: readonly Difference[], output: OutputFormat | undefined): number {
  if (policies.length > 0 || output !== undefined)
    print({ policies }, output, () => policies.flatMap((one, index) => [...(index > 0 ? [''] : []), ...linesOf(one)]));
  if (policies.some(({ changesNow }) => changesNow.problems.length > 0)) return EXIT.failed;
  return policies.length > 0 ? EXIT.different : EXIT.same;
}

function linesOf({ name, action, fields, changesNow, paused }: Difference): string[] {
  return [
    `policy/${name} would be ${WOULD_BE[action]}`,
    ...fieldLines(fields),
    ...(paused ? ['It is paused, so no object changes size until it resumes.'] : previewLines(changesNow)),
  ];
}
