import { setCurrentDetails } from '@temporalio/workflow';
import type { AgentTask, Pass, ResolvedAgent, Sighting } from '../../activities/agents/index.ts';
import { applyChange, without, type Change } from '../../domain/agents/change.ts';
import { agentDetails } from '../../domain/agents/details.ts';
import { capRefusal, type Ids } from '../../domain/agents/ids.ts';
import { emptyMemory, type Memory } from '../../domain/agents/memory.ts';
import { restedPace, type Pace } from '../../domain/agents/pace.ts';
import { countStates, pageOf } from '../../domain/agents/status.ts';
import type { AgentOverview, AgentStatus, LastChange, Seen, Warning } from '../../domain/agents/status.ts';
import type { Failure } from '../../domain/errors.ts';

/** What one run hands to the next, beside the set. */
export interface Carried {
  target: ResolvedAgent;
  memory: Memory;
  pace: Pace;
  warnings: Warning[];
  lastChange?: LastChange;
  /** The last sighting, if it is of the newest set. */
  sighting?: Sighting;
}

/** One request for a pass: the set, and how many were made before. */
export interface Demand {
  ids: Ids;
  revision: number;
}

const MOST_WARNINGS = 5;

/** All that an agent's workflow knows. */
export class Agent {
  demand: Demand;
  /** The last demand that got an answer: agreement, or a failure that waiting will not mend. */
  settled?: { demand: Demand; failure?: Failure };
  /** Why passes fail, while they are retried. */
  failure?: Failure;
  /** Why the watch is broken, while it is. */
  blind?: Failure;
  refusal?: Pass['refusal'];
  isInPass = false;
  /** How many passes of this run have reported. */
  passes = 0;
  readonly kept: Carried;
  #seen?: Seen & Sighting;

  constructor(target: ResolvedAgent, ids: Ids, carried?: Carried) {
    const { sighting, ...kept } = carried ?? { target, memory: emptyMemory(), pace: restedPace(), warnings: [] };
    this.kept = kept;
    this.demand = { ids, revision: 0 };
    this.#seen = sighting && { ids, ...sighting };
  }

  /** The set after a change. Throws if that is past a limit. */
  preview(change: Change): Ids {
    const ids = applyChange(this.demand.ids, change);
    const refusal = capRefusal(ids.length, this.demand.ids.length, this.kept.target.cap);
    if (refusal !== undefined) throw refusal;
    return ids;
  }

  /** `verify` asks for a pass even if the set stays as it is. */
  accept(change: Change, { verify }: { verify: boolean }): Demand {
    const { ids: before, revision } = this.demand;
    const ids = this.preview(change);
    if (ids !== before) {
      const added = without(ids, before).length;
      const removed = before.length + added - ids.length;
      this.kept.lastChange = { at: new Date().toISOString(), added, removed, by: change.by, reason: change.reason };
    }
    if (ids !== before || verify) this.demand = { ids, revision: revision + 1 };
    return this.demand;
  }

  taskFor(demand: Demand): AgentTask {
    const { cluster, namespace, agent } = this.kept.target;
    return { context: cluster.context, namespace, agent, ...demand, memory: this.kept.memory };
  }

  digestFor({ ids }: Demand): string | undefined {
    return this.#seen?.ids === ids ? this.#seen.digest : undefined;
  }

  passed(demand: Demand, pass: Pass | 'superseded'): void {
    if (pass === 'superseded') return;
    this.passes++;
    this.failure = undefined;
    this.refusal = pass.refusal;
    for (const warning of pass.warnings) this.warn(warning);
    this.saw(demand, pass);
  }

  saw(demand: Demand, { report, digest }: Sighting): void {
    this.#seen = { ids: demand.ids, report, digest };
    this.kept.memory = report.memory;
    this.kept.target.cap = report.cap;
    if (report.agrees) this.refusal = undefined;
    // While passes fail, only a pass can say that the cluster agrees.
    const failure = this.#blocker();
    if (this.failure === undefined && (report.agrees || failure !== undefined)) this.settled = { demand, failure };
    this.show();
  }

  warn({ type, message }: Failure): void {
    const warning = { at: new Date().toISOString(), type, message };
    this.kept.warnings = [...this.kept.warnings, warning].slice(-MOST_WARNINGS);
  }

  carried(): Carried {
    const seen = this.#seen?.ids === this.demand.ids ? this.#seen : undefined;
    // The memory travels once.
    const sighting = seen && { digest: seen.digest, report: { ...seen.report, memory: emptyMemory() } };
    return { ...this.kept, sighting };
  }

  show(): void {
    setCurrentDetails(agentDetails(this.overview()));
  }

  status(question: unknown): AgentStatus {
    return { ...this.overview(), ...pageOf(this.demand.ids, this.#seen, question) };
  }

  overview(): AgentOverview {
    const { target, lastChange, warnings } = this.kept;
    const { ids } = this.demand;
    return {
      cluster: target.cluster.context,
      namespace: target.namespace,
      agent: target.agent,
      ...this.condition(),
      count: ids.length,
      counts: countStates(ids, this.#seen),
      backEnds: this.#seen?.report.backEnds ?? [],
      lastChange,
      warnings,
    };
  }

  condition(): Pick<AgentOverview, 'state' | 'problem'> {
    const failing = this.failure ?? this.blind;
    if (failing !== undefined) return { state: 'retrying', problem: failing };
    if (this.#seen?.ids !== this.demand.ids) return { state: 'reconciling' };
    const blocker = this.#blocker();
    if (blocker !== undefined) return { state: 'blocked', problem: blocker };
    const { obstacle, agrees } = this.#seen.report;
    if (obstacle !== undefined) return { state: 'waiting', problem: obstacle };
    return { state: agrees ? 'agreed' : 'reconciling' };
  }

  /** A missing Instance or template is waited for. Any other obstacle needs someone's attention. */
  #blocker(): Failure | undefined {
    const obstacle = this.#seen?.report.obstacle;
    if (obstacle !== undefined) return obstacle.type === 'NotFound' ? undefined : obstacle;
    return this.refusal && { type: this.refusal.type, message: this.refusal.message };
  }
}
