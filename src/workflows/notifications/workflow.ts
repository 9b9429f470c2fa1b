import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.ts';
import { KubetideError } from '../../domain/errors.ts';
import { GIVE_UP_AFTER, type Dispatch } from '../../domain/notifications/notice.ts';
import { locally, promptly, short } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';

/**
 * Sends one notice to each channel that it concerns. It is a workflow of its own, so that whoever has the news waits
 * for no receiver, and may end meanwhile. It fails if a channel was given up.
 */
export const notify = workflow(async (input: unknown): Promise<void> => {
  const dispatch = await locally('Check the notice').admitDispatch(input);
  const ofNamespaces = await channelsOfNamespaces(dispatch);
  const deliveries = await patiently('Find the channels').routeNotice({ dispatch, ofNamespaces });
  const { firstExecutionRunId, startTime } = workflowInfo();
  const failures = await Promise.all(
    deliveries.map((delivery, index) =>
      patiently(`Send to ${delivery.channel ?? 'the default channel'}`)
        .deliverNotice({ ...delivery, id: `${firstExecutionRunId}-${index}`, time: startTime.toISOString() })
        .then(() => undefined, failureOf),
    ),
  );
  const failure = failures.find((one) => one !== undefined);
  if (failure !== undefined) throw new KubetideError(failure.type, `given up: ${failure.message}`);
});

/** The notice may be that the cluster is down, so it goes out without these if it must. */
function channelsOfNamespaces({ notice, cluster }: Dispatch): Promise<Array<[string, string]>> {
  const namespaces = [...new Set(notice.objects.flatMap(({ namespace }) => namespace || []))];
  if (cluster === undefined || namespaces.length === 0) return Promise.resolve([]);
  return promptly(cluster, "Read the namespaces' channels", { scheduleToCloseTimeout: '30s' })
    .readChannelNames({ context: cluster.context, namespaces })
    .catch((error: unknown) => {
      failureOf(error);
      return [];
    });
}

function patiently(summary: string): Activities {
  return proxyActivities<Activities>({
    summary: short(summary),
    startToCloseTimeout: '30s',
    scheduleToCloseTimeout: GIVE_UP_AFTER,
    retry: { initialInterval: '1s', maximumInterval: '5m' },
  });
}
