import { allHandlersFinished, workflowInfo } from '@temporalio/workflow';

/** Well inside Temporal's limits, and short enough to read and to replay quickly. */
const LONG_HISTORY = 2000;
/** Past these, a busy run no longer waits for a quiet moment. Temporal allows it 2,000 updates. */
const LONGEST_HISTORY = { events: 3500, bytes: 16 * 2 ** 20 };

/**
 * Whether a long-running workflow should continue as new: its history is long, and no message is being handled.
 *
 * A workflow whose work may never pause also says whether it `isBusy`. That puts the answer off only until the history
 * is overlong, so such a workflow must then let its work and its handlers finish.
 */
export function shouldContinueAsNew(isBusy?: boolean): boolean {
  const { continueAsNewSuggested, historyLength, historySize } = workflowInfo();
  const isOverlong = historyLength > LONGEST_HISTORY.events || historySize > LONGEST_HISTORY.bytes;
  if (isBusy !== undefined && isOverlong) return true;
  return (continueAsNewSuggested || historyLength > LONG_HISTORY) && !isBusy && allHandlersFinished();
}
