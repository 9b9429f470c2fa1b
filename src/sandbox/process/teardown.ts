type Step = () => unknown;

/**
 * Runs `start`, which defers a step for each thing that it sets up. The steps run once, last first:
 * when the result's `stop` is called, or at once if `start` fails.
 */
export async function withTeardown<T extends object>(
  start: (defer: (step: Step) => void) => Promise<T>,
): Promise<T & { stop: () => Promise<void> }> {
  const steps: Step[] = [];
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopped ??= runAll(steps.toReversed()));
  try {
    return { ...(await start((step) => steps.push(step))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function runAll([step, ...rest]: Step[]): Promise<void> {
  if (step === undefined) return;
  try {
    await step();
  } finally {
    await runAll(rest);
  }
}
