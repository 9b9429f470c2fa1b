import { Option, type Command } from '@commander-js/extra-typings';
import { isFailure, KubetideError } from '../../../domain/errors.ts';
import type { ValueOptions } from '../../../domain/schedules/options.ts';
import { readDocuments, type SourceDocument } from '../../../adapters/files/documents.ts';
import { loadPolicies } from '../files.ts';
import { allowEmptyOption, checkSetFlags, takeOverOption, type SetFlags } from '../set-flags.ts';
import { collect, examples, parsedBy, type OutputFormat } from '../../support/options.ts';
import { dateTimeText, periodIn, type PeriodRequest } from './period.ts';
import type { Plan } from './plan.ts';
import { policyPlan } from './policy-plan.ts';
import { isScheduleDocument, schedulePlan } from '../../schedules/plan.ts';
import { EXIT } from '../../support/exit.ts';
import { hasWarned, print, warn } from '../../support/output.ts';
import type { Prices } from '../../../domain/savings/prices.ts';
import { addPriceOptions, pricesOf } from '../../savings/prices.ts';
import { addValueOptions, valueOptionsOf } from '../../schedules/options.ts';

type PlanRequest = PeriodRequest & ValueOptions & SetFlags & { offline?: true; prices?: Prices };

export function define(command: Command): void {
  command
    .requiredOption('-f, --filename <path>', 'a file, a folder, or - for standard input; may be repeated', collect)
    .option('--offline', 'ask no server: show only what the windows ask')
    .option('--from <time>', "the start, in the policy's zone or with an offset (default: now)", parsedBy(dateTimeText))
    .option('--to <time>', 'the end (default: a week after the start)', parsedBy(dateTimeText))
    .addOption(new Option('--set <name>', 'as apply takes it').conflicts('offline'))
    .addOption(new Option('--prune', 'also show the policies that apply --prune would delete').conflicts('offline'))
    .addOption(allowEmptyOption())
    .addOption(takeOverOption())
    .option('--strict', 'exit with 3 if there is a warning, such as that a window will not fit')
    .addOption(
      new Option('-o, --output <format>', 'print data or a picture instead of text').choices([
        'json',
        'yaml',
        'svg',
      ] as const),
    )
    .addHelpText(
      'after',
      examples(
        'kubetide plan -f shop.yaml',
        'kubetide plan -f policies/ --offline --from 2027-03-22 --to 2027-04-05 -o json',
        'kubetide plan -f shop.yaml -o svg > plan.svg',
      ),
    )
    .action(async ({ filename, output, strict, ...flags }) => {
      const documents = await readDocuments(filename);
      checkSetFlags(flags, filename, documents.length);
      const request = { ...flags, now: Date.now(), ...valueOptionsOf(command), prices: pricesOf(command) };
      await show(await planAll(documents, request), output);
      if (strict && hasWarned()) process.exitCode = EXIT.partlyDone;
    });
  addPriceOptions(command);
  addValueOptions(command);
}

async function planAll(documents: readonly SourceDocument[], request: PlanRequest): Promise<Plan[]> {
  const schedules = documents.filter(isScheduleDocument).map((document) => schedulePlan(document, request));
  // Reading the rest as policies also says what is wrong with any other kind of document.
  const rest = documents.filter((document) => !isScheduleDocument(document));
  return rest.length > 0 || request.allowEmpty ? [...schedules, ...(await planPolicies(rest, request))] : schedules;
}

async function planPolicies(documents: readonly SourceDocument[], request: PlanRequest): Promise<Plan[]> {
  const { from } = periodIn('UTC', { from: request.from, now: request.now });
  const policies = await loadPolicies(documents, request.now, from);
  const planned = policies.map((loaded) => ({ ...loaded, offline: policyPlan(loaded, request) }));
  if (request.offline) return planned.map(({ offline }) => offline);
  const { onlinePlans } = await import('./online.ts');
  return onlinePlans(planned, request).catch((error: unknown) => {
    if (!isFailure(error, 'Unavailable')) throw error;
    throw new KubetideError(error.type, `${error.message}\nWith --offline, plan shows the windows without a server.`);
  });
}

async function show(plans: readonly Plan[], output: OutputFormat | 'svg' | undefined): Promise<void> {
  for (const warning of plans.flatMap(({ warnings }) => warnings)) warn(warning);
  if (output === 'svg') {
    const { planSvg } = await import('./svg.ts');
    console.log(planSvg(plans.flatMap((plan) => plan.chart?.() ?? [])));
    return;
  }
  const transitions = plans
    .flatMap((plan) => plan.transitions())
    .toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const policies = plans.flatMap(({ summary }) => summary ?? []);
  print({ transitions, ...(policies.length > 0 && { policies }) }, output, () =>
    plans.length === 0
      ? ['The files hold no policy, and the set has none to delete.']
      : plans.flatMap((plan, index) => [...(index > 0 ? [''] : []), ...plan.text()]),
  );
}
