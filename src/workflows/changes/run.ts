import { allHandlersFinished, condition, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { changeClaim, failureOfAll, tallyOf } from '../../domain/changes/change.ts';
import type { ChangeResult, ChangeStatus, ChangeType, Ending } from '../../domain/changes/change.ts';
import { changeDetails } from '../../domain/changes/details.ts';
import {
  abridged,
  checkHolding,
  extension,
  finalResult,
  firstResult,
  hasLostAll,
  holdOf,
  laterClaim,
  latestResult,
  needsKeeper,
  statusOf,
  type FirstPass,
  type Story,
} from '../../domain/changes/story.ts';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError, type Failure } from '../../domain/errors.ts';
import { shortTime, toIso } from '../../domain/instant.ts';
import { describeRule } from '../../domain/holds/results.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { locally } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { clustersAt } from './locate.ts';
import { awaitPods, firstPass } from './first-pass.ts';
import { Fleet, type CarriedCluster } from '../holds/fleet.ts';

export interface CarriedChange extends Story {
  clusters: CarriedCluster[];
}

/** How long a message waits for a slow cluster before it answers without it. */
const ANSWER_TIME = 15 * SECOND;

/** The state of one resize or wake, and what each of its messages does to it. */
export class ChangeRun {
  readonly #id = workflowInfo().workflowId;
  readonly #fleet = new Fleet(() => this.#show());
  #phase: 'applying' | 'applied' | 'handingOver' = 'applying';
  /** Missing until the request is admitted. */
  #story?: Story;
  /** Why the request was not admitted, or no target succeeded. */
  #failure?: Failure;
  /** A cancellation can come before there is a story to end. */
  #cancelled?: Ending;

