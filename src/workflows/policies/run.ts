import {
  allHandlersFinished,
  condition,
  patched,
  setCurrentDetails,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { Attribution, DatedAttribution } from '../../domain/attribution.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { Claim, EarlyStart, PassReport, Scope } from '../../domain/holds/claim.ts';
import { MOST_ROWS } from '../../domain/markdown.ts';
import { toIso } from '../../domain/instant.ts';
import { policyClaim, type Evaluation, type PolicyState, type PolicyStatus } from '../../domain/policies/state.ts';
import { policyDetails } from '../../domain/policies/details.ts';
import { statusForMemo } from '../../domain/policies/memo.ts';
import { refuseTakeOver } from '../../domain/policies/sets.ts';
import { countContested, policyStatus, type LastChange } from '../../domain/policies/status.ts';
import { policyByline } from '../../domain/notifications/owners.ts';
import { fitProblems, lateProblems, problemsOfPass } from '../../domain/notifications/problems.ts';
import { withEarlyStarts } from '../../domain/readiness/leads.ts';
import type { ReadinessState } from '../../domain/readiness/state.ts';
import { toCarry, withReadiness } from '../../domain/readiness/status.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { Notifier, type CarriedNotices, type Sender } from '../notifications/notifier.ts';
import { ReadinessWatches, type CarriedReadiness } from '../readiness/watches.ts';
import { locally } from '../support/calls.ts';
import { Reconcilers, type CarriedCluster } from '../holds/reconcilers.ts';
import { untilNextEdge } from './next-edge.ts';

export interface CarriedPolicy {
  state: PolicyState;
  clusters: CarriedCluster[];
  last?: LastChange;
  readiness?: CarriedReadiness;
  told?: CarriedNotices;
}

/** Where the sweeper has seen an overdue hold of this policy's. */
interface Revisit {
  context: string;
  scope: Scope;
}

const NOT_EVALUATED: Evaluation = { open: [], next: null, placements: [], others: [], problems: [] };

/** The state of one run of `scalingPolicy`, and what each of its messages does to it. */
export class PolicyRun {
  readonly #id = workflowInfo().workflowId;
  readonly #reconcilers = new Reconcilers((report) => this.#record(report));
  readonly #readiness = new ReadinessWatches((cluster, state) => this.#hearOfPods(cluster, state));
  readonly #notifier = new Notifier();
  /** False while a history from before notifications is replayed. */
  #notifies = false;
  #state?: PolicyState;
  #startError?: unknown;
  /** The moment that the clusters' claims were made from. */
  #evaluation = NOT_EVALUATED;
  /** The edge that the next claims are for. */
  #edge?: number;
  /** Set when the claims were made for an edge. */
  #ahead?: { edge: number; meanwhile: Evaluation };
  #last?: LastChange;
  #inherited: CarriedCluster[] = [];
  #revisits: Revisit[] = [];
  /** The state that the clusters' claims were made from. */
  #pursued?: PolicyState;
  /** The clusters' claims, by context. */
  readonly #claims = new Map<string, Claim>();
  /** A lead has changed since then. */
  #hasNewLeads = false;
  /** What this run has put in the memo. Until then, the memo may be that of the run before. */
  #published: PolicyStatus | null = null;
  #isCancelled = false;
  /** Messages take effect in the order in which they came. */
  #lastMessage: Promise<unknown> = Promise.resolve();

  get isRemoving(): boolean {
    return this.#state?.removing !== undefined;
  }

  get isRemoved(): boolean {
    return this.#pursued?.removing !== undefined && this.#reconcilers.isFinished && this.#notifier.isIdle;
  }

  async start(input: unknown, carried: CarriedPolicy | undefined): Promise<void> {
    try {
      this.#inherited = carried?.clusters ?? [];
      this.#last = carried?.last;
      this.#readiness.inherit(carried?.readiness ?? []);
      this.#notifier.inherit(carried?.told ?? []);
      this.#state = carried?.state ?? (await this.#admit(input)).edit;
      if (this.#isCancelled) this.cancel();
    } catch (error) {
      this.#startError = error;
      throw error;
    }
  }

  /** Gives each cluster what should hold now, or at an edge that is close, and waits until that changes or `isDone`. */
  async holdUntilNextChange(isDone: () => boolean): Promise<void> {
    const state = await this.#started();
    const edge = state === this.#pursued ? this.#edge : undefined;
    const now = Math.max(Date.now(), edge ?? 0);
    const revisits = this.#revisits.splice(0);
    const evaluation = await locally('Read the calendar').readMoment({
      policy: (state.paused ?? state).policy,
      now,
      home: state.home,
      others: revisits.map(({ context }) => context),
    });
    if (patched('readiness-and-notices')) {
      this.#notifies = true;
      this.#notifier.report('placement', problemsOfPass([], evaluation.problems), this.#senderOf(state));
      await this.#readiness.follow(state, evaluation);
    }
    this.#pursue(state, evaluation, revisits, { now, edge });

    const isInterrupted = (): boolean =>
      this.#state !== state ||
      this.#revisits.length > 0 ||
      this.#hasNewLeads ||
      (this.isRemoving ? this.isRemoved : isDone());
    const reached = await untilNextEdge(
      state,
      evaluation,
      { now, startsEarly: this.#earlyStarts.length > 0 },
      isInterrupted,
    );
    this.#edge = reached ?? (Date.now() < now ? edge : undefined);
  }

  /** Stops the reconcilers, lets messages finish, and passes on all state. */
  async handOver(next: (carried: CarriedPolicy) => Promise<never>): Promise<void> {
    const clusters = await this.#reconcilers.handOver();
    // `remove` answers only when the sizes are back, so this run must see to that.
    await condition(() => (allHandlersFinished() && this.#notifier.isIdle) || this.isRemoving);
    const learnt = { readiness: toCarry(this.#readiness.states), told: this.#notifier.carried };
    if (this.#state !== undefined && !this.isRemoving)
      await next({ state: this.#state, clusters, last: this.#last, ...learnt });
    this.#inherited = clusters;
    this.#reconcilers.prune();
  }

  status(now: number = Date.now()): PolicyStatus {
    if (this.#state === undefined) throw new KubetideError('Unavailable', 'the policy is still being checked');
    const status = policyStatus(this.#state, this.#evaluationAt(now), this.#reconcilers.progress, now);
    return {
      ...withReadiness(status, this.#readiness.states),
      settled: status.settled && this.#pursued === this.#state,
    };
  }

  setPolicy(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async (state) => {
      const { edit, keepSet } = await this.#admit(message, state.home);
      if (edit.policy.metadata.name !== state.policy.metadata.name) {
        throw new KubetideError(
          'InvalidInput',
          `metadata.name: this workflow runs the policy ${state.policy.metadata.name}`,
        );
      }
      if (keepSet) refuseTakeOver(state.policy, edit.policy);
      const isSame = edit.home === state.home && JSON.stringify(edit.policy) === JSON.stringify(state.policy);
      // A new time of applying is what makes the passes try contested targets again.
      const isRetry = isSame && countContested(this.status()) > 0 && patched('apply-retries-contested');
      return isSame && !isRetry ? {} : edit;
    });
  }

  pause(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async ({ paused, policy }) => {
      const who = await this.#admitMessage(message);
      await condition(() => this.#pursued !== undefined);
      // The windows that were being held, which are not those of now if no worker ran for a while.
      const { open, autoRises = [] } = this.#evaluationAt(Date.now());
      const begun = this.#earlyStarts.filter(({ from }) => from <= Date.now()).map(({ id }) => id);
      const early = autoRises.flatMap(({ window, opens }) => (opens && begun.includes(window) ? opens : []));
      return paused === undefined ? { paused: { ...who, policy, open: [...open, ...early] } } : {};
    });
  }

  resume(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async ({ paused, resumedAt }) => {
      await this.#admitMessage(message);
      return { paused: undefined, resumedAt: paused === undefined ? resumedAt : Date.now() };
    });
  }

  async remove(message: unknown): Promise<PolicyStatus> {
    await this.#amend(async ({ removing }) => ({ removing: removing ?? (await this.#admitMessage(message)) }));
    await condition(() => this.isRemoved);
    return this.status();
  }

  cancel(): void {
    this.#isCancelled = true;
    if (this.#state === undefined || this.isRemoving) return;
    this.#state = { ...this.#state, removing: dated({ reason: 'the workflow was cancelled' }) };
  }

  revisit(message: unknown): void {
    const field = (key: string): string =>
      (message instanceof Object ? String(Reflect.get(message, key)) : '').slice(0, 512);
    const scope = { namespace: field('namespace'), apiVersion: field('apiVersion'), kinds: [field('kind')] };
    if (this.#revisits.length < 100) this.#revisits.push({ context: field('context'), scope });
  }

  get #earlyStarts(): EarlyStart[] {
    return [...this.#claims.values()].flatMap((claim) => (claim.type === 'policy' && claim.early) || []);
  }

  /** The moment that users are told of: the claims may be for one that has yet to come. */
  #evaluationAt(now: number): Evaluation {
    const ahead = this.#ahead;
    return ahead !== undefined && now < ahead.edge && !this.#reconcilers.isSettled ? ahead.meanwhile : this.#evaluation;
  }

  #pursue(state: PolicyState, evaluation: Evaluation, revisits: Revisit[], time: { now: number; edge?: number }): void {
    if (state.removing === undefined) this.#reconcilers.prune();
    const inherited = this.#inherited.splice(0);
    const known = [...inherited.map(({ cluster }) => cluster), ...this.#reconcilers.clusters, ...evaluation.others];
    const everywhere = [...known.map((cluster) => ({ cluster, targets: [] })), ...evaluation.placements];
    const placements = new Map(everywhere.map((placement) => [placement.cluster.context, placement]));
    this.#ahead = time.edge === undefined ? undefined : { edge: time.edge, meanwhile: this.#evaluationAt(Date.now()) };
    this.#claims.clear();
    this.#hasNewLeads = false;
    for (const { cluster, targets } of placements.values()) {
      const memory = inherited.find((one) => one.cluster.context === cluster.context)?.memory;
      const scopes = revisits.filter(({ context }) => context === cluster.context).map(({ scope }) => scope);
      const leads = this.#readiness.leadsIn(cluster.context, state.policy);
      const claim = withEarlyStarts(
        policyClaim(this.#id, state, evaluation, targets, time),
        evaluation.autoRises ?? [],
        leads,
      );
      this.#claims.set(cluster.context, claim);
      this.#reconcilers.pursue(cluster, claim, { memory, scopes });
    }
    this.#evaluation = evaluation;
    this.#pursued = state;
    this.#show();
  }

  #record({ targets, counts }: PassReport): void {
    const changed = targets.filter(({ outcome }) => outcome === 'changed').slice(0, MOST_ROWS);
    if (counts.changed > 0) this.#last = { at: toIso(Date.now()), targets: changed, total: counts.changed };
    if (this.#notifies && this.#pursued) this.#notifier.reportPasses(this.#reconcilers, this.#senderOf(this.#pursued));
    this.#show();
  }

  #hearOfPods(cluster: ClusterRef, pods: ReadinessState): void {
    const [state, claim] = [this.#state, this.#claims.get(cluster.context)];
    if (state === undefined) return;
    const leads = this.#readiness.leadsIn(cluster.context, state.policy);
    const updated = claim && withEarlyStarts(claim, this.#evaluation.autoRises ?? [], leads);
    this.#hasNewLeads ||= JSON.stringify(updated) !== JSON.stringify(claim);
    const sender = { ...this.#senderOf(state), cluster };
    this.#notifier.report('late', lateProblems(pods), sender);
    this.#notifier.report('fit', fitProblems(pods), sender);
    this.#show();
  }

  #senderOf({ policy, applied }: PolicyState): Sender {
    return { byline: policyByline(this.#id, applied), channel: policy.spec.notify };
  }

  #show(): void {
    const status = this.status();
    setCurrentDetails(policyDetails(status, this.#evaluationAt(Date.now()), this.#last));
    this.#publish(statusForMemo(status, this.#published, this.#ahead?.edge));
  }

  /** Each change to the memo is in the history, so an edit to when the status changes needs `patched()`. */
  #publish(status: PolicyStatus | null): void {
    const stored: unknown = this.#published ?? workflowInfo().memo?.['status'] ?? null;
    if (JSON.stringify(status) === JSON.stringify(stored) || !patched('status-in-memo')) return;
    upsertMemo({ status });
    this.#published = status;
  }

  /** Applies a message's change to the state, and answers once the clusters have their new claims. */
  #amend(change: (state: PolicyState) => Promise<Partial<PolicyState>>): Promise<PolicyStatus> {
    const amended = this.#lastMessage.then(async () => {
      const state = await this.#started();
      const fields = await change(state);
      if (Object.keys(fields).length === 0) return;
      this.#state = { ...(this.#state ?? state), ...fields };
      this.#publish(null);
    });
    this.#lastMessage = amended.catch(() => undefined);
    return amended.then(() => this.status());
  }

  async #started(): Promise<PolicyState> {
    await condition(() => this.#state !== undefined || this.#startError !== undefined);
    if (this.#state === undefined) throw this.#startError;
    return this.#state;
  }

  async #admit(message: unknown, earlierHome?: string): Promise<{ edit: PolicyState; keepSet?: boolean }> {
    const admitted = await locally('Check the policy').admitPolicy({ message, home: earlierHome });
    const { policy, home, keepSet, ...who } = admitted;
    return { edit: { policy, home, applied: dated(who) }, keepSet };
  }

  async #admitMessage(message: unknown): Promise<DatedAttribution> {
    return dated(await locally('Check the message').admitMessage(message));
  }
}

function dated(attribution: Attribution): DatedAttribution {
  return { ...attribution, at: toIso(Date.now()) };
}
