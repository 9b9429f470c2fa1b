import { attentionList, byline, markdownList, resultsTable, shortTime } from '../holds/markdown.ts';
import { describeCounts, describeRule } from '../holds/results.ts';
import type { Act } from '../policy/state.ts';
import { markdownText } from '../text.ts';
import type { Change, ChangeStatus, Ending } from './change.ts';

const ENDINGS: Readonly<Record<Ending['how'], string>> = {
  expired: 'Reverted on time',
  reverted: 'Reverted early',
  kept: 'Kept for good',
  overridden: 'Ended, as every target was changed, restored or deleted by someone else,',
};

/** The workflow's current details in the Temporal UI. */
export function changeDetails(change: Change, status: ChangeStatus, asked: Act, extensions: readonly Act[]): string {
  const { state, until, ended, targets, counts } = status;
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const next = state === 'ending' ? 'putting the sizes back' : until && !ended && `reverts at ${shortTime(until)}`;
  return [
    markdownList([
      `**Asked:** ${markdownText(describeRule(change.rule))}: ${change.asks}, ${change.hold ? 'for a while' : 'permanently'}${change.dryRun ? ' (dry run)' : ''}`,
      `**Requested** ${byline(asked)}`,
      ...extensions.map((extension) => `**Extended** ${byline(extension)}`),
      ended && `**${ENDINGS[ended.how]}** ${byline(ended)}`,
      `**Result:** ${state === 'applying' ? 'being applied' : describeCounts(counts)}${state === 'waiting' ? '; waiting for Ready pods' : ''}`,
      next ? `**Next:** ${next}` : undefined,
    ]),
    attentionList([], targets),
    total > 0 && resultsTable(targets, total),
  ]
    .filter(Boolean)
    .join('\n\n');
}
