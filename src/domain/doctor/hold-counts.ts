import { MINUTE, SECOND } from '../duration.ts';
import { ledgersOf, type Group } from '../holds/group.ts';
import { latestUntil } from '../holds/ledger.ts';

/** Each count is of targets: a workload and its autoscaler are one. */
export interface HoldCounts {
  held: number;
  contested: number;
  overdue: number;
  overdueSeconds: number;
  resizesEnding: number;
}

/** A release takes a moment. */
const GRACE = 10 * SECOND;
const NEAR = 15 * MINUTE;

export function countHolds(groups: readonly Group[], now: number): HoldCounts {
  const counts = { held: 0, contested: 0, overdue: 0, overdueSeconds: 0, resizesEnding: 0 };
  for (const ledgers of groups.map(ledgersOf).filter(({ length }) => length > 0)) {
    const holds = ledgers.flatMap((ledger) => ledger.holds);
    // After a rollback, only the label says when the lost holds end.
    const lost = ledgers.filter(({ recovery }) => recovery !== undefined).map(latestUntil);
    const end = Math.min(...holds.map(({ until }) => until), ...lost);
    // A target that waits for an earlier order is not due before that wait runs out.
    const lateness = now - Math.max(end, ...ledgers.map(({ waiting }) => waiting?.until ?? 0));
    counts.held++;
    if (ledgers.some(({ contested }) => contested !== undefined)) counts.contested++;
    if (holds.some(({ ask, until }) => ask.resize !== undefined && until > now && until <= now + NEAR))
      counts.resizesEnding++;
    if (lateness <= GRACE) continue;
    counts.overdue++;
    counts.overdueSeconds = Math.max(counts.overdueSeconds, lateness / SECOND);
  }
  return counts;
}
