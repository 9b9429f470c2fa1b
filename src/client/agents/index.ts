import pLimit from 'p-limit';
import { parseChange, type InstancesMessage, type InstancesResult, type Verb } from '../../domain/agents/change.ts';
import { followFabricSchema, reconcileAgentSchema, rolloutSchema } from '../../domain/agents/input.ts';
import type {
  AgentRef,
  FabricTarget,
  FollowFabricInput,
  InstancesRequest,
  RolloutInput,
} from '../../domain/agents/input.ts';
import { agentSummary, agentWorkflowId, fabricWorkflowId, rolloutWorkflowId } from '../../domain/agents/names.ts';
import type { FabricStatus } from '../../domain/agents/fabric.ts';
import type { AgentOverview, AgentStatus } from '../../domain/agents/status.ts';
import { isFailure, toFailure, type Failure } from '../../domain/errors.ts';
import { matchesGlob } from '../../domain/glob.ts';
import { requestDetails } from '../../domain/markdown.ts';
import { markdownText } from '../../domain/text.ts';
import { validate } from '../../domain/validate.ts';
import { whereOf, type Where } from '../../domain/where.ts';
import type { Start, Workflows } from '../support/workflows.ts';
import {
  agentStatusQuery,
  fabricAppliedUpdate,
  fabricStatusQuery,
  instancesSignals,
  instancesUpdates,
  rolloutStatusQuery,
  rolloutUpdates,
} from '../../workflows/agents/messages.ts';
import type { RolloutStatus } from '../../domain/agents/rollout.ts';
import type { WaitResult } from '../../domain/agents/wait.ts';
import type { Attribution } from '../../domain/attribution.ts';
import { parseDuration } from '../../domain/duration.ts';

export interface InstancesInput extends InstancesRequest {
  /** Also waits, within `timeout`, until the pods of the ids that are wanted are Ready and those of the others are gone. */
  wait?: boolean;
}

export interface AgentList {
  agents: AgentOverview[];
  followers: FabricStatus[];
  /** The workflows that did not answer. */
  failures: Array<Failure & { id: string }>;
}

const QUERIES_AT_ONCE = 16;
const DEFAULT_WAIT = '10m';

/** Agents, each with one pod for each id. A change starts the agent's workflow if it is not running. */
export class Agents {
  readonly #workflows: Workflows;
  readonly #contexts = new Map<string, Promise<string>>();

  /** @internal */
  constructor(workflows: Workflows) {
    this.#workflows = workflows;
  }

  /** Replaces the set, and waits until the cluster agrees. */
  set(request: InstancesInput): Promise<InstancesResult> {
    return this.#update('set', request);
  }

  /** An agent that has no workflow starts from the set that the cluster has recorded. So it does for `remove`. */
  add(request: InstancesInput): Promise<InstancesResult> {
    return this.#update('add', request);
  }

  remove(request: InstancesInput): Promise<InstancesResult> {
    return this.#update('remove', request);
  }

  /** Replaces the set without waiting. Use it for changes that come faster than a cluster can follow. */
  async signal(request: Omit<InstancesInput, 'timeout' | 'wait'>): Promise<void> {
    const { start, message } = await this.#prepare('set', request);
    await this.#workflows.signalWithStart(start, instancesSignals.set, message);
  }

  /** With every id, however many pages that takes. */
  async status(target: AgentRef): Promise<AgentStatus> {
    const id = await this.#agentId(target);
    let status = await this.#workflows.query(id, agentStatusQuery);
    while (status.next !== undefined) {
      const page = await this.#workflows.query(id, agentStatusQuery, { after: status.next });
      status = { ...page, instances: [...status.instances, ...page.instances] };
    }
    return status;
  }

  /** The status without the ids. */
  async overview(target: AgentRef): Promise<AgentOverview> {
    return this.#overview(await this.#agentId(target));
  }

  /** The running agents and followers: all, or those of one namespace, or of the contexts that match these globs. */
  async list({ namespace, clusters = ['*'] }: { namespace?: string; clusters?: string[] } = {}): Promise<AgentList> {
    const list: AgentList = { agents: [], followers: [], failures: [] };
    const matching = <T extends { cluster: string; namespace: string }>(one: T): T[] => {
      const isInNamespace = namespace === undefined || namespace === one.namespace;
      return isInNamespace && clusters.some((glob) => matchesGlob(glob, one.cluster)) ? [one] : [];
    };
    const ask = async <T>(type: string, read: (id: string) => Promise<T[]>): Promise<T[]> => {
      const answers = await pLimit(QUERIES_AT_ONCE).map(await this.#workflows.running(type), (id) =>
        read(id).catch((error: unknown) => {
          if (!isFailure(error, 'NotFound')) list.failures.push({ id, ...toFailure(error) });
          return [];
        }),
      );
      return answers.flat();
    };
    [list.agents, list.followers] = await Promise.all([
      ask('reconcileAgent', (id) => this.#overview(id).then(matching)),
      ask('followFabric', (id) => this.#workflows.query(id, fabricStatusQuery).then(matching)),
    ]);
    return list;
  }

  /** Ends the agent's workflow. Its pods and its recorded set stay as they are, until the next change. */
  async stop(target: AgentRef): Promise<void> {
    await this.#workflows.stop(await this.#agentId(target));
  }

  /** Starts following Fabric, and returns once its snapshot has been passed on or a connection has failed. */
  async follow(input: FollowFabricInput): Promise<FabricStatus> {
    const { namespace, by, reason, ...where } = validate(followFabricSchema, input);
    const cluster = await this.#contextOf(where, (context) => fabricWorkflowId(context, namespace));
    const start = {
      type: 'followFabric',
      id: fabricWorkflowId(cluster, namespace),
      input: { cluster, namespace, by, reason },
      summary: `Give the agents in ${markdownText(namespace)} the instances that Fabric lists`,
      details: requestDetails({ by, reason }),
    };
    return this.#workflows.updateWithStart(start, fabricAppliedUpdate, {});
  }

  /** Stops following Fabric. The agents keep their last sets. */
  async unfollow(target: FabricTarget): Promise<void> {
    const { namespace, ...where } = validate(followFabricSchema, target);
    const idIn = (context: string): string => fabricWorkflowId(context, namespace);
    await this.#workflows.stop(idIn(await this.#contextOf(where, idIn)));
  }

  /** Starts to replace the pods of an older template, or joins the rollout that is under way. It does not wait. */
  async startRollout(input: RolloutInput): Promise<void> {
    const { by, reason, batchSize, minReady, readyTimeout, ...target } = validate(rolloutSchema, input);
    const agent = await this.#resolve(target);
    await this.overview(agent);
    await this.#workflows.start({
      type: 'rollOutAgent',
      id: rolloutWorkflowId(agent.cluster, agent),
      input: { ...agent, by, reason, batchSize, minReady, readyTimeout },
      summary: `Roll the template of ${markdownText(`${agent.namespace}/${agent.agent}`)} out`,
      details: requestDetails({ by, reason }),
    });
  }

