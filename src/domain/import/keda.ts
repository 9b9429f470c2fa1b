import * as z from 'zod';
import { parseCron, type CronRule } from '../calendar/cron.ts';
import { DAY } from '../duration.ts';
import type { PolicyWindow } from '../policies/schema.ts';
import { validate } from '../validate.ts';
import { fromGoCron } from './go-cron.ts';
import { namespaceOf, refuse, scalarText, targetOf, type Findings, type SourceObject } from './source.ts';
import { sourceZone } from './source-zone.ts';
import { during, firingsOf, latch, outside, weekOf, type Week } from './week.ts';

const count = scalarText.pipe(z.string().regex(/^\d{1,9}$/, 'must be a whole number')).transform(Number);
const triggersSchema = z.object({
  triggers: z.array(z.object({ type: z.string(), name: scalarText.optional(), metadata: z.unknown().optional() })),
});
const specSchema = z.object({
  scaleTargetRef: z
    .object({
      apiVersion: scalarText.default('apps/v1'),
      kind: scalarText.default('Deployment'),
      name: scalarText,
    })
    .optional(),
  rollout: z.object({ strategy: scalarText.optional() }).optional(),
  rolloutStrategy: scalarText.optional(),
  minReplicaCount: count.default(0),
  maxReplicaCount: count.default(100),
  idleReplicaCount: count.optional(),
  advanced: z.object({ scalingModifiers: z.object({ formula: z.string().optional() }).optional() }).optional(),
});
const cronSchema = z.object({ timezone: scalarText, start: scalarText, end: scalarText, desiredReplicas: count });

const ASKS_FOR_ZERO =
  'asks for 0 replicas, and is left out: a cron trigger only raises the size, and KEDA 2.17 refuses 0. To sleep at that time, add a window with atMost: 0';

interface Floor {
  timeZone: string;
  window: PolicyWindow;
  /** Unless it follows dates. */
  week?: Week;
}

/** Turns a ScaledObject's cron triggers into floors: all of them, or none. */
export function importKeda(origin: SourceObject, findings: Findings): void {
  const { triggers } = validate(triggersSchema, origin.spec);
  const others = triggers.filter(({ type }) => type !== 'cron');
  if (others.length === triggers.length) return;
  const spec = validate(specSchema, origin.spec);
  if (origin.kind === 'ScaledJob') checkScaledJob(spec, others.length);
  const { minReplicaCount: min, maxReplicaCount: max, idleReplicaCount: idle } = spec;
  if (spec.advanced?.scalingModifiers?.formula) refuse('its triggers feed a formula, so they are not floors');
  if (idle !== undefined && others.length > 0) refuse('with idleReplicaCount, a floor would not wake it');

  const floors = triggers.flatMap(({ type, name, metadata }, index): Floor[] => {
    if (type !== 'cron') return [];
    const trigger = validate(cronSchema, metadata);
    const label = name?.slice(0, 63) || `cron-${index + 1}`;
    if (trigger.desiredReplicas === 0) {
      findings.omit(origin, `${label} ${ASKS_FOR_ZERO}`);
      return [];
    }
    const atLeast = Math.min(max, Math.max(trigger.desiredReplicas, min, 1));
    const { when, week } = activeTimes(fromGoCron(trigger.start), fromGoCron(trigger.end));
    const { zone, warnings } = sourceZone(trigger.timezone);
    for (const warning of warnings) findings.omit(origin, warning);
    return [{ timeZone: zone, window: { name: label, ...when, atLeast }, week }];
  });
  if (floors.length === 0) return;

  const namespace = namespaceOf(origin);
  // A floor on the workload lands on its ScaledObject for as long as there is one.
  const { apiVersion, kind, name } =
    others.length === 0
      ? (spec.scaleTargetRef ?? refuse('it has no scaleTargetRef'))
      : { ...origin, ...origin.metadata };
  const targets = [targetOf(namespace, apiVersion, kind, name)];
  let step = 'remove its cron triggers';
  if (others.length === 0) {
    step = `outside its windows, delete it, and give ${kind}/${name} the replicas ${idle ?? min}, in Git too`;
  } else if (min === 0 && others.every(({ type }) => type === 'cpu' || type === 'memory')) {
    // Such triggers never count as active, so only the cron triggers kept it above zero.
    floors.push(...sleepOutside(floors));
    step = 'remove its cron triggers and set minReplicaCount to 1, which KEDA needs for CPU and memory alone';
  }
  for (const timeZone of new Set(floors.map((floor) => floor.timeZone))) {
    const windows = floors.filter((floor) => floor.timeZone === timeZone).map(({ window }) => window);
    findings.drafts.push({ scaler: 'KEDA', origin, timeZone, targets, windows, step });
  }
}

