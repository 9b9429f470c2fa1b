import { allHandlersFinished, condition } from '@temporalio/workflow';
import type { Attribution } from '../../domain/attribution.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { PassReport, Scope } from '../../domain/holds/claim.ts';
import { MOST_ROWS } from '../../domain/holds/markdown.ts';
import { toIso } from '../../domain/holds/results.ts';
import {
  nextEdge,
  policyClaim,
  type Act,
  type Moment,
  type PolicyState,
  type PolicyStatus,
} from '../../domain/policy/state.ts';
import { policyDetails } from '../../domain/policy/details.ts';
import { policyStatus, type LastChange } from '../../domain/policy/status.ts';
import { locally, short, watching } from '../support/calls.ts';
import { failureOf } from '../support/failures.ts';
import { Fleet, type CarriedCluster } from './fleet.ts';
import { unless } from '../support/interrupt.ts';

export interface CarriedPolicy {
  state: PolicyState;
  clusters: CarriedCluster[];
  last?: LastChange;
}

const NO_MOMENT: Moment = { open: [], next: null, placements: [], problems: [] };

/** The state of one run of `scalingPolicy`, and what each of its messages does to it. */
export class PolicyRun {
  readonly #id: string;
  readonly #show: (details: string) => void;
  readonly #fleet = new Fleet((report) => this.#record(report));
  #state?: PolicyState;
  #startError?: unknown;
  #moment = NO_MOMENT;
  #last?: LastChange;
  #inherited: CarriedCluster[] = [];
  #revisits: Array<{ context: string; scope: Scope }> = [];
  /** The state that the clusters' claims were made from. */
  #pursued?: PolicyState;
  #isCancelled = false;
  /** Messages take effect in the order in which they came. */
  #lastMessage: Promise<unknown> = Promise.resolve();

