import { MINUTE } from '../../domain/duration.ts';
import { needs, interleaveByNamespace } from '../../domain/holds/batch.ts';
import type { PassReport } from '../../domain/holds/claim.ts';
import { causeOf } from '../../domain/holds/events.ts';
import { ownerOf } from '../../domain/holds/pass.ts';
import { batchBytes, bytesInReport, isWaiting, reportPass, unworked, type Worked } from '../../domain/holds/report.ts';
import { fitting } from '../../domain/payload.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { caughtUpSource, snapshotFor, survey, type ClusterClaim } from './observe.ts';
import { liveSource, type Source } from './source.ts';
import { Writer } from './writer.ts';

export interface PassOptions extends Call {
  signal: AbortSignal;
  /** Reads from the API server, and does everything in one go. Otherwise it reads the caches, and does a batch. */
  live?: boolean;
  isRepeat?: boolean;
  /** For a claim whose edge is still to come: when to make the plan. Its writes wait for `notBefore`. */
  planAfter?: Promise<unknown>;
  report?: (progress: { done: number; total: number }) => void;
}

/** A batch ends after this long, so that a slow rate of requests does not run its activity out of time. */
const BATCH_TIME = 2 * MINUTE;
/** More objects than this are tidied up by a pass of their own. */
const MOST_TIDIED_ALONG = 1000;

/** Makes a cluster agree with a claim. It fails for no object and no scope: those are in the report. */
export function runPass(clusterClaim: ClusterClaim, options: PassOptions): Promise<PassReport> {
  const { cluster } = clusterClaim;
  const { signal, priority } = options;
  if (options.live) return carryOut(clusterClaim, liveSource(cluster, { signal, priority }), options);
  return cluster.observe(signal, async (observer) => {
    observer.stopListening();
    const source = await caughtUpSource(clusterClaim, observer);
    // On a worker that has not served this cluster yet, the caches take a while to fill.
    if (options.planAfter !== undefined) await Promise.all([snapshotFor(clusterClaim, source), options.planAfter]);
    return carryOut(clusterClaim, source, options);
  });
}

async function carryOut(clusterClaim: ClusterClaim, source: Source, options: PassOptions): Promise<PassReport> {
  const { cluster, claim, limits, memory } = clusterClaim;
  const { signal, live, isRepeat, priority, dryRun, notBefore, beforeSending } = options;
  const owner = ownerOf(claim, clusterClaim.install);
  const { snapshot, problems, waits, ...plan } = await survey(clusterClaim, source, isRepeat);
  const tasks = plan.tasks.map((task) => unworked(task, owner));
  const ready = tasks.filter((task) => !isWaiting(task));
  const due = interleaveByNamespace(ready.filter(needs('write')));

  if (!dryRun) warnOfTimedOutOrders(cluster, due);

  const writer = new Writer(cluster, {
    limits,
    isRepeat,
    cause: causeOf(claim),
    // Only a few objects may jump the queue.
    call: { dryRun, notBefore, beforeSending, priority: due.length > 32 ? 'normal' : priority },
    shouldStop: () => signal.aborted || Date.now() >= (claim.validUntil ?? Infinity),
    sizesUntil: live ? Infinity : Date.now() + BATCH_TIME,
  });
  const progress = { done: 0, total: due.length };
  options.report?.(progress);
  const write = (batch: readonly Worked[]): Promise<void> => writer.write(batch, () => progress.done++);
  if (live) await write(due);
  else await writeBatch(due, write, batchBytes(claim), (task) => bytesInReport(task, cluster.context, claim, owner));
  await notBefore;
  // Tidying up after many batches takes as long as they did, and the last one's report should not wait for that.
  const hasWritten = due.some(({ error }) => error === undefined);
  const isTidyingLater = !live && hasWritten && ready.filter(needs('tidy')).length > MOST_TIDIED_ALONG;
  if (!isTidyingLater && !due.some(({ postponed }) => postponed)) await writer.tidy(ready);

  const isSuperseded = ({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean =>
    writer.written.some((newer) => newer.apiVersion === apiVersion && newer.kind === kind);
  const written = [...memory.written.filter((older) => !isSuperseded(older)), ...writer.written];
  const report = reportPass({
    cluster: cluster.context,
    claim,
    owner,
    tasks,
    problems,
    gaps: snapshot.gaps,
    memory: { ...memory, waits, written },
  });
  return { ...report, more: report.more || isTidyingLater };
}

/** Writes as many as fit in a report, and so in the history, and postpones the rest. Failures take no place in the batch. */
async function writeBatch(
  due: readonly Worked[],
  write: (batch: readonly Worked[]) => Promise<void>,
  bytes: number,
  bytesOf: (task: Worked) => number,
): Promise<void> {
  const left = [...due];
  for (let room = bytes; left.length > 0 && room > bytes / 2;) {
    const batch = left.splice(0, Math.max(1, fitting(left, room, bytesOf).length));
    await write(batch);
    if (left.length > 0) for (const task of batch) if (task.error === undefined) room -= bytesOf(task);
  }
  for (const task of left) task.postponed = true;
}

function warnOfTimedOutOrders({ events }: Cluster, due: readonly Worked[]): void {
  const key = String(Date.now());
  for (const { subject: object, gate } of due) {
    if (gate !== undefined)
      events.record({ object, type: 'Warning', reason: 'OrderTimedOut', message: gate.note, key });
  }
}