function checkScaledJob({ rollout, rolloutStrategy }: z.output<typeof specSchema>, otherTriggers: number): void {
  if (otherTriggers === 0) refuse('a ScaledJob needs a trigger, and it has only cron triggers: leave it to KEDA');
  if ((rolloutStrategy ?? rollout?.strategy) !== 'gradual')
    refuse(
      'KEDA would delete the running Jobs of this ScaledJob at each edge of a window: set rollout.strategy to gradual',
    );
}

/** A floor wins over a ceiling, so the sleep need only make way for one of them. */
function sleepOutside(floors: readonly Floor[]): Floor[] {
  const { timeZone } = floors.find(({ week }) => week) ?? refuse('it sleeps outside dates, which no window can say');
  const idle = weekOf((minute) => !floors.some((floor) => floor.timeZone === timeZone && floor.week?.[minute]));
  return idle.includes(true) ? [{ timeZone, window: { name: 'idle', ...outside(idle), atMost: 0 } }] : [];
}

/** KEDA counts a trigger as active whenever its next end comes no later than its next start. */
function activeTimes(start: string, end: string): { when: Omit<PolicyWindow, 'name'>; week?: Week } {
  const [starting, ending] = [parseCron(start), parseCron(end)];
  if (![start, end].every((text) => /^\S+ \S+ \* \* [^#L]+$/.test(text))) {
    checkAlternation(starting, ending);
    return { when: { cron: start, untilCron: end } };
  }
  const [starts, ends] = [firingsOf(starting), firingsOf(ending)];
  const onlyStarts = weekOf((minute) => starts[minute] && !ends[minute]);
  // What comes next is what came last, when time runs backwards.
  const fromNow = latch(ends.toReversed(), onlyStarts.toReversed()).toReversed();
  const week = weekOf((minute) => fromNow[(minute + 1) % fromNow.length]);
  if (!week.includes(false)) refuse(`"${start}" to "${end}" is always active: raise minReplicaCount instead`);
  return { when: during(week), week };
}

/** A window runs from each start to the next end. That is what KEDA does only while the two take turns. */
function checkAlternation(starting: CronRule, ending: CronRule): void {
  const [starts, allEnds] = [firingsInYears(starting), firingsInYears(ending)];
  const ends = allEnds.filter((at) => at > (starts[0] ?? Infinity));
  const isInTurn = (end: number, index: number): boolean =>
    (starts[index] ?? Infinity) < end && end < (starts[index + 1] ?? Infinity);
  if (ends.length === 0 || starts.length > ends.length + 1 || !ends.every(isInTurn))
    refuse('the start and the end of a cron trigger that follows dates do not take turns');
}

/** On the local clock, over enough years to meet leap days and every weekday of a date. */
function firingsInYears({ times, firesOn }: CronRule): number[] {
  const days = Array.from({ length: 12 * 366 }, (_, day) => Date.UTC(2024, 0, 1) + day * DAY).filter(firesOn);
  if (days.length * times.length > 100_000) refuse('a cron trigger that follows dates fires too often');
  return days.flatMap((midnight) => times.map((time) => midnight + time));
}
