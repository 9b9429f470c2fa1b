// Who did what is read from the workflows' own histories, so it needs no worker and no search attribute.
import type { Client, WorkflowHandle } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import pLimit from 'p-limit';
import { parseDuration } from '../domain/duration.ts';
import {
  entriesOfActivity,
  entryOfMessage,
  filterEntries,
  RECORDED_ACTIVITIES,
  type HistoryEntry,
  type HistoryFilter,
} from '../domain/history.ts';
import { toIso } from '../domain/holds/results.ts';
import { toKubetideError } from './errors.ts';
import type { Workflows } from './workflows.ts';

export interface HistoryQuery extends HistoryFilter {
  /** How far back to look. Temporal keeps closed workflows only for its namespace's retention. Default: `7d`. */
  since?: string;
  /** The most entries, counted from the newest. Default: 100. */
  limit?: number;
}

type Event = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

const TYPES = ['scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake', 'deleteHpa', 'sweep'];

/** Oldest first. */
export async function readHistory({ temporal, taskQueue }: Workflows, query: HistoryQuery): Promise<HistoryEntry[]> {
  const { since = '7d', limit = 100 } = query;
  const from = toIso(Date.now() - parseDuration(since));
  const filter = `WorkflowType IN (${TYPES.map((type) => `'${type}'`).join(', ')}) AND (ExecutionStatus = 'Running' OR CloseTime >= '${from}')`;
  try {
    const runs: Array<{ workflowId: string; runId: string }> = [];
    for await (const run of temporal.workflow.list({ query: filter })) {
      if (run.taskQueue === taskQueue && (query.workflow ?? run.workflowId) === run.workflowId) runs.push(run);
    }
    const entries = await pLimit(8).map(runs, async (run) => filterEntries(await entriesOf(temporal, run), query));
    const recent = entries.flat().filter(({ at }) => at >= from);
    return recent.toSorted((a, b) => a.at.localeCompare(b.at)).slice(-limit);
  } catch (error) {
    throw toKubetideError(error, 'the history');
  }
}

async function entriesOf(
  temporal: Client,
  { workflowId, runId }: { workflowId: string; runId: string },
): Promise<HistoryEntry[]> {
  const { payloadConverter, payloadCodecs } = temporal.options.loadedDataConverter;
  const decode = async (list?: { payloads?: Payload[] | null } | null): Promise<unknown> => {
    let payloads = list?.payloads?.slice(0, 1) ?? [];
    for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
    return payloads[0] && payloadConverter.fromPayload(payloads[0]);
  };

  const byId = new Map(
    (await eventsOf(temporal, { workflowId, runId })).map((event) => [String(event.eventId), event]),
  );
  const entries: HistoryEntry[] = [];
  for (const event of byId.values()) {
    const origin = { at: timeOf(event), workflow: workflowId };
    const activity = event.activityTaskCompletedEventAttributes;
    const scheduled = byId.get(String(activity?.scheduledEventId))?.activityTaskScheduledEventAttributes;
    const type = scheduled?.activityType?.name ?? '';
    if (RECORDED_ACTIVITIES.includes(type)) {
      entries.push(...entriesOfActivity(origin, type, await decode(scheduled?.input), await decode(activity?.result)));
    }
    const update = event.workflowExecutionUpdateCompletedEventAttributes;
    const accepted = update?.outcome?.success && byId.get(String(update.acceptedEventId));
    const message = accepted?.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    // It is dated by its acceptance, since its answer may wait for the changes that it causes.
    if (message)
      entries.push(
        ...entryOfMessage({ ...origin, at: timeOf(accepted) }, message.name ?? '', await decode(message.args)),
      );
    const termination = event.workflowExecutionTerminatedEventAttributes;
    if (termination)
      entries.push({
        ...origin,
        action: 'terminate',
        by: termination.identity || undefined,
        reason: termination.reason || undefined,
      });
  }
  return entries;
}

/** In small pages: a fleet's history is past the 4 MB that a caller's own Temporal client may take at once. */
async function eventsOf(temporal: Client, execution: { workflowId: string; runId: string }): Promise<Event[]> {
  const request = { namespace: temporal.options.namespace, execution, maximumPageSize: 16 };
  const events: Event[] = [];
  for (let nextPageToken: Uint8Array | undefined; ;) {
    const page = await temporal.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
    events.push(...(page.history?.events ?? []));
    nextPageToken = page.nextPageToken;
    if (!nextPageToken?.length) return events;
  }
}

function timeOf({ eventTime }: Event): string {
  return toIso(Number(eventTime?.seconds) * 1000 + (eventTime?.nanos ?? 0) / 1e6);
}
