import * as z from 'zod';
import { parseCron } from '../calendar/cron.ts';
import type { PolicyTarget, PolicyWindow } from '../policies/schema.ts';
import { matchesSelector, parseSelector } from '../selector.ts';
import { validate } from '../validate.ts';
import { fromGoCron } from './go-cron.ts';
import { kindSleptBy, patchSchema } from './kube-green-patches.ts';
import { sourceZone } from './source-zone.ts';
import { namespaceOf, refuse, scalarText, type Findings, type SourceObject } from './source.ts';
import { during, firingsOf, latch, outside, weekOf, type Week } from './week.ts';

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
  patches: z.array(patchSchema).nullish(),
});

type Spec = z.output<typeof specSchema>;

/** For how long after `sleepAt` a SleepInfo that never wakes puts things to sleep. */
const SLEEP_MINUTES = 10;

/** Turns a SleepInfo into a draft. `neighbours` are the objects of its namespace. */
export function importSleepInfo(origin: SourceObject, neighbours: readonly SourceObject[], findings: Findings): void {
  const spec = validate(specSchema, origin.spec);
  const windows = [{ name: 'sleep', ...timesOf(spec), atMost: 0, ...(!spec.wakeUpAt && { untilWoken: true }) }];
  const { zone, warnings } = sourceZone(spec.timeZone || 'UTC');
  for (const warning of warnings) findings.omit(origin, warning);

  const targets = kindsOf(origin, spec, findings).flatMap((kind) =>
    targetsOf(origin, spec, kind, neighbours, findings),
  );
  if (z.object({ operation: z.literal('SLEEP') }).safeParse(origin.status).success)
    findings.omit(origin, 'it is asleep now, and only kube-green knows the sizes: let it wake before you delete it');
  if (targets.length === 0) refuse('it selects nothing that a policy can scale');
  findings.drafts.push({ scaler: 'kube-green', origin, timeZone: zone, targets, windows });
}

function timesOf({ weekdays, sleepAt, wakeUpAt }: Spec): Pick<PolicyWindow, 'during' | 'outside'> {
  const firings = (at: string): Week =>
    firingsOf(parseCron(fromGoCron(`${at.split(':').toReversed().join(' ')} * * ${weekdays}`)));
  const sleeps = firings(sleepAt);
  const asleep = latch(sleeps, wakeUpAt ? firings(wakeUpAt) : weekOf((minute) => sleeps.at(minute - SLEEP_MINUTES)));
  if (!asleep.includes(true) || !asleep.includes(false))
    refuse(wakeUpAt ? 'sleepAt and wakeUpAt coincide' : 'sleepAt leaves no time awake');
  return wakeUpAt ? outside(asleep) : during(asleep);
}

/** Those that it suspends by itself, and those whose patches are sleeps. Each is written as a target writes it. */
function kindsOf(origin: SourceObject, spec: Spec, findings: Findings): string[] {
  const suspended = {
    Deployment: spec.suspendDeployments,
    StatefulSet: spec.suspendStatefulSets,
    CronJob: spec.suspendCronJobs,
  };
  const patched = (spec.patches ?? []).flatMap((patch) => findings.attempt(origin, () => kindSleptBy(patch)) ?? []);
  return [...new Set([...Object.entries(suspended).flatMap(([kind, isOn]) => (isOn ? [kind] : [])), ...patched])];
}

/** As in kube-green, every label of every reference must hold, and a name speaks of its own kind only. */
function targetsOf(
  origin: SourceObject,
  { includeRef, excludeRef }: Spec,
  kind: string,
  neighbours: readonly SourceObject[],
  findings: Findings,
): PolicyTarget[] {
  const [plainKind] = kind.split('.');
  const labels = (list: Spec['includeRef'], operator: string): string[] =>
    list.flatMap(({ matchLabels }) => Object.entries(matchLabels).map((pair) => pair.join(operator)));
  const names = (list: Spec['includeRef']): string[] => [
    ...new Set(list.flatMap((one) => (one.kind?.toLowerCase() === plainKind?.toLowerCase() && one.name) || [])),
  ];
  const selector = [...labels(includeRef, '='), ...labels(excludeRef, '!=')].join(',') || undefined;
  const [namespace, [name, another], exclude] = [namespaceOf(origin), names(includeRef), names(excludeRef)];
  if (name === undefined) return [{ namespace, kind, selector, exclude: exclude.length > 0 ? exclude : undefined }];
  if (another !== undefined || exclude.includes(name)) return [];
  if (selector === undefined) return [{ namespace, kind, name }];

  const known = neighbours.find((object) => object.kind === plainKind && object.metadata.name === name);
  if (known === undefined)
    findings.omit(origin, `a target cannot have both a name and labels: import ${plainKind}/${name} with it`);
  return known && matchesSelector(parseSelector(selector), known.metadata.labels) ? [{ namespace, kind, name }] : [];
}
