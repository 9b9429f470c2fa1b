// A policy's workflow keeps its settled status in its memo. Temporal's list has the memos, so listing asks no worker.
import { jsonBytes } from '../payload.ts';
import type { PolicyStatus } from './state.ts';

/** Every listing of workflows carries the memos, so a larger status is left to the query. */
export const MEMO_BYTES = 12_000;

/**
 * What the memo should hold now: null while it cannot speak for the policy. Each change to it is a billed action, so a
 * status that runs out at the coming `edge` anyway stays until the pass for that edge is done.
 */
export function statusForMemo(status: PolicyStatus, stored: PolicyStatus | null, edge?: number): PolicyStatus | null {
  if (status.settled) return jsonBytes(status) <= MEMO_BYTES ? status : null;
  return stored !== null && edge !== undefined && hasRunOut(stored, edge) ? stored : null;
}

/** The status in a workflow's memo, unless it has none or an edge has passed since it was stored. */
export function statusInMemo(
  memo: Readonly<Record<string, unknown>> | undefined,
  now: number,
): PolicyStatus | undefined {
  const status = memo?.['status'];
  return isStatus(status) && !hasRunOut(status, now) ? status : undefined;
}

function hasRunOut({ next }: PolicyStatus, now: number): boolean {
  return next !== null && Date.parse(next.at) <= now;
}

/** Whoever starts a workflow may give it a memo of their own. */
function isStatus(value: unknown): value is PolicyStatus {
  return typeof value === 'object' && value !== null && ['policy', 'clusters', 'next'].every((key) => key in value);
}
