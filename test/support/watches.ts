import type { Kubetide } from '../../src/client/kubetide.ts';
import { subscriptionsQuery } from '../../src/workflows/watch/messages.ts';

/** The worker of each watch that a workflow waits for; undefined for one that is still inside its activity. */
export async function watchersOf(client: Kubetide, workflowId: string) {
  const subscriptions = await client.workflows.temporal.workflow.getHandle(workflowId).query(subscriptionsQuery);
  return Object.values(subscriptions).map(({ watchedBy }) => watchedBy);
}

export async function pendingActivitiesOf(client: Kubetide, workflowId: string) {
  const { raw } = await client.workflows.temporal.workflow.getHandle(workflowId).describe();
  return raw.pendingActivities!.map(({ activityType }) => activityType!.name);
}
