import { ActivityFailure, CancellationScope, condition, isCancellation } from '@temporalio/workflow';

/** Runs `work`, and cancels it once `stop` holds. Undefined if it was cut short. */
export async function unless<T>(stop: () => boolean, work: () => Promise<T>): Promise<T | undefined> {
  if (stop()) return undefined;
  const scope = new CancellationScope();
  let finished = false;
  let interrupted = false;
  const interrupt = (): void => {
    if (finished) return;
    interrupted = true;
    scope.cancel();
  };
  condition(() => finished || stop()).then(interrupt, () => undefined);
  try {
    return await scope.run(work);
  } catch (error) {
    // An attempt that fails before it hears of the cancellation is not retried, and its failure comes here instead.
    if (interrupted && (isCancellation(error) || error instanceof ActivityFailure)) return undefined;
    throw error;
  } finally {
    finished = true;
  }
}
