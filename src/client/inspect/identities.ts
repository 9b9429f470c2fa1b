// Temporal records the identity of the client behind each start and message. A client chooses it, so it proves nothing.
import type { WorkflowHandle } from '@temporalio/client';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** The workflows that act for whoever started them. Workers start the others. */
const STARTED_BY_USERS = ['scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake', 'deleteHpa'];
/** The messages in whose sender's name a workflow acts from then on. */
const TAKING_OVER = ['setPolicy', 'remove', 'revert', 'keep'];

/** By the id of each scheduled activity of one run: the identity of the client whose request it carries out. */
export function identitiesOfActivities(events: readonly HistoryEvent[]): Map<string, string | undefined> {
  const identities = new Map<string, string | undefined>();
  const started = events[0]?.workflowExecutionStartedEventAttributes;
  if (!STARTED_BY_USERS.includes(started?.workflowType?.name ?? '')) return identities;
  const refused = new Set(
    events.flatMap(({ workflowExecutionUpdateCompletedEventAttributes: update }) =>
      update?.outcome?.failure ? String(update.acceptedEventId) : [],
    ),
  );

  const parent = started?.parentWorkflowExecution?.workflowId;
  let identity = parent ? `workflow ${parent}` : started?.identity;
  for (const event of events) {
    const request = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest;
    const cancellation = event.workflowExecutionCancelRequestedEventAttributes;
    if (TAKING_OVER.includes(request?.input?.name ?? '') && !refused.has(String(event.eventId)))
      identity = request?.meta?.identity;
    if (cancellation) identity = cancellation.identity;
    if (event.activityTaskScheduledEventAttributes) identities.set(String(event.eventId), identity || undefined);
  }
  return identities;
}
