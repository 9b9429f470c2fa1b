import pLimit from 'p-limit';
import type { Attribution } from '../../domain/attribution.ts';
import { checkCalendar } from '../../domain/calendar/check.ts';
import { SECOND } from '../../domain/duration.ts';
import { isFailure, toFailure, type Failure } from '../../domain/errors.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { firstBatch, type PolicyInspection, type PolicyRequest } from '../../domain/policies/inspection.ts';
import { statusInMemo } from '../../domain/policies/memo.ts';
import { parsePolicy, type PolicyManifest, type ScalingPolicyInput } from '../../domain/policies/schema.ts';
import { policyId, type PolicyStatus } from '../../domain/policies/state.ts';
import { markdownText } from '../../domain/text.ts';
import type { Workflows } from '../support/workflows.ts';
import {
  pauseUpdate,
  policyStatusQuery,
  removeUpdate,
  resumeUpdate,
  setPolicyUpdate,
} from '../../workflows/policies/messages.ts';

/** A running policy, with its status or the reason that there is none. */
type ListedPolicy = { name: string } & ({ status: PolicyStatus; error?: never } | { status?: never; error: Failure });

/** Longer than Temporal's list lags, on a server that is well. */
const LIST_LAG = 10 * SECOND;

/** Scheduled scaling. A message returns once it is accepted; `status` says when the clusters have followed. */
export class Policies {
  readonly #workflows: Workflows;
  /** When this client last changed each policy, so that its `list` never shows what it has itself replaced. */
  readonly #changedAt = new Map<string, number>();

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  /**
   * Starts the policy, or replaces the running one. A paused policy stays paused, and an unchanged one tries its
   * contested targets again. `keepSet` refuses to replace a policy whose label `kubetide.dev/set` names another set.
   */
  async apply(
    manifest: PolicyManifest,
    who: Attribution = {},
    { keepSet }: { keepSet?: boolean } = {},
  ): Promise<PolicyStatus> {
    const policy = parsePolicy(manifest);
    checkCalendar(policy);
    return this.applyAs(policy.metadata.name, { policy, ...who, ...(keepSet && { keepSet }) });
  }

  /** @internal A resource's policy runs under a longer name than its own. */
  applyAs(name: string, input: ScalingPolicyInput): Promise<PolicyStatus> {
    const start = {
      type: 'scalingPolicy',
      id: policyId(name),
      input,
      summary: `Scaling policy ${markdownText(name)}`,
      details: requestDetails(input),
    };
    return this.#changing(name, this.#workflows.updateWithStart(start, setPolicyUpdate, input));
  }

  /** @internal Checks policies and reads their targets, in as few workflows as their size allows. Nothing is written. */
  async inspect<Item>(
    items: readonly Item[],
    requestFor: (item: Item) => PolicyRequest,
  ): Promise<Array<[Item, PolicyInspection]>> {
    const requests = items.map(requestFor);
    const answers: PolicyInspection[] = [];
    while (answers.length < requests.length) {
      const input = firstBatch(requests.slice(answers.length));
      const start = { type: 'inspectPolicies', id: 'inspect', input, summary: "Read the policies' targets" };
      answers.push(...(await this.#workflows.run<PolicyInspection[]>(start)));
    }
    return items.flatMap((item, index) => (answers[index] ? [[item, answers[index]]] : []));
  }

  status(name: string): Promise<PolicyStatus> {
    return this.#workflows.query(policyId(name), policyStatusQuery);
  }

  /** @internal The status in the workflow's memo, if that is current. Otherwise it asks the workflow. */
  async lastSettled(name: string): Promise<PolicyStatus> {
    return statusInMemo(await this.#workflows.memoOf(policyId(name)), Date.now()) ?? this.status(name);
  }

  /** It comes from Temporal's list, which can be a moment behind the changes that other clients make. */
  async list(): Promise<ListedPolicy[]> {
    const running = (await this.#workflows.list('scalingPolicy')).filter(({ id }) => id.startsWith(policyId('')));
    const listed = await pLimit(16).map(running, async ({ id, memo, isFlagged }): Promise<ListedPolicy[]> => {
      const name = id.slice(policyId('').length);
      const isDoubtful = isFlagged || Date.now() < (this.#changedAt.get(name) ?? 0) + LIST_LAG;
      try {
        const status = isDoubtful ? this.lastSettled(name) : (statusInMemo(memo, Date.now()) ?? this.status(name));
        return [{ name, status: await status }];
      } catch (error) {
        return isFailure(error, 'NotFound') ? [] : [{ name, error: toFailure(error) }];
      }
    });
    return listed.flat();
  }

  /** Places nothing new, and lets each hold run out. */
  pause(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    return this.#changing(name, this.#workflows.update(policyId(name), pauseUpdate, who));
  }

  resume(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    return this.#changing(name, this.#workflows.update(policyId(name), resumeUpdate, who));
  }

  /** Returns when the sizes are back. What could not be put back is in the result, and is left to the sweeper. */
  async delete(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    await this.#workflows.update(policyId(name), removeUpdate, who);
    // So that the name is free again.
    return this.#changing(name, this.#workflows.result(policyId(name)));
  }

  #changing(name: string, change: Promise<PolicyStatus>): Promise<PolicyStatus> {
    return change.finally(() => this.#changedAt.set(name, Date.now()));
  }
}
