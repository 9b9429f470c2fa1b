import { CancellationScope } from '@temporalio/workflow';

/**
 * Runs `work` to its end whatever happens, and tells it through `onCancel` that the workflow was cancelled, so that it
 * can put sizes back. The workflow then ends as cancelled.
 */
export async function finishingOnCancel<T>(onCancel: () => void, work: () => Promise<T>): Promise<T> {
  const scope = CancellationScope.current();
  scope.cancelRequested.catch(onCancel);
  const result = await CancellationScope.nonCancellable(work);
  if (scope.consideredCancelled) await scope.cancelRequested;
  return result;
}

/** Call it just before continuing as new: the next run would not know that this one was asked to stop. */
export async function stopIfCancelled(): Promise<void> {
  const scope = CancellationScope.current();
  if (scope.consideredCancelled) await scope.cancelRequested;
}
