import { isDeepStrictEqual } from 'node:util';
import { attributionFields, type Attribution } from '../../domain/attribution.ts';
import { namespaceSchema } from '../../domain/names.ts';
import type { ScheduleListing } from '../../domain/schedules/listing.ts';
import { scheduleOptionsSchema, type ScheduleOptions } from '../../domain/schedules/options.ts';
import type { SchedulesReport } from '../../domain/schedules/status.ts';
import { validate } from '../../domain/validate.ts';
import { resolveOneCluster, whereFields, type ClusterRef } from '../../domain/where.ts';
import { ScheduleController } from '../../kube/schedules/controller.ts';
import { readListing } from '../../kube/schedules/reads.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

interface ControllerInput {
  context: string;
  options: ScheduleOptions;
}

interface Setup {
  options: ScheduleOptions;
  who: Attribution;
}

export interface ScheduleActivities {
  checkScheduleOptions: (input: unknown) => Promise<Setup>;
  checkSchedulesInput: (input: unknown) => Promise<Setup & { cluster: ClusterRef }>;
  checkScheduleQuery: (
    input: unknown,
  ) => Promise<{ cluster: ClusterRef; options: ScheduleOptions; namespace?: string }>;
  /** Returns when it has changed something, or the cluster's overview is not the one with the digest `seen`. */
  followSchedules: (input: ControllerInput & { seen: string | undefined }) => Promise<SchedulesReport>;
  readSchedules: (input: ControllerInput & { namespace: string | undefined }) => Promise<ScheduleListing>;
}

const configureSchema = scheduleOptionsSchema.extend(attributionFields);
const inputSchema = configureSchema.extend(whereFields);
const querySchema = scheduleOptionsSchema.extend({ ...whereFields, namespace: namespaceSchema.optional() });

export function createScheduleActivities({ clusters, settings }: Dependencies): ScheduleActivities {
  const controllers = new Map<string, ScheduleController>();
  const controllerFor = ({ context, options }: ControllerInput): ScheduleController => {
    let controller = controllers.get(context);
    if (controller === undefined || !isDeepStrictEqual(controller.options, options)) {
      controller = new ScheduleController(clusters.get(context), options, settings);
      controllers.set(context, controller);
    }
    return controller;
  };

  return {
    checkScheduleOptions: activity((input) => {
      const { by, reason, ...options } = validate(configureSchema, input ?? {});
      return { options, who: { by, reason } };
    }),
    checkSchedulesInput: activity((input) => {
      const { cluster, clientset, clusters: globs, by, reason, ...options } = validate(inputSchema, input ?? {});
      const where = { cluster, clientset, clusters: globs };
      return { cluster: resolveOneCluster(clusters.directory(), where), options, who: { by, reason } };
    }),
    checkScheduleQuery: activity((input) => {
      const { cluster, clientset, clusters: globs, namespace, ...options } = validate(querySchema, input ?? {});
      const where = { cluster, clientset, clusters: globs };
      return { cluster: resolveOneCluster(clusters.directory(), where), options, namespace };
    }),
    followSchedules: activity((input, attempt) => controllerFor(input).nextReport(input.seen, attempt)),
    readSchedules: activity((input, attempt) => readListing(clusters.get(input.context), input, attempt)),
  };
}
