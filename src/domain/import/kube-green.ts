import * as z from 'zod';
import { parseCron } from '../calendar/cron.ts';
import { findZone } from '../calendar/zone.ts';
import type { PolicyTarget } from '../policies/schema.ts';
import { matchesSelector, parseSelector } from '../selector.ts';
import { validate } from '../validate.ts';
import { fromGoCron } from './go-cron.ts';
import { isOwned, namespaceOf, refuse, scalarText, type Findings, type SourceObject } from './source.ts';
import { firingsOf, latch, whenOf, type Week } from './week.ts';

const time = scalarText.pipe(z.string().regex(/^[\d*,/-]+:[\d*,/-]+$/, 'must be a time such as 20:00'));
const references = z
  .array(
    z.object({
      kind: scalarText.optional(),
      name: scalarText.optional(),
      matchLabels: z.record(z.string(), scalarText).default({}),
    }),
  )
  .nullish()
  .transform((list) => list ?? []);
const specSchema = z.object({
  weekdays: scalarText,
  sleepAt: time,
  wakeUpAt: time.or(z.literal('')).optional(),
  timeZone: scalarText.optional(),
  suspendDeployments: z.boolean().default(true),
  suspendStatefulSets: z.boolean().default(true),
  suspendCronJobs: z.boolean().default(false),
  includeRef: references,
  excludeRef: references,
  patches: z.array(z.object({ target: z.object({ kind: z.string() }) })).nullish(),
});

type Spec = z.output<typeof specSchema>;

/** Turns a SleepInfo into a draft. `neighbours` are the objects of its namespace. */
export function importSleepInfo(origin: SourceObject, neighbours: readonly SourceObject[], findings: Findings): void {
  const spec = validate(specSchema, origin.spec);
  const firings = (at: string): Week =>
    firingsOf(parseCron(fromGoCron(`${at.split(':').toReversed().join(' ')} * * ${spec.weekdays}`)));
  const asleep = latch(
    firings(spec.sleepAt),
    firings(spec.wakeUpAt || refuse('it has no wakeUpAt, and a window must end')),
  );
  if (!asleep.includes(true) || !asleep.includes(false)) refuse('sleepAt and wakeUpAt coincide');

  const suspended = {
    Deployment: spec.suspendDeployments,
    StatefulSet: spec.suspendStatefulSets,
    CronJob: spec.suspendCronJobs,
  };
  const kinds = Object.entries(suspended).flatMap(([kind, isSuspended]) => (isSuspended ? [kind] : []));
  const targets = kinds.flatMap((kind) => targetsOf(origin, spec, kind, neighbours, findings));
  for (const { target } of spec.patches ?? []) findings.omit(origin, `its patch of ${target.kind} has no counterpart`);
  if (z.object({ operation: z.literal('SLEEP') }).safeParse(origin.status).success)
    findings.omit(origin, 'it is asleep now, and only kube-green knows the sizes: let it wake before you delete it');
  if (targets.length === 0) refuse('it selects nothing that a policy can scale');

  const windows = [{ name: 'sleep', ...whenOf(asleep), atMost: 0 }];
  findings.drafts.push({ scaler: 'kube-green', origin, timeZone: findZone(spec.timeZone || 'UTC'), targets, windows });
}

/** As in kube-green, every label of every reference must hold, and a name speaks of its own kind only. */
function targetsOf(
  origin: SourceObject,
  { includeRef, excludeRef }: Spec,
  kind: string,
  neighbours: readonly SourceObject[],
  findings: Findings,
): PolicyTarget[] {
  const labels = (list: Spec['includeRef'], operator: string): string[] =>
    list.flatMap(({ matchLabels }) => Object.entries(matchLabels).map((pair) => pair.join(operator)));
  const names = (list: Spec['includeRef']): string[] => list.flatMap((one) => (one.kind === kind && one.name) || []);
  const selector = [...labels(includeRef, '='), ...labels(excludeRef, '!=')].join(',') || undefined;
  const [namespace, included, excluded] = [namespaceOf(origin), names(includeRef), names(excludeRef)];
  if (included.length + excluded.length === 0) return [{ namespace, kind, selector }];

  const isWanted = (name: string): boolean => included.every((one) => one === name) && !excluded.includes(name);
  if (included.length > 0 && selector === undefined)
    return included.filter(isWanted).map((name) => ({ namespace, kind, name }));
  const known = neighbours.filter((object) => object.kind === kind && !isOwned(object));
  const cause = `a selector cannot single out a ${kind} by name`;
  if (known.length === 0) findings.omit(origin, `${cause}: import the ${kind}s with it, or use a label`);
  else if (included.length === 0) findings.omit(origin, `${cause}, so the others are named; a new one will not follow`);
  const requirements = selector === undefined ? [] : parseSelector(selector);
  return known
    .filter(({ metadata }) => isWanted(metadata.name) && matchesSelector(requirements, metadata.labels))
    .map(({ metadata: { name } }) => ({ namespace, kind, name }));
}
