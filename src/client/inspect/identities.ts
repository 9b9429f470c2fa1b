// Temporal records the identity of the client behind each start and message. A client chooses it, so it proves nothing.
import type { WorkflowHandle } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import * as z from 'zod';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** The workflows that act for whoever started them. Workers start the others. */
const STARTED_BY_USERS = ['scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake', 'deleteHpa'];
/** The messages in whose sender's name a workflow acts from then on. */
const TAKING_OVER = ['setPolicy', 'remove', 'revert', 'keep'];

/** A message for one object of a hold, and the pass that carries it out. */
const forOne = z.object({ only: z.object({}) });
const passForOne = z.object({ claim: forOne });

/** By the id of each scheduled activity of one run: the identity of the client whose request it carries out. */
export async function identitiesOfActivities(
  events: readonly HistoryEvent[],
  decode: (list?: { payloads?: Payload[] | null } | null) => Promise<unknown>,
): Promise<Map<string, string | undefined>> {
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
  let senderForOne: string | null | undefined;
  for (const event of events) {
    const { input, meta } = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest ?? {};
    if (TAKING_OVER.includes(input?.name ?? '') && !refused.has(String(event.eventId))) {
      if (forOne.safeParse(await decode(input?.args)).success) senderForOne = meta?.identity;
      else identity = meta?.identity;
    }
    const {
      workflowExecutionCancelRequestedEventAttributes: cancellation,
      activityTaskScheduledEventAttributes: scheduled,
    } = event;
    if (cancellation) identity = cancellation.identity;
    if (!scheduled) continue;
    const isForOne = senderForOne !== undefined && passForOne.safeParse(await decode(scheduled.input)).success;
    identities.set(String(event.eventId), (isForOne ? senderForOne : identity) || undefined);
  }
  return identities;
}
