// A policy's pods, as its status and its page in the Temporal UI show them.
import type { Counts } from '../holds/claim.ts';
import { nameOf } from '../holds/scalable.ts';
import { shortTime } from '../instant.ts';
import { fewOf, markdownList, MOST_ROWS } from '../markdown.ts';
import { fitting } from '../payload.ts';
import type { PolicyStatus } from '../policies/state.ts';
import { markdownText } from '../text.ts';
import { describeShortfall } from './fit.ts';
import { describeLead, maxLeadOf } from './leads.ts';
import { describeNotReady, leadsIn, type ReadinessState, type ReadinessStatus } from './state.ts';

type States = ReadonlyArray<readonly [context: string, state: ReadinessState]>;

const LIST_BYTES = { leads: 150_000, problems: 30_000 };
/** Of all clusters' states together, when a workflow continues as new. */
const CARRIED_BYTES = 400_000;

export function withReadiness(status: PolicyStatus, states: States): PolicyStatus {
  if (states.length === 0) return status;
  const maxLead = maxLeadOf(status.policy.spec);
  const listOf = <Item>(
    bytes: number,
    itemsIn: (cluster: string, state: ReadinessState) => Item[],
  ): Item[] | undefined => {
    const items = fitting(
      states.flatMap(([cluster, state]) => itemsIn(cluster, state)),
      bytes,
    );
    return items.length === 0 ? undefined : items;
  };
  const late = new Map(states.map(([cluster, state]) => [cluster, state.late.length]));
  return {
    ...status,
    clusters: status.clusters.map((one) => ({ ...one, counts: withLate(one.counts, late.get(one.cluster) ?? 0) })),
    leads: listOf(LIST_BYTES.leads, (cluster, state) => leadsIn(cluster, state, maxLead)),
    notReady: listOf(LIST_BYTES.problems, (cluster, state) => state.late.map((one) => ({ cluster, ...one }))),
    willNotFit: listOf(LIST_BYTES.problems, (cluster, state) => state.shortfalls.map((one) => ({ cluster, ...one }))),
    fitSkipped: listOf(LIST_BYTES.problems, (cluster, { skipped }) => (skipped ? [{ cluster, message: skipped }] : [])),
  };
}

/** A late target counts as `notReady` in place of `changed` or `unchanged`. */
function withLate(counts: Counts, late: number): Counts {
  const changed = Math.min(late, counts.changed);
  const unchanged = Math.min(late - changed, counts.unchanged);
  return { ...counts, notReady: late, changed: counts.changed - changed, unchanged: counts.unchanged - unchanged };
}

/** Each cluster's state, cut to its share of one payload. */
export function toCarry(states: States): Array<[string, ReadinessState]> {
  const share = CARRIED_BYTES / states.length;
  return states.map(([context, state]) => [
    context,
    {
      ...state,
      startUps: fitting(state.startUps, share / 2),
      rising: fitting(state.rising, share / 4),
      late: fitting(state.late, share / 4),
      shortfalls: fitting(state.shortfalls, share / 8),
    },
  ]);
}

/** Sections of Markdown. */
export function readinessDetails({
  notReady = [],
  willNotFit = [],
  fitSkipped = [],
  leads = [],
}: ReadinessStatus): string[] {
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length === 0 ? [] : [`**${title}**\n\n${markdownList(fewOf(lines, MOST_ROWS / 2))}`];
  return [
    ...section(
      'Not Ready in time',
      notReady.map((one) => markdownText(`${nameOf(one)} in ${one.namespace}: ${describeNotReady(one)}`)),
    ),
    ...section(
      'Will not fit',
      willNotFit.map(
        (one) => `${markdownText(one.window)} at ${shortTime(one.at)}: ${markdownText(describeShortfall(one))}`,
      ),
    ),
    ...section(
      'Quotas were not checked',
      fitSkipped.map(({ cluster, message }) => markdownText(`${cluster}: ${message}`)),
    ),
    ...section(
      'Leads',
      leads.map((one) => `${markdownText(one.window)} in ${markdownText(one.namespace)}: ${describeLead(one)}`),
    ),
  ];
}
