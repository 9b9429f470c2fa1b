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
