// What `kubetide history` shows of the controller. Histories outlive releases, so unknown keys pass.
import * as z from 'zod';
import { HPA_KIND } from '../holds/scalable.ts';
import type { HistoryEntry } from '../inspect/history.ts';
import { describeObject } from './schedule.ts';

const object = z.object({ kind: z.string(), name: z.string() });
const adjustmentSchema = z.object({
  namespace: z.string(),
  hpa: z.string(),
  target: object,
  from: z.number(),
  to: z.number(),
  schedule: object.extend({ namespace: z.string().optional() }),
  value: z.number(),
});
const inputSchema = z.object({ context: z.string() });
const reportSchema = z.object({ adjustments: z.array(adjustmentSchema).default([]) });

/** Reads the activity `followSchedules`. */
export function entriesOfAdjustments(
  origin: Pick<HistoryEntry, 'at' | 'workflow'>,
  input: unknown,
  result: unknown,
): HistoryEntry[] {
  const { context: cluster } = inputSchema.parse(input);
  return reportSchema.parse(result).adjustments.map(({ namespace, hpa, target, from, to, schedule, value }) => ({
    ...origin,
    action: 'adjust',
    by: `${schedule.kind}/${schedule.name}`,
    reason: `${describeObject(schedule)} is at ${value}, a gap that the HPA would ignore`,
    target: { cluster, namespace, ...target, partner: `${HPA_KIND}/${hpa}` },
    before: { replicas: from },
    after: { replicas: to },
  }));
}