  get #isApplied(): boolean {
    return this.#phase !== 'applying';
  }

  get #isEnding(): boolean {
    return (this.#story?.ending ?? this.#cancelled) !== undefined;
  }

  /** Makes the first pass in every cluster. Each is reverted on time, however long another takes. */
  async apply(type: ChangeType, input: unknown): Promise<void> {
    try {
      const { change, location } = await locally('Check the request').admitChange({ type, input, now: Date.now() });
      const clusters = await clustersAt(location, change.rule.namespace);
      const since = workflowInfo().startTime.getTime();
      const story: Story = { change, since, tallies: [], extensions: [], ending: this.#cancelled };
      this.#story = story;
      const passes = clusters.map((cluster) => this.#applyIn(cluster, story));
      this.#show();
      await Promise.all(passes);
      this.#failure = failureOfAll(firstResult(this.#id, story), describeRule(change.rule));
    } catch (error) {
      this.#failure = failureOf(error);
    }
    // A write whose reply was lost may have landed all the same.
    if (this.#failure !== undefined) this.#end({ how: 'reverted', reason: 'no target succeeded' });
    this.#phase = 'applied';
    this.#show();
  }

  resume({ clusters, ...story }: CarriedChange): void {
    this.#story = story;
    this.#phase = 'applied';
    for (const { cluster, memory } of clusters) this.#fleet.pursue(cluster, laterClaim(this.#id, story), { memory });
  }

  /** Waits until the hold ends or `isDone`. True if it has ended, or there is none. */
  async hold(isDone: () => boolean): Promise<boolean> {
    await condition(() => this.#story !== undefined || this.#isApplied);
    const story = this.#story;
    if (story === undefined) return true;
    const isLost = (): boolean => this.#isApplied && hasLostAll(story, this.#fleet.progress);
    const mayHandOver = (): boolean => this.#isApplied && isDone();
    for (;;) {
      const hold = holdOf(story);
      if (hold === undefined || this.#isEnding) return true;
      const hasNews = (): boolean => this.#isEnding || holdOf(story) !== hold || isLost() || mayHandOver();
      const left = hold.until - Date.now();
      const summary = `Revert at ${shortTime(toIso(hold.until))}`;
      const hasExpired = left <= 0 || !(await condition(hasNews, left, { summary }));
      if (hasExpired) this.#end({ how: 'expired' });
      else if (isLost()) this.#end({ how: 'overridden' });
      else if (mayHandOver() && !this.#isEnding) return false;
    }
  }

  /** Stops the keepers, and passes on all state; unless the hold ends meanwhile, which this run then sees to. */
  async handOver(next: (carried: CarriedChange) => Promise<never>): Promise<void> {
    this.#phase = 'handingOver';
    const clusters = await this.#fleet.handOver();
    const story = await this.#applied();
    if (allHandlersFinished() && !this.#isEnding) await next({ ...abridged(story), clusters });
    this.#fleet.prune();
    this.resume({ ...story, clusters });
  }

  /** Waits until every cluster has its sizes back. */
  async finish(): Promise<ChangeResult> {
    await condition(() => this.#isApplied && this.#fleet.isFinished);
    this.#show();
    return finalResult(this.#id, await this.#applied(), this.#fleet.progress);
  }

  async applied(): Promise<ChangeResult> {
    return firstResult(this.#id, await this.#applied());
  }

  async extend(message: unknown): Promise<ChangeResult> {
    const { until } = checkHolding(await this.#admitted());
    const admitted = await locally('Check the extension').admitExtension({ message, until, now: Date.now() });
    const story = await this.#admitted();
    Object.assign(story, extension(story, admitted, Date.now()));
    this.#pursue(story);
    return this.#answer(story, () => this.#fleet.isSettled);
  }

  /** A change that is still being applied, or waits for its pods, can be ended too. */
  async end(how: 'reverted' | 'kept', message: unknown): Promise<ChangeResult> {
    const who = await locally('Check the message').admitMessage(message);
    const story = await this.#admitted();
    if (story.ending?.how !== how) checkHolding(story);
    this.#end({ how, ...who });
    return this.#answer(story, () => this.#isApplied && this.#fleet.isFinished);
  }

  cancel(): void {
    this.#cancelled = { how: 'reverted', reason: 'the workflow was cancelled', at: toIso(Date.now()) };
    this.#end(this.#cancelled);
  }

  status(): ChangeStatus {
    if (this.#story === undefined) throw new KubetideError('Unavailable', 'the request is still being checked');
    const { isFinished, progress: latest } = this.#fleet;
    return statusOf(this.#id, this.#story, { isApplied: this.#isApplied, isFinished, latest });
  }

  async #applyIn(cluster: ClusterRef, story: Story): Promise<void> {
    const entry: FirstPass = { cluster: cluster.context };
    story.tallies.push(entry);
    const { change, since, ending } = story;
    const report = await firstPass(cluster, change, changeClaim(this.#id, change, since, false, ending));
    entry.tally = tallyOf(cluster.context, change, report);
    const { memory } = report;
    const claim = laterClaim(this.#id, story);
    // An extension or an ending that came meanwhile needs a pass of its own.
    const isCurrent = story.change === change && !this.#isEnding;
    if (needsKeeper(story, report)) this.#fleet.pursue(cluster, claim, isCurrent ? { memory, report } : { memory });
    this.#show();

    const { wait, dryRun } = change;
    if (wait === undefined || dryRun || failureOfAll(entry.tally, '') !== undefined) return;
    entry.tally = await awaitPods(cluster, entry.tally, { claim, memory, wait, isCalledOff: () => this.#isEnding });
  }

  #end(ending: Omit<Ending, 'at'>): void {
    if (this.#story?.change.hold === undefined || this.#story.ending !== undefined) return;
    this.#story.ending = { at: toIso(Date.now()), ...ending };
    this.#pursue(this.#story);
  }

  #pursue(story: Story): void {
    if (this.#phase !== 'handingOver')
      for (const cluster of this.#fleet.clusters) this.#fleet.pursue(cluster, laterClaim(this.#id, story));
    this.#show();
  }

  async #answer(story: Story, isDone: () => boolean): Promise<ChangeResult> {
    await condition(() => this.#phase !== 'handingOver' && isDone(), ANSWER_TIME, { summary: 'Wait for the clusters' });
    return latestResult(this.#id, story, this.#fleet.progress);
  }

  /** The story, once there is one. Throws if the request was not admitted. */
  async #admitted(): Promise<Story> {
    await condition(() => this.#story !== undefined || this.#isApplied);
    return this.#story ?? this.#applied();
  }

  /** The story, once the first passes are done. Throws if they failed. */
  async #applied(): Promise<Story> {
    await condition(() => this.#isApplied);
    const { type = 'Unavailable', message = '' } = this.#failure ?? {};
    if (this.#story === undefined || this.#failure !== undefined) throw new KubetideError(type, message);
    return this.#story;
  }

  #show(): void {
    if (this.#story === undefined) return;
    const { change, since, extensions } = this.#story;
    const asked = { by: change.by, reason: change.reason, at: toIso(since) };
    setCurrentDetails(changeDetails(change, this.status(), asked, extensions));
  }
}
