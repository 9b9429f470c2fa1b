import { markdownText } from '../text.ts';
import type { LoopStatus } from './loop.ts';

const MOST_SHOWN = 10;

/** The loop's page in the Temporal UI, in Markdown. */
export function detailsOf({ cluster = '', problem, blocked, recent }: LoopStatus): string {
  const decisions = recent.slice(0, MOST_SHOWN).map((one) => {
    const outcome = one.outcome === 'scaled' ? '' : ` (${one.outcome}: ${markdownText(one.cause)})`;
    return `- ${one.at} ${markdownText(one.autoscaler)} from ${one.from} to ${one.to}: ${markdownText(one.reason)}${outcome}`;
  });
  const blocks = blocked
    .slice(0, MOST_SHOWN)
    .map(({ autoscaler, code, reason }) => `- ${markdownText(autoscaler)} ${code}: ${markdownText(reason)}`);
  return [
    `Runs the autoscalers of ${markdownText(cluster)}.`,
    'Next: it scales a target when its metrics ask for that. `kubetide autoscaler explain NAME` shows them.',
    ...(problem === undefined ? [] : [`**They cannot be read:** ${markdownText(problem)}`]),
    ...(decisions.length === 0 ? [] : ['**Latest decisions**', decisions.join('\n')]),
    ...(blocks.length === 0 ? [] : [`**Blocked: ${blocked.length}**`, blocks.join('\n')]),
  ].join('\n\n');
}
