import { setTimeout as delay } from 'node:timers/promises';
import type { Workflows } from '../client/support/workflows.ts';
import { messageOf } from '../domain/errors.ts';
import type { Log } from '../domain/log.ts';
import { markdownText } from '../domain/text.ts';
import type { Clusters } from '../kube/client/clusters.ts';

const INTERVAL = 5000;

/** Keeps a `sweep` workflow running for each cluster, also after someone terminates it or Temporal loses it. */
export async function keepSweeping(
  workflows: Workflows,
  clusters: Clusters,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  for (let wasFailing = false; !signal.aborted;) {
    try {
      for (const { context } of clusters.directory().clusters) {
        const id = `sweep/${context}`;
        const start = {
          type: 'sweep',
          id,
          input: { clientset: context },
          summary: `Sweeper of ${markdownText(context)}`,
        };
        await workflows.temporal.withAbortSignal(
          signal,
          async () => (await workflows.isRunning(id)) || workflows.start(start),
        );
      }
      wasFailing = false;
    } catch (error) {
      if (!wasFailing && !signal.aborted) log.warn('The sweepers cannot be checked', { cause: messageOf(error) });
      wasFailing = true;
    }
    await delay(INTERVAL, undefined, { signal }).catch(() => undefined);
  }
}
