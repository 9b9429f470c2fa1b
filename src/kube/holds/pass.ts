import { needs, takingTurns } from '../../domain/holds/batch.ts';
import type { PassReport } from '../../domain/holds/claim.ts';
import { causeOf } from '../../domain/holds/events.ts';
import { ownerOf } from '../../domain/holds/pass.ts';
import { isWaiting, reportPass, unworked, type Worked } from '../../domain/holds/report.ts';
import type { Call } from '../api.ts';
import type { Cluster } from '../cluster.ts';
import { caughtUpSource, snapshotFor, survey, type Standing } from './observe.ts';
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

/** The sizes of one batch. Each of them fits in its report, and so in the history. */
const BATCH = 1000;

/** Makes a cluster agree with a claim. It fails for no object and no scope: those are in the report. */
export function runPass(standing: Standing, options: PassOptions): Promise<PassReport> {
  const { cluster } = standing;
  const { signal, priority } = options;
  if (options.live) return carryOut(standing, liveSource(cluster, { signal, priority }), options);
  return cluster.observe(signal, async (observer) => {
    observer.stopListening();
    const source = await caughtUpSource(standing, observer);
    // On a worker that has not served this cluster yet, the caches take a while to fill.
    if (options.planAfter !== undefined) await Promise.all([snapshotFor(standing, source), options.planAfter]);
    return carryOut(standing, source, options);
  });
}

async function carryOut(standing: Standing, source: Source, options: PassOptions): Promise<PassReport> {
  const { cluster, claim, limits, memory } = standing;
  const { signal, live, isRepeat, priority, dryRun, notBefore, beforeSending } = options;
  const owner = ownerOf(claim, standing.install);
  const { snapshot, problems, waits, ...plan } = await survey(standing, source, isRepeat);
  const tasks = plan.tasks.map((task) => unworked(task, owner));
  const ready = tasks.filter((task) => !isWaiting(task));
  const due = takingTurns(ready.filter(needs('write')));

  if (!dryRun) warnOfTimedOutOrders(cluster, due);

  const writer = new Writer(cluster, {
    limits,
    isRepeat,
    cause: causeOf(claim),
    // Only a few objects may jump the queue.
    call: { dryRun, notBefore, beforeSending, priority: due.length > 32 ? 'normal' : priority },
    shouldStop: () => signal.aborted || Date.now() >= (claim.validUntil ?? Infinity),
  });
  const { set, isFinished } = await setSizes(writer, due, options);
  await notBefore;
  // Tidying up after many batches takes as long as they did, and the last one's report should not wait for that.
  const isTidyingLater = !live && set > 0 && ready.filter(needs('tidy')).length > BATCH;
  if (isFinished && !isTidyingLater) await writer.tidy(ready);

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

/** Writes a batch, or all for a live pass, and postpones the rest. Failures take no place in the batch. */
async function setSizes(
  writer: Writer,
  due: readonly Worked[],
  { live, report }: PassOptions,
): Promise<{ set: number; isFinished: boolean }> {
  const progress = { done: 0, total: due.length };
  report?.(progress);
  const left = [...due];
  let set = 0;
  while (left.length > 0 && (live || set < BATCH / 2)) {
    const batch = left.splice(0, live ? left.length : BATCH - set);
    await writer.write(batch, () => progress.done++);
    set += batch.filter(({ error }) => error === undefined).length;
  }
  for (const task of left) task.postponed = true;
  return { set, isFinished: left.length === 0 };
}

function warnOfTimedOutOrders({ events }: Cluster, due: readonly Worked[]): void {
  const key = String(Date.now());
  for (const { subject: object, gate } of due) {
    if (gate !== undefined)
      events.record({ object, type: 'Warning', reason: 'OrderTimedOut', message: gate.note, key });
  }
}
