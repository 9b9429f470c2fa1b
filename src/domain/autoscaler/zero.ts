// A workload at zero may be asleep, stopped by someone, or put there by its autoscaler, which only then may raise it.
import * as z from 'zod';
import { MINUTE } from '../duration.ts';
import { apiVersionSchema, kindSchema, objectNameSchema } from '../names.ts';

/** The name of both the annotation that holds the mark and the finalizer that keeps it until the workload is back. */
export const ZERO_MARK = 'kubetide.dev/scaled-to-zero';

const markSchema = z.object({
  target: z.object({ apiVersion: apiVersionSchema, kind: kindSchema, name: objectNameSchema }),
  uid: z.string(),
  /** The size that the workload gets if the autoscaler lets go of it. */
  replicas: z.int().min(1),
  /** The autoscaler's count of scales when the mark was written. */
  scaleNumber: z.int(),
  at: z.number(),
});

/**
 * Says on an autoscaler's record that it has taken a workload to zero. It is written before the size, so that no
 * failure can leave a workload at zero without it.
 */
export type ZeroMark = z.output<typeof markSchema>;

/** Far longer than a decision may take to be carried out. */
const LONGEST_SCALE = 5 * MINUTE;

export function parseZeroMark(annotation: string | undefined): ZeroMark | undefined {
  try {
    return annotation === undefined ? undefined : markSchema.parse(JSON.parse(annotation));
  } catch {
    return undefined;
  }
}

/** Whether the scale that the mark announces may still be on its way, so that the mark must stay. */
export function isScaleUnderWay(mark: ZeroMark | undefined, scaleNumber: number, now: number): boolean {
  return mark?.scaleNumber === scaleNumber && now - mark.at < LONGEST_SCALE;
}

export function isAtMarkedZero(mark: ZeroMark | undefined, workload?: { uid: string; baseline: number }): boolean {
  return workload?.baseline === 0 && workload.uid === mark?.uid;
}
