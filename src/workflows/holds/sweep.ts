import { continueAsNew, patched, setCurrentDetails, sleep, workflowInfo } from '@temporalio/workflow';
import { SECOND } from '../../domain/duration.ts';
import type { SweepStatus } from '../../domain/holds/sweep.ts';
import { MOST_ROWS } from '../../domain/markdown.ts';
import { attentionList, resultsList } from '../../domain/holds/details.ts';
import { shortTime, toIso } from '../../domain/instant.ts';
import { markdownText } from '../../domain/text.ts';
import { locally, persistently } from '../support/calls.ts';
import { workflow } from '../support/failures.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { unless } from '../support/interrupt.ts';
import { onStatus } from '../support/messages.ts';
import { watch } from '../watch/watch.ts';
import { backOff } from '../../domain/back-off.ts';
import { sweepStatusQuery } from './messages.ts';

/** Releases the holds whose time has passed and whose owners are gone. Workers keep one running for each cluster. */
export const sweep = workflow(async (where: unknown, status: SweepStatus = { restored: 0 }): Promise<never> => {
  onStatus(sweepStatusQuery, () => status);
  const cluster = await locally('Find the cluster').resolveCluster(where);
  const { context } = cluster;

  for (let fruitless = 0; !shouldContinueAsNew();) {
    setCurrentDetails(detailsOf(context, status));
    const found = await unless(
      // Roll calls lengthen the history while it waits.
      () => shouldContinueAsNew() && patched('sweep-continues-while-waiting'),
      () => watch(cluster, `Watch ${context} for holds that nobody will release`, 'watchStrays', { context }),
    );
    if (found === undefined) break;
    const { targets, counts } = await persistently(cluster, `Release them in ${context}`).sweepStrays({
      context,
      sweeper: workflowInfo().workflowId,
    });
    status.restored += counts.changed;
    if (targets.length > 0)
      status.last = { at: toIso(Date.now()), targets: targets.slice(0, MOST_ROWS), total: targets.length };

    // An object that cannot be written is tried less and less often, but no other waits long for that.
    fruitless = counts.failed > 0 || targets.length === 0 ? fruitless + 1 : 0;
    if (fruitless > 0)
      await sleep(backOff({ first: SECOND / 2, longest: 10 * SECOND }, fruitless - 1), {
        summary: 'Before trying again',
      });
  }
  return continueAsNew<typeof sweep>(where, status);
});

function detailsOf(context: string, { restored, last }: SweepStatus): string {
  return [
    `Releases holds in ${markdownText(context)} whose time has passed and whose workflow is gone. Sizes put back so far: ${restored}.`,
    last && attentionList([], last.targets),
    last && `**Last sweep,** ${shortTime(last.at)}\n\n${resultsList(last.targets, last.total)}`,
    '**Next:** it waits for such a hold. Workers start it again if it is stopped.',
  ]
    .filter(Boolean)
    .join('\n\n');
}
