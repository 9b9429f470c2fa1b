import { truncate } from '../text.ts';
import type { Decision } from './decision.ts';
import { digestOf, isRoutine, type Block, type KnownState, type WatchReport } from './loop.ts';
import { keyOf } from './names.ts';
import type { AutoscalerRecord } from './record.ts';

export interface RecordWithDecision {
  record: AutoscalerRecord;
  decision: Decision;
}

// These bound one payload. What is left over is found again by the next pass, which follows at once.
const MOST_ORDERS = 50;
const MOST_CHANGES = 200;
const LONGEST_REASON = 400;

/** What a pass found that belongs in the history. */
export function reportOf(decided: readonly RecordWithDecision[], known: KnownState, now: number): WatchReport {
  const orders: WatchReport['orders'] = [];
  const changes: WatchReport['changes'] = [];
  const unseen = new Set(Object.keys(known.blocks));
  for (const { record, decision } of decided) {
    const { namespace, name, uid, stamp, spec, status } = record;
    const autoscaler = keyOf(record);
    const wasBlocked = unseen.delete(autoscaler);
    const rest = known.rests[autoscaler];
    if (rest?.stamp === stamp && now < (rest.until ?? Infinity)) continue;

    const reason = truncate(decision.reason, LONGEST_REASON);
    // From zero, it is the marked workload that comes back, whatever the spec names by now.
    const marked = decision.action === 'scale' && decision.from === 0 ? record.zeroMark?.target : undefined;
    const target = marked ?? spec?.scaleTargetRef;
    if (decision.action === 'scale' && target !== undefined) {
      const seen = { uid, stamp, scaleNumber: status.ScaleNumber };
      const { from, to } = decision;
      orders.push({ namespace, name, target, from, to, reason, decidedAt: now, seen });
    } else if (decision.action === 'blocked') {
      const block = { code: decision.code, reason };
      if (digestOf(block) !== known.blocks[autoscaler]) changes.push({ autoscaler, block });
    } else if (decision.action === 'stay' && wasBlocked) {
      changes.push({ autoscaler });
    }
  }
  for (const autoscaler of unseen) changes.push({ autoscaler });
  return { orders: orders.slice(0, MOST_ORDERS), changes: changes.slice(0, MOST_CHANGES) };
}

/** The new blocks that deserve a Warning Event. One that is refused may be in a namespace that is off limits. */
export function warningsIn(
  { changes }: WatchReport,
  decided: readonly RecordWithDecision[],
): Array<{ record: AutoscalerRecord; block: Block }> {
  return changes.flatMap(({ autoscaler, block }) => {
    if (block === undefined || isRoutine(block) || block.code === 'Refused') return [];
    return decided.filter(({ record }) => keyOf(record) === autoscaler).map(({ record }) => ({ record, block }));
  });
}

/** Whether an autoscaler is being left alone for a scale whose end the watch has not been told of. */
export function awaitsOutcome(decided: readonly RecordWithDecision[], { rests }: KnownState): boolean {
  return decided.some(({ record }) => {
    const rest = rests[keyOf(record)];
    return rest?.stamp === record.stamp && rest.until === undefined;
  });
}
