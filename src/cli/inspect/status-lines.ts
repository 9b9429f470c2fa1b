import { describeAsk } from '../../domain/calendar/asked.ts';
import type { ChangeStatus } from '../../domain/changes/change.ts';
import { describeCounts, describeMove, describeSizes, describeWait } from '../../domain/holds/results.ts';
import type { DatedAttribution } from '../../domain/attribution.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
import { printable } from '../../domain/text.ts';
import { agentLines, type Selection } from './selection.ts';
import { describeNextEdge } from '../policies/window-lines.ts';
import { describeOwnSize } from './hold-lines.ts';
import { table } from '../support/output.ts';
import { describeLoad, hasTrouble, problemLines, remarks, targetTable } from '../holds/result-lines.ts';
import { fromNow, when } from '../support/time.ts';
import { leadLines, readinessLines, shortageLines } from '../readiness/lines.ts';

export type PolicyView = PolicyStatus & Selection;

export interface Overview {
  policies: PolicyView[];
  changes: Array<ChangeStatus & { id: string }>;
  /** Workflows that cannot say how they are. */
  failing: Array<{ id: string; message: string }>;
}

export function overviewLines({ policies, changes, failing }: Overview): string[] {
  const policyRows = policies.map((view) => {
    const { name, state, open, next, totals, added } = view;
    const upcoming = next ? `${describeNextEdge(view)} ${fromNow(next.at)}` : '';
    return [
      name,
      state,
      open.map((window) => window.name).join(', '),
      upcoming,
      totals.targets,
      totals.held,
      `${totals.ready}/${totals.wanted}`,
      describeLoad(added) ?? '',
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
      : table(['POLICY', 'STATE', 'WINDOWS', 'NEXT', 'TARGETS', 'HELD', 'READY', 'EFFECT'], policyRows),
    changes.length === 0 ? [] : table(['HOLD', 'STATE', 'CHANGE', 'ENDS', 'BY', 'REASON'], changeRows),
    troubles,
  );
}

export function policyLines(view: PolicyView): string[] {
  const { name, state, applied, paused, open, next, targets, totals, added } = view;
  const byline = ({ by, at, reason }: DatedAttribution): string =>
    `${by ? `by ${by} ` : ''}at ${when(at)}${reason ? `: ${reason}` : ''}`;
  const load = describeLoad(added);
  const rows = targetTable(
    targets,
    ['SIZE', 'OWN SIZE', 'READY', 'HELD BY'],
    ({ size, baseline, pods, holds, skipped }) => [
      describeSizes(size),
      describeOwnSize(baseline),
      pods ? `${pods.ready}/${pods.wanted}` : '',
      skipped ? '(skipped)' : holds.map(({ id }) => id).join(', '),
    ],
    totals.targets + totals.skipped,
  );
  return paragraphs(
    [
      `Policy:    ${name}, ${state}`,
      `Applied:   ${byline(applied)}`,
      ...(paused ? [`Paused:    ${byline(paused)}`] : []),
      ...(open.length === 0
        ? ['Now:       no window is open']
        : open.map((window) => `Now:       ${window.name} (${describeAsk(window.ask)}) until ${when(window.until)}`)),
      `Next:      ${next ? `${describeNextEdge(view)} at ${when(next.at)}` : 'no window is due to open or close'}`,
      ...leadLines(view.leads),
      `Pods:      ${totals.ready} of ${totals.wanted} Ready${load ? `; the policy now ${load}` : ''}`,
    ],
    rows,
    [
      ...new Set([
        ...troubleOf(view),
        ...shortageLines(view, targets),
        ...remarks(targets, ({ notes, skipped }) => [skipped && `skipped: ${skipped}`, ...notes]),
        ...agentLines(view.agents, view.policy.spec.windows),
      ]),
    ],
  );
}

function troubleOf(view: PolicyView): string[] {
  const { problems, clusters, attention } = view;
  const serious = attention.filter(
    ({ outcome }) => outcome === 'failed' || outcome === 'contested' || outcome === 'waiting',
  );
  return [
    ...new Set(problemLines([...problems, ...clusters.flatMap((cluster) => cluster.problems)])),
    ...remarks(serious, ({ outcome, error, note }) => [
      error?.message ?? (outcome === 'waiting' ? describeWait(note) : note),
    ]),
    ...readinessLines(view, view.targets),
  ];
}

function paragraphs(...blocks: ReadonlyArray<readonly string[]>): string[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, index) => [...(index > 0 ? [''] : []), ...block.map((line) => printable(line))]);
}
