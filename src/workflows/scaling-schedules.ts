import { CancellationScope, condition, continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import type { ScheduleOptions } from '../domain/schedules/options.ts';
import { describeOverview, detailsOf, withReport, type SchedulesStatus } from '../domain/schedules/status.ts';
import type { Where } from '../domain/where.ts';
import { locally, persistently } from './support/calls.ts';
import { workflow } from './support/failures.ts';
import { unless } from './support/interrupt.ts';
import { onStatus, onUpdate, shouldContinueAsNew } from './support/messages.ts';

export type ScalingSchedulesInput = Where & Partial<ScheduleOptions>;

/** How long `configure` waits for a look at the cluster before it answers without one. */
const FIRST_LOOK = '20s';

/** The activity watches, but it also writes: a stop or new options must wait until it has ended. */
const UNTIL_IT_REPORTS = { startToCloseTimeout: '365d' } as const;

/** Writes `status.active` of one cluster's schedules, and closes the gaps that their HPAs ignore. */
export const scalingSchedules = workflow(
  async (input: ScalingSchedulesInput, carried?: Pick<SchedulesStatus, 'overview' | 'changes'>): Promise<never> => {
    let status!: SchedulesStatus;
    let seen: string | undefined;
    const started = locally('Check the input')
      .checkSchedulesInput(input)
      .then(({ cluster, options }) => {
        status = { cluster: cluster.context, options, changes: [], ...carried };
        return cluster;
      });

    onUpdate('configure', {
      description: 'Replaces the options, and answers with the status under the new ones',
      handle: async (message) => {
        await started;
        const options = await locally('Check the options').checkScheduleOptions(message);
        if (JSON.stringify(options) !== JSON.stringify(status.options)) {
          [status, seen] = [{ ...status, options, overview: undefined }, undefined];
        }
        await condition(() => status.overview !== undefined, FIRST_LOOK);
        return status;
      },
    });
    const cluster = await started;
    const { context } = cluster;
    onStatus(() => status);

    // A new run would not know of a cancellation that came with the last report; the next activity throws it.
    while (!shouldContinueAsNew() || CancellationScope.current().consideredCancelled) {
      setCurrentDetails(detailsOf(status));
      const { options: used, overview } = status;
      const summary = `Follow ${overview ? describeOverview(overview) : 'the schedules'}`;
      const report = await unless(
        () => status.options !== used,
        () => persistently(cluster, summary, UNTIL_IT_REPORTS).followSchedules({ context, options: used, seen }),
      );
      if (report === undefined || status.options !== used) continue;
      [status, seen] = [withReport(status, report, Date.now()), report.digest];
    }
    const { overview, changes } = status;
    return continueAsNew<typeof scalingSchedules>({ clientset: context, ...status.options }, { overview, changes });
  },
);
