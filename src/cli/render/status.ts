import { describeAsk } from '../../domain/calendar/asked.ts';
import type { ChangeStatus } from '../../domain/changes/change.ts';
import type { FleetInspection, Inspection } from '../../domain/holds/inspection.ts';
import { addLoad, type Load } from '../../domain/holds/load.ts';
import { describeCounts, describeMove, describeSizes } from '../../domain/holds/results.ts';
import type { Act, PolicyStatus } from '../../domain/policy/state.ts';
import { printable } from '../../domain/text.ts';
import { table } from './output.ts';
import { describeLoad, hasTrouble, problemLines, remarks, targetTable } from './results.ts';
import { fromNow, when } from './time.ts';

export interface PolicyView extends PolicyStatus {
  targets: FleetInspection;
}

export interface Overview {
  policies: PolicyView[];
  changes: Array<ChangeStatus & { id: string }>;
  /** Workflows that cannot say how they are. */
  failing: Array<{ id: string; message: string }>;
}

export function overviewLines({ policies, changes, failing }: Overview): string[] {
  const policyRows = policies.map((view) => {
    const { name, state, open, next, targets } = view;
    const upcoming = next ? `${next.windows.join(', ') || 'no window'} ${fromNow(next.at)}` : '';
    const pods = `${totalOf(targets, 'ready')}/${totalOf(targets, 'wanted')}`;
    return [
      name,
      state,
      open.map((window) => window.name).join(', '),
      upcoming,
      totalOf(targets, 'targets'),
      totalOf(targets, 'held'),
      pods,
      describeLoad(addedBy(targets)).replace(/^neither.*/, ''),
    ];
  });
  const changeRows = changes.map(({ id, state, until, by = '', reason = '', targets, counts }) => {
    const [only] = targets;
    const what =
      only && targets.length === 1 && !hasTrouble(counts)
        ? `${only.namespace}/${only.name} ${describeMove(only)}`
        : describeCounts(counts);
    return [id, state, what, until ? fromNow(until) : '', by, reason];
  });
  const troubles = [
    ...policies.flatMap((view) => troubleOf(view).map((line) => `policy/${view.name}: ${line}`)),
    ...changes.flatMap(({ id, targets }) =>
      remarks(targets, ({ error, outcome, note }) => [error?.message, outcome === 'contested' ? note : undefined]).map(
        (line) => `${id}: ${line}`,
      ),
    ),
    ...failing.map(({ id, message }) => `${id}: ${message}`),
  ];
  return paragraphs(
    policies.length === 0
      ? ['No policy is running.']
      : table(['POLICY', 'STATE', 'WINDOWS', 'NEXT', 'TARGETS', 'HELD', 'READY', 'NOW'], policyRows),
    changes.length === 0 ? [] : table(['HOLD', 'STATE', 'CHANGE', 'ENDS', 'BY', 'REASON'], changeRows),
    troubles,
  );
}

export function policyLines(view: PolicyView): string[] {
  const { name, state, applied, paused, open, next, targets: inspection } = view;
  const act = ({ by, at, reason }: Act): string =>
    `${by ? `by ${by} ` : ''}at ${when(at)}${reason ? `: ${reason}` : ''}`;
  const targets = inspection.clusters.flatMap((cluster) => cluster.targets);
  const rows = targetTable(
    targets,
    ['SIZE', 'OWN SIZE', 'READY', 'HELD BY'],
    ({ size, baseline, pods, holds, skipped }) => [
      describeSizes(size),
      describeSizes(baseline),
      pods ? `${pods.ready}/${pods.wanted}` : '',
      skipped ? '(skipped)' : holds.map(({ id }) => id).join(', '),
    ],
    totalOf(inspection, 'targets') + totalOf(inspection, 'skipped'),
  );
  return paragraphs(
    [
      `Policy:    ${name}, ${state}`,
      `Applied:   ${act(applied)}`,
      ...(paused ? [`Paused:    ${act(paused)}`] : []),
      ...(open.length === 0
        ? ['Now:       no window']
        : open.map((window) => `Now:       ${window.name} (${describeAsk(window.ask)}) until ${when(window.until)}`)),
      `Next:      ${next ? `${next.windows.join(', ') || 'no window'} at ${when(next.at)}` : 'nothing is due'}`,
      `Pods:      ${totalOf(inspection, 'ready')} of ${totalOf(inspection, 'wanted')} Ready; holding ${describeLoad(addedBy(inspection))}`,
    ],
    rows,
    [
      ...new Set([
        ...troubleOf(view),
        ...remarks(targets, ({ notes, skipped }) => [skipped && `skipped: ${skipped}`, ...notes]),
      ]),
    ],
  );
}

function troubleOf({ problems, clusters, attention }: PolicyView): string[] {
  const serious = attention.filter(
    ({ outcome }) => outcome === 'failed' || outcome === 'contested' || outcome === 'waiting',
  );
  return [
    ...problemLines([...problems, ...clusters.flatMap((cluster) => cluster.problems)]),
    ...remarks(serious, ({ outcome, error, note }) => [
      error?.message ?? (outcome === 'waiting' ? `waits ${note ?? 'for its turn'}` : note),
    ]),
  ];
}

export function totalOf({ clusters }: FleetInspection, key: keyof Inspection['totals']): number {
  return clusters.reduce((sum, { totals }) => sum + totals[key], 0);
}

function addedBy({ clusters }: FleetInspection): Load {
  const sum = { pods: 0, cpu: 0, memory: 0 };
  for (const { added } of clusters) addLoad(sum, added, 1);
  return sum;
}

function paragraphs(...blocks: ReadonlyArray<readonly string[]>): string[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, index) => [...(index > 0 ? [''] : []), ...block.map((line) => printable(line))]);
}
