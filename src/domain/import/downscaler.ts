import * as z from 'zod';
import type { PolicyTarget, PolicyWindow } from '../policies/schema.ts';
import { didYouMean } from '../suggest.ts';
import { downtimeOf, type CalendarOptions, type Downtime } from './downscaler-calendar.ts';
import type { Annotations, AnnotationLevels } from './downscaler-rules.ts';
import { isOwned, namespaceOf, refuse, targetOf, type Findings, type SourceObject } from './source.ts';

/** Besides its dialect, what the downscaler's own flags and variables say. */
export interface DownscalerOptions extends CalendarOptions {
  defaultUptime?: string;
  defaultDowntime?: string;
  downtimeReplicas?: number;
  /** The kinds that follow their namespace and the defaults. */
  kinds: readonly string[];
}

/** The kinds that both downscalers and policies scale, by their names in `--include-resources`. */
export const DOWNSCALER_KINDS: ReadonlyMap<string, string> = new Map([
  ['deployments', 'Deployment'],
  ['statefulsets', 'StatefulSet'],
  ['cronjobs', 'CronJob'],
  ['horizontalpodautoscalers', 'HorizontalPodAutoscaler'],
  ['scaledobjects', 'ScaledObject'],
  ['rollouts', 'Rollout'],
  ['stacks', 'Stack'],
]);

const PREFIX = 'downscaler/';
const SCHEDULING = ['uptime', 'downtime', 'upscale-period', 'downscale-period', 'force-uptime', 'force-downtime'];
const READ = [...SCHEDULING, 'exclude', 'exclude-until', 'downtime-replicas', 'downscale-replicas'];
const ORIGINAL = 'original-replicas';
/** What the downscalers' defaults leave alone. */
const OWN_NAMESPACES = new Set(['kube-system', 'kube-downscaler']);

const specSchema = z
  .object({
    replicas: z.number().optional(),
    template: z
      .object({ metadata: z.object({ annotations: z.record(z.string(), z.unknown()) }) })
      .optional()
      .catch(undefined),
  })
  .catch({});

/** Turns the annotations of one namespace's objects, the Namespace among them, into drafts. */
export function importDownscaler(objects: SourceObject[], options: DownscalerOptions, findings: Findings): void {
  const home = objects.find(({ kind }) => kind === 'Namespace');
  const isSpared = objects.some(({ kind, metadata }) =>
    OWN_NAMESPACES.has(kind === 'Namespace' ? metadata.name : (metadata.namespace ?? '')),
  );
  const defaults = isSpared ? {} : { uptime: options.defaultUptime, downtime: options.defaultDowntime };
  const levelsOf = (own: Annotations): AnnotationLevels => [own, home ? annotationsOf(home) : {}, defaults];
  const calendars = new Map<string, Downtime>();
  const draft = (origin: SourceObject, own: Annotations, kind: string, target: () => PolicyTarget): boolean => {
    const isMade = findings.attempt(origin, () => {
      const key = JSON.stringify(READ.map((name) => own[name]));
      const calendar = calendars.get(key) ?? downtimeOf(levelsOf(own), options);
      calendars.set(key, calendar);
      if (calendar.windows.length === 0) return false;
      if (![...DOWNSCALER_KINDS.values()].includes(kind)) refuse(`a policy cannot scale a ${kind}`);
      const ask = askOf(kind, replicasIn(levelsOf(own)) ?? String(options.downtimeReplicas ?? 0));
      if (kind === 'ScaledObject' && ask.atMost !== 0)
        findings.omit(origin, `it was paused at ${ask.atMost} in downtime; the policy makes that its maximum`);
      const windows = calendar.windows.map((window) => (window.awake ? window : { ...window, ...ask }));
      if (ask.min !== undefined && windows.some(({ awake }) => awake))
        refuse("a one-off uptime cannot lift an HPA's lowered minimum");
      findings.drafts.push({ scaler: 'kube-downscaler', origin, ...calendar, windows, targets: [target()] });
      return true;
    });
    return isMade === true;
  };

  // A kind is selected as a whole, so that new workloads follow, unless one of its objects makes an exception.
  const isScheduled = levelsOf({}).some((level) => SCHEDULING.some((key) => level[key] !== undefined));
  const wholeKinds = new Map<string, boolean>();
  for (const kind of isScheduled ? options.kinds : []) {
    const origin = home ?? objects.find((object) => object.kind === kind);
    const exception = objects.find((object) => object.kind === kind && hasOwnRules(object));
    if (origin === undefined) continue;
    if (exception === undefined) {
      wholeKinds.set(
        kind,
        draft(origin, {}, kind, () => ({ namespace: namespaceOf(origin), kind })),
      );
    } else {
      const cause = `${kind}/${exception.metadata.name} has rules of its own, so each ${kind} is named`;
      findings.omit(origin, `${cause}, and a new one will not follow. To cover those, use a label and a selector`);
    }
  }

  for (const object of objects) {
    const { apiVersion, kind, metadata } = object;
    reportUnread(object, findings);
    if (object === home) continue;
    const follows = isScheduled && options.kinds.includes(kind);
    const target = (): PolicyTarget => targetOf(namespaceOf(object), apiVersion, kind, metadata.name);
    // Controllers copy annotations to what they own, as a Deployment does to its ReplicaSets.
    const isCandidate = !isOwned(object) && kind !== 'Pod' && (follows || hasOwnRules(object));
    const isCovered = isOwned(object) ? false : wholeKinds.get(kind);
    const isTaken = isCovered ?? (isCandidate && draft(object, annotationsOf(object), kind, target));
    if (isOwned(object) && follows) findings.omit(object, 'another controller owns it, so policies leave it alone');
    if (
      annotationsOf(object)[ORIGINAL] !== undefined &&
      kind !== 'ReplicaSet' &&
      !(isTaken && canBeAdopted(object, home))
    )
      findings.omit(object, 'it is scaled down now, and no policy will bring it back: let the downscaler do so first');
  }
}

