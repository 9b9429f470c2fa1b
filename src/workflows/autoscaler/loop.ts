import {
  allHandlersFinished,
  CancellationScope,
  condition,
  patched,
  setCurrentDetails,
  workflowInfo,
} from '@temporalio/workflow';
import type { LoopSetup } from '../../activities/autoscaler/index.ts';
import { detailsOf, scaleSummary, watchSummary } from '../../domain/autoscaler/details.ts';
import { knownOf, noteReport, noteOutcome, statusOf } from '../../domain/autoscaler/loop.ts';
import type { LoopState, LoopStatus, WatchReport, ScaleOrder, ScaleOutcome } from '../../domain/autoscaler/loop.ts';
import { keyOf } from '../../domain/autoscaler/names.ts';
import { truncate } from '../../domain/text.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { persistently, promptly, watching } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { unless } from '../support/interrupt.ts';
import { shouldContinueAsNew } from '../support/continue-as-new.ts';

/** A run continues as new between scales. One that takes longer than this must not keep it from watching the others. */
const SCALE_PATIENCE = '5s';

/** What one run passes on to the next. */
export interface Carried {
  setup: LoopSetup;
  state: LoopState;
}

/** One run of a cluster's autoscalers: it watches for decisions, and carries them out side by side. */
export class Loop {
  readonly #state: LoopState;
  #setup: LoopSetup;
  #scaling = 0;
  #lastReport?: WatchReport;
  /** Set when the running watch was told something that no longer holds. */
  #isOutdated = false;
  /** For runs of the first release: twice the history that the run had when it was first due to continue as new. */
  #longestHistory?: { events: number; bytes: number };

  constructor(setup: LoopSetup, carried?: LoopState) {
    const configured = { ...setup.who, at: new Date().toISOString() };
    this.#state = { blocks: {}, rests: {}, recent: [], configured, ...carried };
    this.#setup = setup;
    this.#show();
  }

  status(): LoopStatus {
    return statusOf(this.#state, this.#setup.cluster.context, this.#setup.options);
  }

  carried(): Carried {
    return { setup: this.#setup, state: this.#state };
  }

  configure(setup: LoopSetup): void {
    const watched = ({ cluster, rules }: LoopSetup): string => JSON.stringify([cluster, rules]);
    this.#isOutdated ||= watched(setup) !== watched(this.#setup);
    this.#setup = setup;
    this.#state.configured = { ...setup.who, at: new Date().toISOString() };
    this.#show();
  }

  /** Waits for a report, and begins the scales that it asks for. */
  async watch(): Promise<void> {
    const { cluster, rules } = this.#setup;
    const { watchAutoscalers } = watching(cluster, watchSummary(this.#lastReport));
    this.#isOutdated = false;
    const report = await unless(
      () => this.#isOutdated || (shouldContinueAsNew() && this.#isIdle()),
      () => watchAutoscalers({ context: cluster.context, rules, known: knownOf(this.#state) }),
    );
    this.#lastReport = report;
    if (report === undefined) return;
    noteReport(this.#state, report, Date.now());
    this.#show();
    for (const order of report.orders) void this.#carryOut(order);
  }

  /** Slow scales can overlap for ever, so a run whose history is overlong starts no more, and `finish` waits for them. */
  async isReadyToRenew(): Promise<boolean> {
    if (!shouldContinueAsNew()) return false;
    if (this.#isIdle()) return true;
    if (patched('autoscaler-one-renewal-rule') ? shouldContinueAsNew(true) : this.#hasHistoryDoubled()) return true;
    return condition(() => this.#isIdle(), SCALE_PATIENCE, { summary: 'Let the scales finish' });
  }

  /** A scale that has begun is counted, even if the loop is being stopped. */
  finish(): Promise<void> {
    return CancellationScope.nonCancellable(() => condition(() => this.#isIdle()));
  }

  async #carryOut(order: ScaleOrder): Promise<void> {
    this.#scaling++;
    const result = await CancellationScope.nonCancellable(() => scale(this.#setup.cluster, order));
    noteOutcome(this.#state, order, result, this.#setup.rules.interval, Date.now());
    this.#show();
    this.#isOutdated ||= result.outcome !== 'scaled';
    this.#scaling--;
  }

  #hasHistoryDoubled(): boolean {
    const { historyLength, historySize } = workflowInfo();
    this.#longestHistory ??= { events: 2 * historyLength, bytes: 2 * historySize };
    return historyLength > this.#longestHistory.events || historySize > this.#longestHistory.bytes;
  }

  #isIdle(): boolean {
    return this.#scaling === 0 && allHandlersFinished();
  }

  #show(): void {
    setCurrentDetails(detailsOf(this.status()));
  }
}

async function scale(cluster: ClusterRef, order: ScaleOrder): Promise<ScaleOutcome> {
  const input = { context: cluster.context, order };
  const causeOf = (error: unknown): string => truncate(failureOf(error).message, 400);
  try {
    const result = await promptly(cluster, scaleSummary(order)).scaleAutoscalerTarget(input);
    if (result.outcome !== 'scaled') return result;
  } catch (error) {
    return { outcome: 'failed', cause: causeOf(error) };
  }
  try {
    const summary = `Count the scale of ${keyOf(order)}, and start its delays`;
    await persistently(cluster, summary, { scheduleToCloseTimeout: '5m' }).recordAutoscalerScale(input);
    return { outcome: 'scaled' };
  } catch (error) {
    return { outcome: 'uncounted', cause: `it was scaled, but its status was not saved: ${causeOf(error)}` };
  }
}
