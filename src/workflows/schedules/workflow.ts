import { condition, continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import type { Attribution } from '../../domain/attribution.ts';
import { detailsOf, followSummary } from '../../domain/schedules/details.ts';
import type { ScheduleOptions } from '../../domain/schedules/options.ts';
import { withReport, type SchedulesReport, type SchedulesStatus } from '../../domain/schedules/status.ts';
import type { ClusterRef, Where } from '../../domain/where.ts';
import { locally, persistently } from '../support/calls.ts';
import { stopIfCancelled } from '../support/cancellation.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';
import { workflow } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { onStatus, onUpdate } from '../support/messages.ts';
import { configureUpdate, schedulesStatusQuery } from './messages.ts';

export type ScalingSchedulesInput = Where & Partial<ScheduleOptions> & Attribution;

/** A later run does not check its input again: a worker that lacks the context for a moment must not end the loop. */
interface Carried {
  cluster: ClusterRef;
  status: SchedulesStatus;
}

/** How long `configure` waits for a look at the cluster before it answers without one. */
const FIRST_LOOK = '20s';

/** The activity watches, but it also writes: a stop or new options must wait until it has ended. */
const UNTIL_IT_REPORTS = { startToCloseTimeout: '365d' } as const;

/** Writes `status.active` of one cluster's schedules, and closes the gaps that their HPAs ignore. */
export const scalingSchedules = workflow(async (input: ScalingSchedulesInput, carried?: Carried): Promise<never> => {
  let status!: SchedulesStatus;
  let last: SchedulesReport | undefined;
  const show = (next: SchedulesStatus): void => {
    status = next;
    setCurrentDetails(detailsOf(status));
  };
  const started = Promise.resolve(carried ?? begin(input)).then((start) => {
    show(start.status);
    return start.cluster;
  });

  onUpdate(configureUpdate, {
    description: 'Replaces the options, and answers with the status under the new ones',
    handle: async (message) => {
      await started;
      const { options, who } = await locally('Check the options').checkScheduleOptions(message);
      show({ ...status, configured: { ...who, at: new Date().toISOString() } });
      if (JSON.stringify(options) !== JSON.stringify(status.options)) {
        show({ ...status, options, overview: undefined });
        last = undefined;
      }
      await condition(() => status.overview !== undefined, FIRST_LOOK, { summary: 'Wait for a look at the cluster' });
      return status;
    },
  });
  const cluster = await started;
  const { context } = cluster;
  onStatus(schedulesStatusQuery, () => status);

  while (!shouldContinueAsNew()) {
    const { options } = status;
    const { followSchedules } = persistently(cluster, followSummary(last), UNTIL_IT_REPORTS);
    const report = await unless(
      () => status.options !== options || shouldContinueAsNew(),
      () => followSchedules({ context, options, seen: last?.digest }),
    );
    if (report === undefined || status.options !== options) continue;
    show(withReport(status, report, Date.now()));
    last = report;
  }
  await stopIfCancelled();
  return continueAsNew<typeof scalingSchedules>({ clientset: context, ...status.options }, { cluster, status });
});

async function begin(input: ScalingSchedulesInput): Promise<Carried> {
  const { cluster, options, who } = await locally('Check the input').checkSchedulesInput(input);
  const configured = { ...who, at: new Date().toISOString() };
  return { cluster, status: { cluster: cluster.context, options, configured, changes: [] } };
}