function annotationsOf({ metadata }: SourceObject): Annotations {
  const entries = Object.entries(metadata.annotations).filter(([key]) => key.startsWith(PREFIX));
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(PREFIX.length), value]));
}

function hasOwnRules(object: SourceObject): boolean {
  return Object.keys(annotationsOf(object)).some((key) => READ.includes(key));
}

/** The size in downtime, from the nearest level that gives one. */
function replicasIn(levels: readonly Annotations[]): string | undefined {
  return levels.map((level) => level['downtime-replicas'] ?? level['downscale-replicas']).find(Boolean);
}

function askOf(kind: string, text: string): Pick<PolicyWindow, 'atMost' | 'min'> {
  if (text.endsWith('%'))
    refuse('the downscalers scale only PodDisruptionBudgets to a percentage, so no policy scales this down either');
  if (!/^\d{1,9}$/.test(text)) refuse(`its replicas in downtime, ${JSON.stringify(text)}, are not a whole number`);
  if (kind !== 'HorizontalPodAutoscaler') return { atMost: kind === 'CronJob' ? 0 : Number(text) };
  return Number(text) > 0 ? { min: Number(text) } : refuse('an HPA needs downscaler/downtime-replicas of 1 or more');
}

/** Policies see that an object is scaled down by its own annotations and its namespace's. */
function canBeAdopted(object: SourceObject, home: SourceObject | undefined): boolean {
  const down = [0, Number(replicasIn([annotationsOf(object), home ? annotationsOf(home) : {}]))];
  if (object.kind !== 'ScaledObject') return down.includes(specSchema.parse(object.spec).replicas ?? 0);
  const paused = Number(object.metadata.annotations['autoscaling.keda.sh/paused-replicas']);
  return annotationsOf(object)[ORIGINAL] === '-1' && down.includes(paused);
}

function reportUnread(object: SourceObject, findings: Findings): void {
  const level = annotationsOf(object);
  for (const key of isOwned(object) ? [] : Object.keys(level)) {
    if (!READ.includes(key) && key !== ORIGINAL)
      findings.omit(object, `${PREFIX}${key} has no counterpart.${didYouMean(key, READ)}`);
  }
  const pods = specSchema.parse(object.spec).template?.metadata.annotations;
  if ((object.kind === 'Pod' ? level['force-uptime'] : pods?.[`${PREFIX}force-uptime`]) !== undefined)
    findings.omit(object, 'a pod cannot force uptime. Have it run "kubetide wake"');
}