  constructor(id: string, show: (details: string) => void) {
    [this.#id, this.#show] = [id, show];
  }

  get isRemoving(): boolean {
    return this.#state?.removing !== undefined;
  }

  get isRemoved(): boolean {
    return this.#pursued?.removing !== undefined && this.#fleet.isFinished;
  }

  async start(input: unknown, carried: CarriedPolicy | undefined): Promise<void> {
    try {
      [this.#inherited, this.#last] = [carried?.clusters ?? [], carried?.last];
      this.#state = carried?.state ?? (await this.#admit(input));
      if (this.#isCancelled) this.cancel();
    } catch (error) {
      this.#startError = error;
      throw error;
    }
  }

  /** Gives each cluster what should hold now, and waits until that changes or `isDone`. */
  async holdUntilNextChange(isDone: () => boolean): Promise<void> {
    const state = await this.#started();
    const now = Date.now();
    const moment = await locally('Read the calendar').readMoment({ policy: (state.paused ?? state).policy, now });
    const passed = nextEdge(state, this.#moment, 0);
    this.#pursue(state, moment, now, passed !== undefined && passed <= now && !state.paused ? passed : undefined);

    const edge = nextEdge(state, moment, now);
    const hash = moment.directoryHash;
    let isDue = false;
    const isOver = (): boolean =>
      isDue || this.#state !== state || this.#revisits.length > 0 || (this.isRemoving ? this.isRemoved : isDone());
    const contextsChanged = async (known: string): Promise<void> => {
      await watching({ context: '', name: '' }, 'Watch for new clusters')
        .watchDirectory({ hash: known })
        .catch(failureOf);
      isDue = true;
    };
    const summary = short(
      `Until ${state.paused === undefined ? `${moment.next?.localTime}, then ${moment.next?.windows.join(', ') || 'own sizes'}` : 'a hold runs out'}`,
    );
    await Promise.all([
      (edge === undefined ? condition(isOver) : condition(isOver, Math.max(1, edge - Date.now()), { summary })).then(
        () => (isDue = true),
      ),
      hash === undefined ? undefined : unless(isOver, () => contextsChanged(hash)),
    ]);
  }

  /** Stops the keepers, lets messages finish, and passes on all state. */
  async handOver(next: (carried: CarriedPolicy) => Promise<never>): Promise<void> {
    const clusters = await this.#fleet.handOver();
    // `remove` answers only when the sizes are back, so this run must see to that.
    await condition(() => allHandlersFinished() || this.isRemoving);
    if (this.#state !== undefined && !this.isRemoving) await next({ state: this.#state, clusters, last: this.#last });
    this.#inherited = clusters;
    this.#fleet.prune();
  }

  status(): PolicyStatus {
    if (this.#state === undefined) throw new KubetideError('Unavailable', 'the policy is still being checked');
    const status = policyStatus(this.#state, this.#moment, this.#fleet.progress, Date.now());
    return { ...status, settled: status.settled && this.#pursued === this.#state };
  }

  setPolicy(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async (state) => {
      const edit = await this.#admit(message);
      if (edit.policy.metadata.name !== state.policy.metadata.name) {
        throw new KubetideError(
          'InvalidInput',
          `metadata.name: this workflow runs the policy ${state.policy.metadata.name}`,
        );
      }
      return JSON.stringify(edit.policy) === JSON.stringify(state.policy) ? {} : edit;
    });
  }

  pause(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async ({ paused, policy }) => {
      const act = await this.#actOf(message);
      await condition(() => this.#pursued !== undefined);
      // The windows that were being held, which are not those of now if no worker ran for a while.
      return paused === undefined ? { paused: { ...act, policy, open: this.#moment.open } } : {};
    });
  }

  resume(message: unknown): Promise<PolicyStatus> {
    return this.#amend(async () => (await this.#actOf(message)) && { paused: undefined });
  }

  async remove(message: unknown): Promise<PolicyStatus> {
    await this.#amend(async ({ removing }) => ({ removing: removing ?? (await this.#actOf(message)) }));
    await condition(() => this.isRemoved);
    return this.status();
  }

  cancel(): void {
    this.#isCancelled = true;
    if (this.#state === undefined || this.isRemoving) return;
    this.#state = { ...this.#state, removing: act({ reason: 'the workflow was cancelled' }) };
  }

  revisit(message: unknown): void {
    const field = (key: string): string =>
      (message instanceof Object ? String(Reflect.get(message, key)) : '').slice(0, 512);
    const scope = { namespace: field('namespace'), apiVersion: field('apiVersion'), kinds: [field('kind')] };
    if (this.#revisits.length < 100) this.#revisits.push({ context: field('context'), scope });
  }

  #pursue(state: PolicyState, moment: Moment, now: number, edge: number | undefined): void {
    if (state.removing === undefined) this.#fleet.prune();
    const revisits = this.#revisits.splice(0);
    const inherited = this.#inherited.splice(0);
    const known = [
      ...revisits.map(({ context }) => ({ context, name: context })),
      ...inherited.map(({ cluster }) => cluster),
      ...this.#fleet.clusters,
    ];
    const everywhere = [...known.map((cluster) => ({ cluster, targets: [] })), ...moment.placements];
    for (const { cluster, targets } of new Map(
      everywhere.map((placement) => [placement.cluster.context, placement]),
    ).values()) {
      const memory = inherited.find((one) => one.cluster.context === cluster.context)?.memory;
      const scopes = revisits.filter(({ context }) => context === cluster.context).map(({ scope }) => scope);
      this.#fleet.pursue(cluster, { ...policyClaim(this.#id, state, moment, targets, now), edge }, { memory, scopes });
    }
    [this.#moment, this.#pursued] = [moment, state];
    this.#show(policyDetails(this.status(), moment, this.#last));
  }

  #record({ targets, counts }: PassReport): void {
    const changed = targets.filter(({ outcome }) => outcome === 'changed').slice(0, MOST_ROWS);
    if (counts.changed > 0) this.#last = { at: toIso(Date.now()), targets: changed, total: counts.changed };
    this.#show(policyDetails(this.status(), this.#moment, this.#last));
  }

  /** Applies a message's change to the state, and answers once the clusters have their new claims. */
  #amend(change: (state: PolicyState) => Promise<Partial<PolicyState>>): Promise<PolicyStatus> {
    const amended = this.#lastMessage.then(async () => {
      const state = await this.#started();
      const fields = await change(state);
      if (Object.keys(fields).length > 0) this.#state = { ...(this.#state ?? state), ...fields };
    });
    this.#lastMessage = amended.catch(() => undefined);
    return amended.then(() => this.status());
  }

  async #started(): Promise<PolicyState> {
    await condition(() => this.#state !== undefined || this.#startError !== undefined);
    if (this.#state === undefined) throw this.#startError;
    return this.#state;
  }

  async #admit(input: unknown): Promise<PolicyState> {
    const { policy, ...attribution } = await locally('Check the policy').admitPolicy(input);
    return { policy, applied: act(attribution) };
  }

  async #actOf(message: unknown): Promise<Act> {
    return act(await locally('Check the message').admitMessage(message));
  }
}

function act(attribution: Attribution): Act {
  return { ...attribution, at: toIso(Date.now()) };
}
