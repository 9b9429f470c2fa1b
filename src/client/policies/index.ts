import pLimit from 'p-limit';
import type { Attribution } from '../../domain/attribution.ts';
import { checkCalendar } from '../../domain/calendar/check.ts';
import { isFailure, toFailure, type Failure } from '../../domain/errors.ts';
import type { FleetInspection } from '../../domain/inspect/inspection.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { parsePolicy, type PolicyManifest } from '../../domain/policies/schema.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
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

export function policyId(name: string): string {
  return `policy/${name}`;
}

/** Scheduled scaling. A message returns once it is accepted; `status` says when the clusters have followed. */
export class Policies {
  readonly #workflows: Workflows;

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  /** Starts the policy, or replaces the running one. A paused policy stays paused. */
  async apply(manifest: PolicyManifest, who: Attribution = {}): Promise<PolicyStatus> {
    const policy = parsePolicy(manifest);
    checkCalendar(policy);
    const { name } = policy.metadata;
    const input = { policy, ...who };
    const start = {
      type: 'scalingPolicy',
      id: policyId(name),
      input,
      summary: `Scaling policy ${markdownText(name)}`,
      details: requestDetails(who),
    };
    return this.#workflows.updateWithStart(start, setPolicyUpdate, input);
  }

  /** @internal What the policy would select in place of the running one, checked as `apply` would check it. Nothing is written. */
  preview(policy: PolicyManifest, running: PolicyStatus | undefined): Promise<FleetInspection> {
    const summary = `Preview the policy ${markdownText(policy.metadata.name)}`;
    const input = { policy, home: running?.defaultCluster };
    return this.#workflows.run({ type: 'inspectTargets', id: 'inspect', input, summary });
  }

  status(name: string): Promise<PolicyStatus> {
    return this.#workflows.query(policyId(name), policyStatusQuery);
  }

  async list(): Promise<ListedPolicy[]> {
    const ids = (await this.#workflows.running('scalingPolicy')).filter((id) => id.startsWith(policyId('')));
    const listed = await pLimit(16).map(ids, async (id): Promise<ListedPolicy[]> => {
      const name = id.slice(policyId('').length);
      try {
        return [{ name, status: await this.status(name) }];
      } catch (error) {
        return isFailure(error, 'NotFound') ? [] : [{ name, error: toFailure(error) }];
      }
    });
    return listed.flat();
  }

  /** Places nothing new, and lets each hold run out. */
  pause(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    return this.#workflows.update(policyId(name), pauseUpdate, who);
  }

  resume(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    return this.#workflows.update(policyId(name), resumeUpdate, who);
  }

  /** Returns when the sizes are back. What could not be put back is in the result, and is left to the sweeper. */
  async delete(name: string, who: Attribution = {}): Promise<PolicyStatus> {
    await this.#workflows.update(policyId(name), removeUpdate, who);
    // So that the name is free again.
    return this.#workflows.result(policyId(name));
  }
}
