import { continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import { markdownText } from '../../domain/text.ts';
import { locally } from '../support/calls.ts';
import { stopIfCancelled } from '../support/cancellation.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { workflow } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { watch } from './watch.ts';

/** Has one worker run a cluster's never-ending jobs. Workers keep one running for each cluster. */
export const watchCluster = workflow(async (where: unknown): Promise<never> => {
  const cluster = await locally('Find the cluster').resolveCluster(where);
  const { context } = cluster;
  setCurrentDetails(
    `Has one worker follow kubetide's own records in ${markdownText(context)}. Workers start it again if it is stopped.`,
  );
  await unless(shouldContinueAsNew, () => watch(cluster, `Follow ${context}`, 'runClusterJobs', { context }));
  await stopIfCancelled();
  return continueAsNew<typeof watchCluster>(where);
});
