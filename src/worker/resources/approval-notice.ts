import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { hasChannels } from '../../adapters/webhooks/channels.ts';
import { messageOf } from '../../domain/errors.ts';
import { awaitsApproval } from '../../domain/notifications/approval.ts';
import { describeResource } from '../../domain/resources/names.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import { markdownText } from '../../domain/text.ts';
import type { Scene } from './round.ts';

const started = new LRUCache<string, true>({ max: 1000 });

/** Tells once of each generation that waits for an approval. The id keeps other workers from telling it again. */
export function tellOfApproval(
  { client, cluster, clusters, settings, log }: Scene,
  resource: ChangeResource,
  lapsesAt: string,
): void {
  const workflowId = `notify/awaits-approval/${resource.uid}-${resource.generation}`;
  if (!hasChannels(settings) || started.has(workflowId)) return;
  started.set(workflowId, true);
  const { temporal, taskQueue } = client.workflows;
  const dispatch = {
    notice: awaitsApproval(resource, cluster.context, lapsesAt),
    cluster: clusters.directory().clusters.find(({ context }) => context === cluster.context),
  };
  const staticSummary = `Tell of ${markdownText(describeResource(resource))}`;
  temporal.workflow
    .start('notify', {
      workflowId,
      taskQueue,
      args: [dispatch],
      staticSummary,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    })
    .catch((error: unknown) => {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return;
      started.delete(workflowId);
      log.warn('A notification was not started', { resource: describeResource(resource), cause: messageOf(error) });
    });
}
