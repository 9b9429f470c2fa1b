import { checkCalendar } from '../calendar/check.ts';
import { scheduleOf } from '../calendar/spans.ts';
import { DAY } from '../duration.ts';
import { groupBy } from '../group-by.ts';
import { POLICY_LIMITS } from '../policies/limits.ts';
import { parsePolicy, type Policy, type PolicyWindow } from '../policies/schema.ts';
import { importDownscaler, type DownscalerOptions } from './downscaler.ts';
import { importKeda } from './keda.ts';
import { importSleepInfo } from './kube-green.ts';
import { describeObject, Findings, namespaceOf, type Draft, type Omission, type SourceObject } from './source.ts';
import { stepsFor } from './steps.ts';

export interface ImportOptions extends DownscalerOptions {
  /** The context that the targets name. */
  cluster?: string;
}

export interface Imported {
  policies: Array<{ policy: Policy; scaler: string; origins: string[] }>;
  omissions: Omission[];
  /** What to switch off, in order. */
  steps: string[];
}

/** The default of the worker's --max-hold. */
const LONGEST_HOLD_DAYS = 90;

/** Policies that do what other scalers' objects ask for. Each is valid; what they lack is in `omissions`. */
export function importPolicies(objects: readonly SourceObject[], options: ImportOptions): Imported {
  const findings = new Findings();
  const homeOf = ({ kind, metadata }: SourceObject): string =>
    kind === 'Namespace' ? metadata.name : (metadata.namespace ?? '');
  for (const neighbours of groupBy(objects, homeOf).values()) {
    importDownscaler(neighbours, options, findings);
    for (const object of neighbours) {
      const { apiVersion, kind } = object;
      if (apiVersion.startsWith('keda.sh/') && /^Scaled(Object|Job)$/.test(kind))
        findings.attempt(object, () => importKeda(object, findings));
      if (kind === 'SleepInfo') findings.attempt(object, () => importSleepInfo(object, neighbours, findings));
    }
  }

  const names = new Set<string>();
  const sameCalendar = ({ scaler, origin, timeZone, windows }: Draft): string =>
    JSON.stringify([scaler, namespaceOf(origin), timeZone, windows]);
  const carried: Draft[] = [];
  const policies = [...groupBy(findings.drafts, sameCalendar).values()].flatMap((drafts) => {
    const [first] = drafts;
    const made = findings.attempt(first.origin, () => policiesOf(drafts, names, options.cluster));
    if (made === undefined) {
      for (const { origin } of drafts.slice(1)) findings.omit(origin, `as for ${describeObject(first.origin)}`);
      return [];
    }
    carried.push(...drafts);
    for (const { name } of first.windows.filter((window) => isTooLong(window, options.now)))
      findings.omit(first.origin, `${name} lasts over ${LONGEST_HOLD_DAYS} days: raise the worker's --max-hold`);
    const origins = [...new Set(drafts.map(({ origin }) => describeObject(origin)))];
    return made.map((policy) => ({ policy, scaler: first.scaler, origins }));
  });
  const omissions = new Map(findings.omissions.map((omission) => [JSON.stringify(omission), omission]));
  return { policies, omissions: [...omissions.values()], steps: stepsFor(carried) };
}

function isTooLong(window: PolicyWindow, now: number): boolean {
  if ((window.from ?? window.untilCron) === undefined) return false;
  // The first span may be nearly over.
  const [first, second] = scheduleOf(window, 'UTC', {}, 0)(now);
  return [first, second].some((span) => span && span.end - span.start > LONGEST_HOLD_DAYS * DAY);
}

function policiesOf(drafts: [Draft, ...Draft[]], names: Set<string>, cluster: string | undefined): Policy[] {
  const [{ origin, timeZone, windows }] = drafts;
  const targets = drafts.flatMap((draft) => draft.targets).map((target) => ({ cluster, ...target }));
  const isForOne = origin.kind !== 'Namespace' && drafts.length === 1 && drafts[0].targets[0]?.name !== undefined;
  const stem = isForOne ? `${namespaceOf(origin)}-${origin.metadata.name}` : namespaceOf(origin);
  return Array.from({ length: Math.ceil(targets.length / POLICY_LIMITS.targets) }, (_, part) => {
    const share = targets.slice(part * POLICY_LIMITS.targets, (part + 1) * POLICY_LIMITS.targets);
    const metadata = { name: freeName(cluster === undefined ? stem : `${stem}-${cluster}`, names) };
    const spec = { timeZone, targets: share, windows };
    const policy = parsePolicy({ apiVersion: 'kubetide.dev/v1', kind: 'ScalingPolicy', metadata, spec });
    checkCalendar(policy);
    return policy;
  });
}

function freeName(wish: string, taken: Set<string>): string {
  const stem = wish
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 58)
    .replace(/-$/, '');
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  taken.add(name);
  return name;
}
