// What the controller shows in the Temporal UI.
import { byline, detailsPage, markdownList, MOST_ROWS } from '../markdown.ts';
import { shortTime } from '../instant.ts';
import { markdownText, truncate } from '../text.ts';
import { describeOptions, describeOverview } from './status.ts';
import type { ScheduleNote, SchedulesReport, SchedulesStatus } from './status.ts';

const PROBLEMS_SHOWN = 5;

/** The workflow's current details. */
export function detailsOf({ options, configured, overview, changes }: SchedulesStatus): string {
  const { problems = [], problemCount = 0, next } = overview ?? {};
  const attention = problems.slice(0, PROBLEMS_SHOWN).map(describeNote);
  const others = problemCount - attention.length;
  const latest = changes.slice(0, MOST_ROWS).map((change) => `${shortTime(change.at)}, ${describeNote(change)}`);
  const coming = next && `${markdownText(next.subject)} ${next.message} at ${shortTime(next.at)}`;
  return detailsPage([
    markdownList([
      `**Now:** ${overview ? describeOverview(overview) : 'the cluster is being read'}`,
      overview && `**Next:** ${coming ?? 'no schedule begins or ends within a week'}`,
      `**Configured** ${byline(configured)}`,
      `**Defaults:** ${markdownText(describeOptions(options))}`,
    ]),
    problemCount > 0 && `**Needs a look**\n\n${markdownList([...attention, others > 0 && `and ${others} more`])}`,
    latest.length > 0 && `**Latest changes**\n\n${markdownList(latest)}`,
  ]);
}

function describeNote({ subject, message }: ScheduleNote): string {
  return `${markdownText(subject)}: ${markdownText(truncate(message, 400))}`;
}

/** The summary of the activity that follows a report. What an activity will change is not known when it begins. */
export function followSummary(last: SchedulesReport | undefined): string {
  const [change] = last?.changes ?? [];
  if (last === undefined) return 'Follow the schedules';
  if (change === undefined) return `Follow ${describeOverview(last.overview)}`;
  const others = last.changeCount > 1 ? `, and ${last.changeCount - 1} more` : '';
  return `Follow on, after ${change.subject} ${change.message}${others}`;
}
