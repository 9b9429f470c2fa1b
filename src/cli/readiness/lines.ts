// What commands say about leads, about what will not fit, and about what is not Ready.
import { AUTO } from '../../domain/calendar/ask.ts';
import type { PolicyWindow } from '../../domain/policies/schema.ts';
import { describeDiagnosis } from '../../domain/readiness/causes.ts';
import { describeShortfall, type Fit } from '../../domain/readiness/fit.ts';
import { describeLead, type Lead } from '../../domain/readiness/leads.ts';
import { describeNotReady, type Outlook, type ReadinessStatus } from '../../domain/readiness/state.ts';
import type { ShownTarget } from '../../domain/inspect/inspection.ts';
import { HPA_KIND } from '../../domain/holds/scalable.ts';
import { fewOf } from '../../domain/markdown.ts';
import { plural, printable } from '../../domain/text.ts';
import { describeLoad, remarks } from '../holds/result-lines.ts';
import { when } from '../support/time.ts';

const MOST_LINES = 20;

export function leadLines(leads: readonly Lead[] = []): string[] {
  const namesCluster = new Set(leads.map(({ cluster }) => cluster)).size > 1;
  const lines = leads
    .toSorted((a, b) => b.lead - a.lead)
    .map((one) => `${one.window} in ${namesCluster ? `${one.cluster}/` : ''}${one.namespace}: ${describeLead(one)}`);
  return fewOf(lines, MOST_LINES).map((line) => printable(`Lead:      ${line}`));
}

/** A paragraph of `plan`, with the empty line before it. */
export function outlookLines({ fit, leads }: Outlook, windows: readonly PolicyWindow[]): string[] {
  const unknown = windows.filter(({ name, lead }) => lead === AUTO && !leads.some(({ window }) => window === name));
  const lines = [
    ...fewOf([...new Set(fitLines(fit))], MOST_LINES),
    ...leadLines(leads),
    ...unknown.map(({ name }) =>
      printable(`Lead:      ${name}: none yet, since no running pod tells how long it takes`),
    ),
  ];
  return lines.length === 0 ? [] : ['', ...lines];
}

/** What a running policy has found. A late target that has just been read is shown as it is now. */
export function readinessLines(
  { notReady = [], willNotFit = [], fitSkipped = [] }: ReadinessStatus,
  targets: readonly ShownTarget[],
): string[] {
  const now = new Map(targets.filter((target) => target.notReady).map((target) => [keyOf(target), target]));
  const late = notReady.map((target) => {
    const { pods, notReady: diagnosis } = now.get(keyOf(target)) ?? {};
    return pods && diagnosis ? { ...target, detail: undefined, ...diagnosis, ready: pods.ready } : target;
  });
  const unfit = willNotFit.map(
    (one) => `the window ${one.window} will not fit at ${when(one.at)}: ${describeShortfall(one)}`,
  );
  return [
    ...remarks(late, (target) => [describeNotReady(target)]),
    ...fewOf(unfit, MOST_LINES),
    ...fitSkipped.map(({ cluster, message }) => `the check of quotas in ${cluster} was skipped: ${message}`),
  ];
}

/** Why pods are missing now, for the targets that are not among the late ones. */
export function shortageLines({ notReady: late = [] }: ReadinessStatus, targets: readonly ShownTarget[]): string[] {
  const listed = new Set(late.map(keyOf));
  return remarks(
    targets.filter((target) => !listed.has(keyOf(target))),
    ({ pods, notReady }) => [
      pods && notReady && `${pods.ready} of ${pods.wanted} pods are Ready: ${describeDiagnosis(notReady)}`,
    ],
  );
}

/** A late target is a workload, where a policy may select its scaler. */
function keyOf({
  cluster,
  namespace,
  kind,
  name,
  partner,
}: Pick<ShownTarget, 'cluster' | 'namespace' | 'kind' | 'name' | 'partner'>): string {
  const isScaler = kind === HPA_KIND || kind === 'ScaledObject';
  return `${cluster} ${namespace} ${isScaler ? partner : `${kind}/${name}`}`;
}

/** What each window, or a resize, adds, beside what the nodes have free. */
export function fitLines(fits: readonly Fit[]): string[] {
  return fits.map(({ cluster, window, closes, adds, free, skipped }) => {
    const amounts =
      free && `${Number(free.cpu.toFixed(1))} cores and ${Number((free.memory / 2 ** 30).toFixed(1))} GiB`;
    let room = `The check of the nodes was skipped: ${skipped.nodes}.`;
    if (free !== undefined)
      room =
        free.nodes === 0
          ? 'No node is Ready there now.'
          : `Free now on ${plural(free.nodes, 'node')} there: ${amounts}.`;
    const what = window === undefined ? 'It' : `The ${closes ? 'end of the ' : ''}window ${window}`;
    return printable(`${what} ${describeLoad(adds) ?? 'adds pods'} in ${cluster}. ${room}`);
  });
}

/** What is in the way. That the quotas could not be read is a warning too: nothing says that it will fit. */
export function fitWarnings(fits: readonly Fit[]): string[] {
  const warnings = fits.flatMap(({ cluster, window, shortfalls, skipped }) => [
    ...shortfalls.map(
      (one) =>
        `${window === undefined ? 'it' : `the window ${window}`} will not fit in ${cluster}: ${describeShortfall(one)}`,
    ),
    ...(skipped.quotas === undefined ? [] : [`the check of quotas in ${cluster} was skipped: ${skipped.quotas}`]),
  ]);
  return fewOf([...new Set(warnings)], 2 * MOST_LINES);
}
