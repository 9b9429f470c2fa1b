import type { PassReport } from '../../domain/holds/claim.ts';
import { causeOf } from '../../domain/holds/events.ts';
import { hasStep } from '../../domain/holds/group.ts';
import { ownerOf } from '../../domain/holds/pass.ts';
import { isWaiting, reportPass, unworked } from '../../domain/holds/report.ts';
import type { Call } from '../api.ts';
import { caughtUpSource, snapshotFor, survey, type Standing } from './observe.ts';
import { liveSource, type Source } from './source.ts';
import { needsTidying, takingTurns, Writer } from './writer.ts';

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
  const due = takingTurns(ready.filter((task) => task.plan !== undefined && hasStep(task.plan, 'write')));

  for (const { subject, gate } of dryRun ? [] : due) {
    if (gate !== undefined)
      cluster.events.record({
        object: subject,
        type: 'Warning',
        reason: 'OrderTimedOut',
        message: gate.note,
        key: String(Date.now()),
      });
  }

  const writer = new Writer(cluster, {
    limits,
    isRepeat,
    cause: causeOf(claim),
    // Only a few objects may jump the queue.
    call: { dryRun, notBefore, beforeSending, priority: due.length > 32 ? 'normal' : priority },
    shouldStop: () => signal.aborted || Date.now() >= (claim.validUntil ?? Infinity),
  });
  const progress = { done: 0, total: due.length };
  options.report?.(progress);
  // Failures do not count towards the batch, or they could keep the rest from ever having a turn.
  for (let written = 0; due.length > 0 && (live || written < BATCH / 2);) {
    const batch = due.splice(0, live ? due.length : BATCH - written);
    await writer.write(batch, () => progress.done++);
    written += batch.filter(({ error }) => error === undefined).length;
  }
  for (const task of due) task.postponed = true;
  await notBefore;
  // Tidying up after many batches takes as long as they did, and the last one's report should not wait for that.
  const isTidyingLater = !live && progress.done > 0 && ready.filter(needsTidying).length > BATCH;
  if (due.length === 0 && !isTidyingLater) await writer.tidy(ready);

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
