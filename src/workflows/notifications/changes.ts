import { condition } from '@temporalio/workflow';
import { failureOfAll, type TargetResults } from '../../domain/changes/change.ts';
import type { ChangeState } from '../../domain/changes/state.ts';
import { changeByline, REMINDER, resizeBegan, revertsSoon } from '../../domain/notifications/owners.ts';
import { problemsOfPass } from '../../domain/notifications/problems.ts';
import type { ClusterRef } from '../../domain/where.ts';
import type { Reconcilers } from '../holds/reconcilers.ts';
import { Notifier } from './notifier.ts';

/** The notices of one resize or wake. It does nothing unless the state `notifies`, which no older history's does. */
export class ChangeNotices extends Notifier {
  readonly #id: string;

  constructor(id: string) {
    super();
    this.#id = id;
  }

  /** That a resize began, and what failed, make one notice. */
  afterFirstPass(state: ChangeState, cluster: ClusterRef, results: TargetResults): void {
    if (!state.notifies) return;
    const sender = { byline: changeByline(this.#id, state), cluster };
    // No retry may follow, so even a passing failure is told at once.
    const problems = problemsOfPass(results.targets).map((problem) => ({ ...problem, isPassing: false }));
    if (state.change.type === 'wake' || failureOfAll(results, state.change.rule) !== undefined)
      return this.report('pass', problems, sender);
    this.markTold('pass', problems, sender);
    this.send(resizeBegan(this.#id, state, cluster.context, results), sender);
  }

  afterWaiting(state: ChangeState, cluster: ClusterRef, { targets }: TargetResults): void {
    const late = problemsOfPass(targets.filter(({ outcome }) => outcome === 'notReady'));
    if (state.notifies) this.report('late', late, { byline: changeByline(this.#id, state), cluster });
  }

  afterPasses(state: ChangeState, reconcilers: Reconcilers): void {
    if (state.notifies) this.reportPasses(reconcilers, { byline: changeByline(this.#id, state) });
  }

  needsReminder({ notifies, change }: ChangeState, timeLeft: number): boolean {
    return notifies === true && change.type !== 'wake' && timeLeft > REMINDER;
  }

  /** Waits until the end is near, and says so in each cluster that is still held. It gives up once `hasNews`. */
  async remind(state: ChangeState, reconcilers: Reconcilers, hasNews: () => boolean): Promise<void> {
    const until = state.change.hold?.until ?? 0;
    const isCalledOff = await condition(hasNews, until - REMINDER - Date.now(), { summary: 'Remind of the end' });
    if (isCalledOff || Date.now() >= until) return;
    for (const { cluster: context, tally } of state.tallies) {
      const cluster = reconcilers.clusters.find((one) => one.context === context);
      if (cluster && tally) this.send(revertsSoon(this.#id, state, context, tally), { cluster });
    }
  }
}
