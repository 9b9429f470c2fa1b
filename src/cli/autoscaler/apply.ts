import type { Command } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import type { Kubetide } from '../../client/kubetide.ts';
import type { Attribution } from '../../domain/attribution.ts';
import { autoscalerNamespaceSchema, checkDocument, type CheckedDocument } from '../../domain/autoscaler/document.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { KubetideError, toFailure, unlessNotFound, type Failure } from '../../domain/errors.ts';
import { fields, validate } from '../../domain/validate.ts';
import type { Where } from '../../domain/where.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT, reportError } from '../support/exit.ts';
import { describeAt, readDocuments, type SourceDocument } from '../../adapters/files/documents.ts';
import { nameOfFile } from '../../adapters/files/text-file.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { collect, examples, outputOption } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
import { namespaceFrom, namespaceOption, oneContextOption, whereFrom } from '../support/where.ts';
import { warnUnlessRunning } from './render.ts';

interface Loaded extends CheckedDocument {
  source: SourceDocument;
}

interface Applied extends Pick<CheckedDocument, 'namespace' | 'name' | 'spec'> {
  outcome: 'created' | 'configured' | 'unchanged' | 'valid' | 'failed';
  warnings?: string[];
  error?: Failure;
}

const AT_ONCE = 8;

export function defineApply(parent: Command): void {
  parent
    .command('apply')
    .description('Create or update autoscalers')
    .requiredOption('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .option('--dry-run', 'say what would change, and change nothing')
    .option('--offline', 'ask no server: only check the documents')
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide autoscaler apply -f web.yaml', 'kubetide autoscaler apply -f autoscalers/ -n shop --dry-run'),
    )
    .action(async (flags) => {
      const loaded = await load(flags);
      const show = (results: readonly Applied[]): void => {
        const done = results.filter(({ error }) => error === undefined);
        if (done.length === 0 && flags.output === undefined) return;
        const note = flags.dryRun && !flags.offline ? ' (dry run)' : '';
        print({ autoscalers: results }, flags.output, () =>
          done.map((one) => `autoscaler ${keyOf(one)} ${one.outcome}${note}`),
        );
      };
      if (flags.offline) return show(loaded.map((one) => resultOf(one, 'valid')));

      await withWorker(async (kubetide) => {
        const where = whereFrom(flags);
        const running = await kubetide.autoscalers.status(where).catch(unlessNotFound);
        const change = { ...where, ...attributionFrom(flags), dryRun: flags.dryRun };
        const results = await pLimit(AT_ONCE).map(loaded, (one) => apply(kubetide, change, one));
        for (const warning of new Set(results.flatMap(({ warnings }) => warnings ?? []))) warn(warning);
        show(results);
        const failed = results.filter(({ error }) => error !== undefined).length;
        if (failed < results.length) warnUnlessRunning(running);
        if (failed > 0 && failed < results.length) process.exitCode = EXIT.partlyDone;
      });
    });
}

/** Checks every document before any is stored. */
async function load(flags: { filename: string[]; namespace?: string; context?: string }): Promise<Loaded[]> {
  const documents = await readDocuments(flags.filename);
  if (documents.length === 0) {
    throw new KubetideError('InvalidInput', `${flags.filename.map(nameOfFile).join(', ')}: holds no autoscaler`);
  }
  const { namespace } = validate(fields({ namespace: autoscalerNamespaceSchema }), { namespace: namespaceFrom(flags) });
  const loaded = new Map<string, Loaded>();
  for (const source of documents) {
    const one = { ...source.parse((value) => checkDocument(value, namespace)), source };
    const refuse = (cause: string): KubetideError =>
      new KubetideError('InvalidInput', `${source.locate()}: autoscaler ${keyOf(one)} ${cause}`);
    const earlier = loaded.get(keyOf(one));
    if (earlier !== undefined) throw refuse(`is also at ${earlier.source.locate()}`);
    if (flags.namespace !== undefined && one.namespace !== namespace)
      throw refuse(`is not in --namespace ${namespace}`);
    loaded.set(keyOf(one), one);
    for (const warning of one.warnings) warn(describeAt(source, warning));
  }
  return [...loaded.values()];
}

async function apply(
  { autoscalers }: Kubetide,
  change: Where & Attribution & { dryRun?: boolean },
  one: Loaded,
): Promise<Applied> {
  try {
    const { outcome, warnings } = await autoscalers.store({
      ...change,
      document: one.source.value,
      namespace: one.namespace,
    });
    return { ...resultOf(one, outcome), warnings };
  } catch (caught) {
    const error = toFailure(caught);
    process.exitCode = reportError(new KubetideError(error.type, `${one.source.locate()}: ${error.message}`));
    return { ...resultOf(one, 'failed'), error };
  }
}

function resultOf({ namespace, name, spec }: CheckedDocument, outcome: Applied['outcome']): Applied {
  return { namespace, name, outcome, spec };
}
