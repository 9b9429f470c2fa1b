import { describeAsk } from '../calendar/asked.ts';
import { attentionList, byline, markdownList, resultsTable, shortTime } from '../holds/markdown.ts';
import type { TargetResult } from '../holds/claim.ts';
import { describeCounts, mostTelling, toIso } from '../holds/results.ts';
import { markdownText } from '../text.ts';
import {
  nextEdge,
  windowsInForce,
  type ClusterStatus,
  type Moment,
  type PolicyState,
  type PolicyStatus,
} from './state.ts';

export interface LastChange {
  at: string;
  targets: TargetResult[];
  total: number;
}

const ATTENTION_BYTES = 30_000;

export function policyStatus(
  state: PolicyState,
  moment: Moment,
  progress: ReadonlyArray<ClusterStatus & { targets: TargetResult[] }>,
  now: number,
): PolicyStatus {
  const { policy, applied, paused, removing } = state;
  const open = windowsInForce(state, moment, now);
  const edge = nextEdge(state, moment, now);
  const afterwards =
    paused === undefined
      ? (moment.next?.windows ?? [])
      : open.filter(({ until }) => until !== edge).map(({ name }) => name);
  const notable = progress.flatMap(({ targets }) =>
    targets.filter(({ outcome, note }) => note !== undefined || (outcome !== 'changed' && outcome !== 'unchanged')),
  );
  return {
    name: policy.metadata.name,
    state: removing === undefined ? (paused === undefined ? 'running' : 'paused') : 'removing',
    policy,
    applied,
    paused: paused && { at: paused.at, by: paused.by, reason: paused.reason },
    open: open.map(({ name, ask, until }) => ({ name, ask, until: toIso(until) })),
    next: edge === undefined ? null : { at: toIso(edge), windows: afterwards },
    settled: progress.every(({ settled }) => settled),
    clusters: progress.map(({ cluster, settled, held, counts, problems }) => ({
      cluster,
      settled,
      held,
      counts,
      problems: problems.slice(0, 5),
    })),
    attention: mostTelling(notable, ATTENTION_BYTES),
    problems: moment.problems,
  };
}

/** The workflow's current details in the Temporal UI. */
export function policyDetails(status: PolicyStatus, moment: Moment, last: LastChange | undefined): string {
  const { state, applied, paused, open, next, clusters, attention, problems } = status;
  const windows = (names: readonly string[]): string => names.map(markdownText).join(', ') || 'no window';
  const localTime =
    paused === undefined && moment.next
      ? ` (${moment.next.localTime}, ${markdownText(status.policy.spec.timeZone)})`
      : '';
  const holding = open.map(
    ({ name, ask, until }) => `${markdownText(name)} (${describeAsk(ask)}) until ${shortTime(until)}`,
  );
  return [
    markdownList([
      state === 'removing' && '**Being deleted:** putting the sizes back',
      paused && `**Paused** ${byline(paused)}`,
      `**Now:** ${holding.join('; ') || 'no window is open'}`,
      `**Next:** ${next === null ? 'nothing is due' : `${windows(next.windows)} from ${shortTime(next.at)}${localTime}`}`,
      `**Applied** ${byline(applied)}`,
      ...clusters
        .slice(0, 20)
        .map(
          ({ cluster, held, counts }) =>
            `**Cluster** ${markdownText(cluster)}: ${held} held; ${describeCounts(counts)}`,
        ),
    ]),
    attentionList([...problems, ...clusters.flatMap((cluster) => cluster.problems)], attention),
    last && `**Last change,** ${shortTime(last.at)}\n\n${resultsTable(last.targets, last.total)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
