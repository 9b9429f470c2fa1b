import type { ScheduleListing } from '../../domain/schedules/listing.ts';
import type { ScheduleOptions } from '../../domain/schedules/options.ts';
import type { Where } from '../../domain/where.ts';
import { locally, promptly } from '../support/calls.ts';
import { workflow } from '../support/failures.ts';

export type ListSchedulesInput = Where & Partial<ScheduleOptions> & { namespace?: string };

/** Each schedule's value now, its next change, and the HPAs that use it. */
export const listSchedules = workflow(async (input: ListSchedulesInput): Promise<ScheduleListing> => {
  const { cluster, options, namespace } = await locally('Check the input').checkScheduleQuery(input);
  const summary = `Read the schedules of ${cluster.context}`;
  return promptly(cluster, summary).readSchedules({ context: cluster.context, options, namespace });
});