  /** The same, and waits until the rollout is `complete` or has `failed`. */
  async rollOut(input: RolloutInput): Promise<RolloutStatus> {
    await this.startRollout(input);
    return this.#workflows.result(await this.#rolloutId(input));
  }

  async rolloutStatus(target: AgentRef): Promise<RolloutStatus> {
    return this.#workflows.query(await this.#rolloutId(target), rolloutStatusQuery);
  }

  async pauseRollout({ by, reason, ...target }: AgentRef & Attribution): Promise<RolloutStatus> {
    return this.#workflows.update(await this.#rolloutId(target), rolloutUpdates.pause, { by, reason });
  }

  async resumeRollout({ by, reason, ...target }: AgentRef & Attribution): Promise<RolloutStatus> {
    return this.#workflows.update(await this.#rolloutId(target), rolloutUpdates.resume, { by, reason });
  }

  /** The pods that it has replaced stay new, and the others stay old. */
  async cancelRollout(target: AgentRef): Promise<void> {
    await this.#workflows.stop(await this.#rolloutId(target));
  }

  async #rolloutId({ namespace, agent: name, ...request }: AgentRef): Promise<string> {
    const agent = await this.#resolve({ ...whereOf(request), namespace, agent: name });
    return rolloutWorkflowId(agent.cluster, agent);
  }

  async #update(verb: Verb, { wait = false, ...request }: InstancesInput): Promise<InstancesResult> {
    const { start, message, agent } = await this.#prepare(verb, request);
    const deadline = Date.now() + parseDuration(message.timeout || DEFAULT_WAIT);
    const result = await this.#workflows.updateWithStart(start, instancesUpdates[verb], message);
    if (!wait || result.outcome === 'superseded') return result;
    const timeout = `${Math.max(0, Math.ceil((deadline - Date.now()) / 1000))}s`;
    const { outcome, problem } = await this.#workflows.run<WaitResult>({
      type: 'waitForInstances',
      id: 'wait-for-instances',
      input: { ...agent, verb, instances: message.instances, timeout },
      summary: `Wait for the pods of ${markdownText(`${agent.namespace}/${agent.agent}`)}`,
    });
    return { ...result, outcome, problem: outcome === 'pending' ? (result.problem ?? problem) : undefined };
  }

  async #prepare(
    verb: Verb,
    request: InstancesInput,
  ): Promise<{ start: Start; message: InstancesMessage; agent: AgentRef }> {
    const { instances, by, reason, timeout, settings, deleteVolumes, ...target } = request;
    const given = { instances, by, reason, timeout, settings, deleteVolumes };
    const message = { ...given, instances: parseChange(verb, given).ids };
    const agent = await this.#resolve(target);
    const input = verb === 'set' ? { ...agent, instances: message.instances, by, reason } : agent;
    const id = agentWorkflowId(agent.cluster, agent);
    const start = { type: 'reconcileAgent', id, input, summary: agentSummary(agent), details: requestDetails(message) };
    return { start, message, agent };
  }

  async #overview(id: string): Promise<AgentOverview> {
    const { instances: _, ...overview } = await this.#workflows.query(id, agentStatusQuery, { limit: 0 });
    return overview;
  }

  async #agentId(target: AgentRef): Promise<string> {
    const agent = await this.#resolve(target);
    return agentWorkflowId(agent.cluster, agent);
  }

  async #resolve(target: AgentRef): Promise<{ cluster: string; namespace: string; agent: string }> {
    const { namespace, agent, ...where } = validate(reconcileAgentSchema, target);
    const cluster = await this.#contextOf(where, (context) => agentWorkflowId(context, { namespace, agent }));
    return { cluster, namespace, agent };
  }

  /** A workflow's id holds a context, and only a worker knows which one a request means. It is asked once. */
  #contextOf(request: Where, idIn: (context: string) => string): Promise<string> {
    const where = whereOf(request);
    const find = async (): Promise<string> => {
      const { cluster, clientset, clusters } = where;
      if (cluster && !clientset && !clusters && (await this.#workflows.isRunning(idIn(cluster)))) return cluster;
      return this.#workflows.contextOf(where);
    };
    const key = JSON.stringify(where);
    const context = this.#contexts.get(key) ?? find();
    this.#contexts.set(key, context);
    context.catch(() => this.#contexts.delete(key));
    return context;
  }
}
