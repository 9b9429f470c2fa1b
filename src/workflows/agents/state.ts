import { setCurrentDetails } from '@temporalio/workflow';
import { applyChange, without, type SetChange } from '../../domain/agents/change.ts';
import { agentDetails } from '../../domain/agents/details.ts';
import { capRefusal, type Ids } from '../../domain/agents/ids.ts';
import { emptyMemory, type PassMemory } from '../../domain/agents/memory.ts';
import { restedPace, type Pace } from '../../domain/agents/pace.ts';
import { countStates, pageOf } from '../../domain/agents/status.ts';
import type { AgentOverview, AgentStatus, LastChange, SetReport, Warning } from '../../domain/agents/status.ts';
import type { DigestedReport } from '../../domain/agents/report.ts';
import type { AgentTask, PassResult, ResolvedAgent } from '../../domain/agents/task.ts';
import type { Failure } from '../../domain/errors.ts';

/** What one run hands to the next, beside the set. */
export interface Carried {
  target: ResolvedAgent;
  memory: PassMemory;
  pace: Pace;
  warnings: Warning[];
  lastChange?: LastChange;
  /** The last report, if it is of the newest set. */
  sighting?: DigestedReport;
}

/** One request for a pass: the set, and how many were made before. */
export interface DesiredSet {
  ids: Ids;
  revision: number;
}

const MOST_WARNINGS = 5;

/** All that an agent's workflow knows. */
export class AgentState {
  desired: DesiredSet;
  /** The last request that got an answer: agreement, or a failure that waiting will not mend. */
  settled?: { desired: DesiredSet; failure?: Failure };
  /** Why passes fail, while they are retried. */
  failure?: Failure;
  /** Why the watch is broken, while it is. */
  watchFailure?: Failure;
  refusal?: PassResult['refusal'];
  isInPass = false;
  /** How many passes of this run have reported. */
  passes = 0;
  readonly carried: Carried;
  #latest?: SetReport & DigestedReport;

  constructor(target: ResolvedAgent, ids: Ids, carried?: Carried) {
    const { sighting, ...rest } = carried ?? { target, memory: emptyMemory(), pace: restedPace(), warnings: [] };
    this.carried = rest;
    this.desired = { ids, revision: 0 };
    this.#latest = sighting && { ids, ...sighting };
  }

  /** The set after a change. Throws if that is past a limit. */
  preview(change: SetChange): Ids {
    const ids = applyChange(this.desired.ids, change);
    const refusal = capRefusal(ids.length, this.desired.ids.length, this.carried.target.cap);
    if (refusal !== undefined) throw refusal;
    return ids;
  }

  /** `verify` asks for a pass even if the set stays as it is. */
  accept(change: SetChange, { verify }: { verify: boolean }): DesiredSet {
    const { ids: before, revision } = this.desired;
    const ids = this.preview(change);
    if (ids !== before) {
      const added = without(ids, before).length;
      const removed = before.length + added - ids.length;
      this.carried.lastChange = { at: new Date().toISOString(), added, removed, by: change.by, reason: change.reason };
    }
    if (ids !== before || verify) this.desired = { ids, revision: revision + 1 };
    return this.desired;
  }

  taskFor(desired: DesiredSet): AgentTask {
    const { cluster, namespace, agent } = this.carried.target;
    return { context: cluster.context, namespace, agent, ...desired, memory: this.carried.memory };
  }

  digestFor({ ids }: DesiredSet): string | undefined {
    return this.#latest?.ids === ids ? this.#latest.digest : undefined;
  }

  takePass(desired: DesiredSet, pass: PassResult | 'superseded'): void {
    if (pass === 'superseded') return;
    this.passes++;
    this.failure = undefined;
    this.refusal = pass.refusal;
    for (const warning of pass.warnings) this.warn(warning);
    this.takeReport(desired, pass);
  }

  takeReport(desired: DesiredSet, { report, digest }: DigestedReport): void {
    this.#latest = { ids: desired.ids, report, digest };
    this.carried.memory = report.memory;
    this.carried.target.cap = report.cap;
    if (report.agrees) this.refusal = undefined;
    // While passes fail, only a pass can say that the cluster agrees.
    const failure = this.#blocker();
    if (this.failure === undefined && (report.agrees || failure !== undefined)) this.settled = { desired, failure };
    this.show();
  }

  warn({ type, message }: Failure): void {
    const warning = { at: new Date().toISOString(), type, message };
    this.carried.warnings = [...this.carried.warnings, warning].slice(-MOST_WARNINGS);
  }

  toCarry(): Carried {
    const latest = this.#latest?.ids === this.desired.ids ? this.#latest : undefined;
    // The memory travels once.
    const sighting = latest && { digest: latest.digest, report: { ...latest.report, memory: emptyMemory() } };
    return { ...this.carried, sighting };
  }

  show(): void {
    setCurrentDetails(agentDetails(this.overview()));
  }

  status(question: unknown): AgentStatus {
    return { ...this.overview(), ...pageOf(this.desired.ids, this.#latest, question) };
  }

  overview(): AgentOverview {
    const { target, lastChange, warnings } = this.carried;
    const { ids } = this.desired;
    return {
      cluster: target.cluster.context,
      namespace: target.namespace,
      agent: target.agent,
      ...this.condition(),
      count: ids.length,
      counts: countStates(ids, this.#latest),
      backEnds: this.#latest?.report.backEnds ?? [],
      lastChange,
      warnings,
    };
  }

  condition(): Pick<AgentOverview, 'state' | 'problem'> {
    const failing = this.failure ?? this.watchFailure;
    if (failing !== undefined) return { state: 'retrying', problem: failing };
    if (this.#latest?.ids !== this.desired.ids) return { state: 'reconciling' };
    const blocker = this.#blocker();
    if (blocker !== undefined) return { state: 'blocked', problem: blocker };
    const { obstacle, agrees } = this.#latest.report;
    if (obstacle !== undefined) return { state: 'waiting', problem: obstacle };
    return { state: agrees ? 'agreed' : 'reconciling' };
  }

  /** A missing Instance or template is waited for. Any other obstacle needs someone's attention. */
  #blocker(): Failure | undefined {
    const obstacle = this.#latest?.report.obstacle;
    if (obstacle !== undefined) return obstacle.type === 'NotFound' ? undefined : obstacle;
    return this.refusal && { type: this.refusal.type, message: this.refusal.message };
  }
}
