import * as z from 'zod';
import { findZone } from '../calendar/zone.ts';
import { durationSchema } from '../duration-schema.ts';
import { fields, textAcceptedBy } from '../validate.ts';

const MAX_RAMP_STEPS = 1000;
const NOT_STEPS = `must be a whole number from 1 to ${MAX_RAMP_STEPS}`;
const NOT_A_TOLERANCE = 'must be a number from 0 to 1, such as 0.1';

/** What a schedule leaves unsaid. The defaults are kube-metrics-adapter's. */
export const valueOptionsSchema = fields({
  defaultWindow: durationSchema.default('10m'),
  rampSteps: z.int(NOT_STEPS).min(1, NOT_STEPS).max(MAX_RAMP_STEPS, NOT_STEPS).default(10),
  defaultTimeZone: textAcceptedBy(findZone).default('Europe/Berlin'),
});

export const scheduleOptionsSchema = valueOptionsSchema.extend({
  /** That of the cluster's HPA controller. */
  tolerance: z.number(NOT_A_TOLERANCE).min(0, NOT_A_TOLERANCE).max(1, NOT_A_TOLERANCE).default(0.1),
});

export type ValueOptions = z.output<typeof valueOptionsSchema>;
export type ScheduleOptions = z.output<typeof scheduleOptionsSchema>;
