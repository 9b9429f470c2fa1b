// What the loop shows in the Temporal UI.
import { byline, detailsPage, markdownList, MOST_ROWS } from '../markdown.ts';
import { shortTime } from '../instant.ts';
import { markdownText, plural, someOf, truncate } from '../text.ts';
import { isRoutine, type LoopStatus, type WatchReport, type ScaleOrder } from './loop.ts';
import { keyOf } from './names.ts';

const BLOCKS_SHOWN = 5;

/** The workflow's current details. */
export function detailsOf({ options, configured, problem, blocked, recent }: LoopStatus): string {
  const waiting = blocked.filter(isRoutine);
  const troubled = blocked.filter((block) => !isRoutine(block));
  const attention = [
    ...(problem === undefined ? [] : [`No autoscaler can be read: ${markdownText(problem)}`]),
    ...describeBlocks(troubled),
  ];
  const { interval, tolerance, scaleUpDelay, scaleDownDelay } = options;
  return detailsPage([
    markdownList([
      `**Now:** ${plural(troubled.length, 'autoscaler')} blocked, ${waiting.length} waiting`,
      `**Next:** a pass every ${markdownText(interval)} scales each target whose metrics ask for it. \`kubetide autoscaler explain NAME\` shows them`,
      `**Configured** ${byline(configured)}`,
      `**Defaults:** tolerance ${tolerance}, delays of ${markdownText(scaleUpDelay)} up and ${markdownText(scaleDownDelay)} down`,
    ]),
    attention.length > 0 && `**Needs a look**\n\n${markdownList(attention)}`,
    recent.length > 0 && `**Latest decisions**\n\n${markdownList(recent.slice(0, MOST_ROWS).map(describeDecision))}`,
    waiting.length > 0 && `**Waiting**\n\n${markdownList(describeBlocks(waiting))}`,
  ]);
}

function describeBlocks(blocks: LoopStatus['blocked']): string[] {
  const lines = blocks
    .slice(0, BLOCKS_SHOWN)
    .map(
      ({ autoscaler, code, reason, since }) =>
        `${markdownText(autoscaler)}: **${code}** since ${shortTime(since)}: ${markdownText(reason)}`,
    );
  return blocks.length > lines.length ? [...lines, `and ${blocks.length - lines.length} more`] : lines;
}

function describeDecision(decision: LoopStatus['recent'][number]): string {
  const { at, autoscaler, from, to, reason } = decision;
  const outcome = decision.outcome === 'scaled' ? '' : `, **${decision.outcome}:** ${markdownText(decision.cause)}`;
  return `${shortTime(at)}, ${markdownText(autoscaler)}: **${from} → ${to}** for ${markdownText(reason)}${outcome}`;
}

/** The summary of a watch. A block runs no activity of its own, so the watch that follows it tells of it. */
export function watchSummary(last: WatchReport | undefined): string {
  if (last?.problem !== undefined) return 'Wait until the autoscalers can be read';
  const changes = (last?.changes ?? []).map(
    ({ autoscaler, block }) => `${truncate(autoscaler, 60)} is ${block ? `blocked (${block.code})` : 'free again'}`,
  );
  return changes.length === 0 ? 'Watch the metrics' : `Watch the metrics; ${someOf(changes, 2)}`;
}

export function scaleSummary(order: ScaleOrder): string {
  return `Scale ${truncate(keyOf(order), 70)} from ${order.from} to ${order.to}: ${order.reason}`;
}
