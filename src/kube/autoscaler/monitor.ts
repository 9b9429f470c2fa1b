import { isDeepStrictEqual } from 'node:util';
import { decide, type Decision } from '../../domain/autoscaler/decision.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import type { Decided } from '../../domain/autoscaler/report.ts';
import type { Rules } from '../../domain/autoscaler/options.ts';
import type { AutoscalerRecord } from '../../domain/autoscaler/record.ts';
import { withObservation, type AutoscalerStatus } from '../../domain/autoscaler/status.ts';
import type { Measurement } from '../../domain/autoscaler/votes.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import { listRecords } from './reads.ts';
import { changeStatus } from './writes.ts';
import { Gauge, type Sampling } from './collector.ts';
import { resolveTargets, type Resolved } from './targets.ts';
import { turns } from './task-queue.ts';

/** The first list of a kind may hang, as behind a broken webhook. Its autoscalers then sit the pass out. */
const TARGET_PATIENCE = 1000;
const UNREAD: Decision = { action: 'wait', reason: 'its target is being read', votes: [] };

/**
 * Makes the passes over one cluster's autoscalers, and keeps their readings from one activity to the next.
 * A pass reads only caches. It starts the samples and saves that are due and waits for none, so none delays another.
 */
export class Monitor {
  readonly #log: Log;
  readonly #samples = turns();
  readonly #saves = turns();
  readonly #chores = new Set<Promise<unknown>>();
  /** The uids of records whose status is being written, or has just failed to be. */
  readonly #saving = new Set<string>();
  /** By uid, so that a re-created record starts afresh. */
  #gauges = new Map<string, Gauge>();

  constructor(log: Log) {
    this.#log = log;
  }

  async pass(sampling: Sampling): Promise<Decided[]> {
    const { cluster, observer, rules, signal } = sampling;
    // A save that ends during this pass outdates the copy that is listed here, and a write from that would conflict.
    const wasSaving = new Set(this.#saving);
    const records = await listRecords(cluster, observer);
    const targets = await resolveTargets(sampling, records, TARGET_PATIENCE);
    signal.throwIfAborted();
    const now = Date.now();
    const gauges = new Map<string, Gauge>();
    const decisions = new Map<AutoscalerRecord, Decision>();
    for (const resolved of targets) {
      const { record, target } = resolved;
      const gauge = this.gaugeOf(resolved, rules, now) ?? Gauge.of(resolved);
      if (gauge !== undefined) gauges.set(record.uid, gauge);
      if (gauge?.isDue(rules, now)) this.#start(gauge.sample(sampling, this.#samples));
      const measurements = gauge?.measurements ?? [];
      if (!wasSaving.has(record.uid)) this.#save(sampling, resolved, measurements, now);
      decisions.set(record, decide({ spec: record.spec, status: record.status, target, measurements, rules, now }));
    }
    this.#gauges = gauges;
    return records.map((record) => ({ record, decision: decisions.get(record) ?? UNREAD }));
  }

  /** The gauge that the passes use, if its readings still apply. */
  gaugeOf(resolved: Resolved, rules: Rules, now: number): Gauge | undefined {
    const gauge = this.#gauges.get(resolved.record.uid);
    return gauge?.fits(resolved) && !gauge.isAbandoned(rules, now) ? gauge : undefined;
  }

  /** Resolves when the samples and saves that have been started are done. */
  async settled(): Promise<void> {
    await Promise.all(this.#chores);
  }

  #save(
    sampling: Sampling,
    { record, target }: Resolved,
    measurements: ReadonlyArray<Measurement | undefined>,
    now: number,
  ): void {
    const { cluster, rules, signal } = sampling;
    const { uid, spec, stamp } = record;
    if (spec === undefined || this.#saving.has(uid)) return;
    const observation = { metrics: spec.metrics, measurements, target, saveInterval: rules.saveInterval, now };
    // A record that has since been edited or scaled is the next pass's to describe.
    const observed = (latest: AutoscalerRecord): AutoscalerStatus =>
      latest.stamp === stamp ? withObservation(latest.status, observation) : latest.status;
    if (isDeepStrictEqual(observed(record), record.status)) return;

    this.#saving.add(uid);
    const release = (): void => void this.#saving.delete(uid);
    const failed = (error: unknown): void => {
      if (signal.aborted) return release();
      this.#log.warn("An autoscaler's status was not saved", { autoscaler: keyOf(record), cause: messageOf(error) });
      setTimeout(release, rules.saveInterval).unref();
    };
    const save = (): Promise<void> => changeStatus(cluster, record, observed, { signal }).then(release, failed);
    this.#start(this.#saves(save));
  }

  #start(chore: Promise<void>): void {
    this.#chores.add(chore);
    void chore.finally(() => this.#chores.delete(chore));
  }
}
