import { allHandlersFinished, condition, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import {
  addTallies,
  changeClaim,
  failureOfAll,
  tallyOf,
  withLaterNews,
  withUnready,
  type Change,
  type ChangeResult,
  type ChangeStatus,
  type ChangeType,
  type Ending,
  type Tally,
} from '../../domain/changes/change.ts';
import { changeDetails } from '../../domain/changes/details.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, type Failure } from '../../domain/errors.ts';
import type { Claim, PassReport } from '../../domain/holds/claim.ts';
import { shortTime } from '../../domain/holds/markdown.ts';
import { blindReport, describeRule, NO_MEMORY, toIso } from '../../domain/holds/results.ts';
import type { Act } from '../../domain/policy/state.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { locally, promptly } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { Fleet, type CarriedCluster } from './fleet.ts';
import { unless } from '../support/interrupt.ts';
import { clustersAt } from '../support/locate.ts';

/** What a change has done so far. Continue-as-new carries it whole. */
interface Story {
  change: Change;
  since: number;
  /** The first pass in each cluster. */
  tallies: Array<{ cluster: string; tally?: Tally }>;
  extensions: Act[];
  ending?: Ending;
}

export interface CarriedChange extends Story {
  clusters: CarriedCluster[];
}

/** How long a message waits for a slow cluster before it answers without it. */
const ANSWER_TIME = 15 * SECOND;

/** The state of one resize or wake, and what each of its messages does to it. */
export class ChangeRun {
  readonly #id = workflowInfo().workflowId;
  readonly #fleet = new Fleet(() => this.#show());
  #story?: Story;
  #isApplied = false;
  #isHandingOver = false;
  #failure?: Failure;
  #cancelled?: Ending;

  get isEnding(): boolean {
    return (this.#story?.ending ?? this.#cancelled) !== undefined;
  }

  /** Makes the first pass in every cluster. Each is reverted on time, however long another takes. */
  async apply(type: ChangeType, input: unknown): Promise<void> {
    try {
      const { change, location } = await locally('Check the request').admitChange({ type, input, now: Date.now() });
      const clusters = await clustersAt(location, change.rule.namespace);
      const tallies = clusters.map(({ context }): Story['tallies'][number] => ({ cluster: context }));
      const story = (this.#story = {
        change,
        tallies,
        since: workflowInfo().startTime.getTime(),
        extensions: [],
        ending: this.#cancelled,
      });
      this.#show();
      await Promise.all(
        clusters.map((cluster, index) => this.#applyIn(cluster, story, tallies[index] ?? { cluster: '' })),
      );
      this.#failure = failureOfAll(this.#result(story), describeRule(change.rule));
    } catch (error) {
      this.#failure = failureOf(error);
    }
    // A write whose reply was lost may have landed all the same.
    if (this.#failure !== undefined) this.#end({ how: 'reverted', reason: 'no target succeeded' });
    this.#isApplied = true;
    this.#show();
  }

  resume({ clusters, ...story }: CarriedChange): void {
    [this.#story, this.#isApplied] = [story, true];
    for (const { cluster, memory } of clusters) this.#fleet.pursue(cluster, this.#claim(story, true), { memory });
  }

  /** Waits until the hold ends or `isDone`. True if it has ended, or there is none. */
  async hold(isDone: () => boolean): Promise<boolean> {
    await condition(() => this.#story !== undefined || this.#isApplied);
    for (;;) {
      const { hold, dryRun } = this.#story?.change ?? {};
      if (hold === undefined || dryRun || this.isEnding) return true;
      const mayHandOver = (): boolean => this.#isApplied && isDone();
      const isOver = (): boolean =>
        this.isEnding || this.#story?.change.hold !== hold || this.#holdsNothing() || mayHandOver();
      const summary = `Revert at ${shortTime(toIso(hold.until))}`;
      if (Date.now() >= hold.until || !(await condition(isOver, hold.until - Date.now(), { summary })))
        this.#end({ how: 'expired' });
      else if (this.#holdsNothing()) this.#end({ how: 'overridden' });
      else if (mayHandOver() && !this.isEnding) return false;
    }
  }

  /** Stops the keepers, and passes on all state; unless the hold ends meanwhile, which this run then sees to. */
  async handOver(next: (carried: CarriedChange) => Promise<never>): Promise<void> {
    this.#isHandingOver = true;
    const clusters = await this.#fleet.handOver();
    const story = await this.#applied();
    if (allHandlersFinished() && !this.isEnding) await next({ ...story, clusters });
    this.#isHandingOver = false;
    this.#fleet.prune();
    this.resume({ ...story, clusters });
  }

  /** Waits until every cluster has its sizes back. */
  async finish(): Promise<ChangeResult> {
    await condition(() => this.#isApplied && this.#fleet.isFinished);
    this.#show();
    const story = await this.#applied();
    return { ...this.#result(story), ...withLaterNews(this.#result(story), this.#latest(story), ['failed']) };
  }

  async applied(): Promise<ChangeResult> {
    return this.#result(await this.#applied());
  }

  async extend(message: unknown): Promise<ChangeResult> {
    const story = await this.#holding();
    const { until, ...who } = await locally('Check the extension').admitExtension({
      message,
      until: story.change.hold?.until ?? 0,
      now: Date.now(),
    });
    const { hold } = (await this.#holding()).change;
    story.change = { ...story.change, hold: hold && { ...hold, until } };
    story.extensions = [...story.extensions.slice(-9), { ...who, at: toIso(Date.now()) }];
    this.#pursue(story);
    return this.#answer(story, () => this.#fleet.isSettled);
  }

  async end(how: 'reverted' | 'kept', message: unknown): Promise<ChangeResult> {
    const who = await locally('Check the message').admitMessage(message);
    // A change that is still being applied, or waits for its pods, can be ended too.
    await condition(() => this.#story !== undefined || this.#isApplied);
    const story = this.#story ?? (await this.#applied());
    if (story.ending?.how !== how) this.#refuseUnlessHolding(story);
    this.#end({ how, ...who });
    return this.#answer(story, () => this.#isApplied && this.#fleet.isFinished);
  }

  cancel(): void {
    this.#cancelled = { how: 'reverted', reason: 'the workflow was cancelled', at: toIso(Date.now()) };
    this.#end(this.#cancelled);
  }

  status(): ChangeStatus {
    const story = this.#story;
    if (story === undefined) throw new KubetideError('Unavailable', 'the request is still being checked');
    const { type, by, reason, hold, dryRun } = story.change;
    const result = this.#result(story);
    const isPlaced = story.tallies.every(({ tally }) => tally !== undefined);
    const afterwards =
      hold === undefined || dryRun ? 'done' : !this.isEnding ? 'holding' : this.#fleet.isFinished ? 'done' : 'ending';
    return {
      ...result,
      ...(this.isEnding ? {} : withLaterNews(result, this.#latest(story), ['failed', 'contested', 'overridden'])),
      type,
      by,
      reason,
      state: this.#isApplied ? afterwards : isPlaced ? 'waiting' : 'applying',
      clusters: story.tallies.map(({ cluster, tally }) => ({ cluster, counts: tally?.counts ?? null })),
    };
  }

  async #applyIn(cluster: ClusterRef, story: Story, entry: Story['tallies'][number]): Promise<void> {
    const { context } = cluster;
    const { rule, asks, hold, wait, dryRun, type } = story.change;
    const claim = this.#claim(story, false);
    const report = await promptly(cluster, `Set ${describeRule(rule)} to ${asks} in ${context}`)
      .passHolds({ context, claim, memory: NO_MEMORY, live: true, dryRun })
      .catch((error: unknown): PassReport => blindReport(failureOf(error), NO_MEMORY));
    const tally = (entry.tally = tallyOf(context, story.change, report));
    const { memory, counts } = report;
    const mayHold = report.held > 0 || report.retry === 'soon' || (type === 'wake' && counts.waiting > 0);
    if (hold !== undefined && !dryRun && mayHold) {
      this.#fleet.pursue(cluster, this.#claim(story, true), {
        memory,
        report: claim.validUntil === story.change.hold?.until && !this.isEnding ? report : undefined,
      });
    }
    this.#show();

    if (wait === undefined || dryRun || failureOfAll(tally, '') !== undefined) return;
    const readiness = { context, claim: this.#claim(story, true), memory, deadline: Date.now() + wait };
    const unready = await unless(
      () => this.isEnding,
      () =>
        promptly(cluster, `Wait for Ready pods in ${context}`, { startToCloseTimeout: wait + 60 * SECOND }).awaitReady(
          readiness,
        ),
    ).catch(failureOf);
    if (unready !== undefined) entry.tally = withUnready(tally, unready);
  }

  #end(ending: Omit<Ending, 'at'>): void {
    if (this.#story?.change.hold === undefined || this.#story.ending !== undefined) return;
    this.#story.ending = { at: toIso(Date.now()), ...ending };
    this.#pursue(this.#story);
  }

  #pursue(story: Story): void {
    if (!this.#isHandingOver)
      for (const cluster of this.#fleet.clusters) this.#fleet.pursue(cluster, this.#claim(story, true));
    this.#show();
  }

  /** What the latest passes did. A cluster that has not had its pass in time is listed as failed. */
  async #answer(story: Story, isDone: () => boolean): Promise<ChangeResult> {
    await condition(() => !this.#isHandingOver && isDone(), ANSWER_TIME, { summary: 'Wait for the clusters' });
    const late: Failure = {
      type: 'Unavailable',
      message: 'the cluster has not answered yet; the workflow keeps trying',
    };
    const tallies = this.#fleet.progress.map((progress) =>
      tallyOf(
        progress.cluster,
        story.change,
        progress.settled ? progress : blindReport(progress.problems[0] ?? late, NO_MEMORY),
      ),
    );
    return { ...this.#result(story), ...addTallies(tallies) };
  }

  #holdsNothing(): boolean {
    const { progress } = this.#fleet;
    const isEmpty = progress.every(
      ({ settled, held, problems, counts }) => settled && held + problems.length + counts.failed === 0,
    );
    return this.#isApplied && this.#story?.change.type !== 'wake' && isEmpty;
  }

  #claim({ change, since, ending }: Story, placed: boolean): Claim {
    return changeClaim(this.#id, change, since, placed, ending);
  }

  #result({ change: { hold, dryRun }, tallies, ending }: Story): ChangeResult {
    const tally = addTallies(tallies.flatMap((entry) => entry.tally ?? []));
    return {
      holdId: hold && !dryRun ? this.#id : null,
      until: hold ? toIso(hold.until) : null,
      ...tally,
      ended: ending,
    };
  }

  #latest({ change }: Story): Tally {
    return addTallies(this.#fleet.progress.map((progress) => tallyOf(progress.cluster, change, progress)));
  }

  async #applied(): Promise<Story> {
    await condition(() => this.#isApplied);
    const { type = 'Unavailable', message = '' } = this.#failure ?? {};
    if (this.#story === undefined || this.#failure !== undefined) throw new KubetideError(type, message);
    return this.#story;
  }

  async #holding(): Promise<Story> {
    await condition(() => this.#story !== undefined || this.#isApplied);
    const story = this.#story ?? (await this.#applied());
    this.#refuseUnlessHolding(story);
    return story;
  }

  #refuseUnlessHolding({ change, ending }: Story): void {
    if (change.hold === undefined || change.dryRun) throw new KubetideError('Conflict', 'this change holds nothing');
    if (ending !== undefined) throw new KubetideError('Conflict', `the hold has ended: ${ending.how}`);
  }

  #show(): void {
    if (this.#story === undefined) return;
    const { change, since, extensions } = this.#story;
    setCurrentDetails(
      changeDetails(change, this.status(), { by: change.by, reason: change.reason, at: toIso(since) }, extensions),
    );
  }
}
