import { setCurrentDetails } from '@temporalio/workflow';
import { agentDetails } from '../../domain/agents/details.ts';
import type { SetChange } from '../../domain/agents/change.ts';
import type { Ids } from '../../domain/agents/ids.ts';
import { InstanceSet, type DesiredSet, type SetExtras } from '../../domain/agents/instance-set.ts';
import { emptyMemory, isQuotaRefusal, type PassMemory } from '../../domain/agents/memory.ts';
import { restedPace, type Pace } from '../../domain/agents/pace.ts';
import type { DigestedReport } from '../../domain/agents/report.ts';
import { countOutdated, countStates, pageOf } from '../../domain/agents/status.ts';
import type { AgentOverview, AgentStatus, SetReport, Warning } from '../../domain/agents/status.ts';
import type {
  AgentPlace,
  AgentTask,
  PassResult,
  RecordResult,
  ResolvedAgent,
  StoredSet,
} from '../../domain/agents/task.ts';
import type { Failure } from '../../domain/errors.ts';

/** What one run hands to the next, beside the ids. */
export interface Carried extends SetExtras {
  target: ResolvedAgent;
  memory: PassMemory;
  pace: Pace;
  warnings: Warning[];
  /** What came of the last attempt to record the set. */
  record?: RecordResult;
  /** The last report, if it is of the newest set. */
  sighting?: DigestedReport;
}

const MOST_WARNINGS = 5;

/** All that an agent's workflow knows. */
export class AgentState {
  readonly set: InstanceSet;
  readonly carried: Omit<Carried, keyof SetExtras | 'sighting'>;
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
  /** The set that the cluster's record is known to have. */
  recordedIds?: Ids;
  #latest?: SetReport & DigestedReport;

  constructor(ids: Ids, { target, memory, pace, warnings, record, sighting, ...extras }: Carried) {
    this.set = new InstanceSet(ids, extras);
    this.carried = { target, memory, pace, warnings, record };
    this.#latest = sighting && { ids, ...sighting };
  }

  static takeOver(target: ResolvedAgent, { ids, ...stored }: StoredSet): AgentState {
    return new AgentState(ids, { target, memory: emptyMemory(), pace: restedPace(), warnings: [], ...stored });
  }

  get desired(): DesiredSet {
    return this.set.desired;
  }

  get place(): AgentPlace {
    const { cluster, namespace, agent } = this.carried.target;
    return { context: cluster.context, namespace, agent };
  }

  get recordDigest(): string | undefined {
    const { record } = this.carried;
    return record !== undefined && 'digest' in record ? record.digest : undefined;
  }

  /** Throws if the change is past a limit. */
  check(change: SetChange): void {
    this.set.preview(change, this.carried.target.cap);
  }

  /** `verify` asks for a pass even if the set stays as it is. */
  accept(change: SetChange, { verify }: { verify: boolean }): DesiredSet {
    return this.set.accept(change, { cap: this.carried.target.cap, verify, now: Date.now() });
  }

  taskFor(desired: DesiredSet): AgentTask {
    const { newcomers, ...chores } = this.set.choresFor(desired);
    // A pass that fails returns no memory, so what it learnt of the quota is read from its failure.
    const isShortOfRoom = isQuotaRefusal(this.failure) || this.carried.memory.isShortOfRoom;
    return { ...this.place, ...desired, ...chores, memory: { ...this.carried.memory, newcomers, isShortOfRoom } };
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
    this.set.forgetClaims(pass.deletedClaims ?? []);
    this.takeReport(desired, pass);
  }

  takeReport(desired: DesiredSet, { report, digest }: DigestedReport): void {
    this.#latest = { ids: desired.ids, report, digest };
    this.carried.memory = { ...report.memory, newcomers: undefined };
    this.set.takeReport(desired.ids, report, Date.now());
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
    return { ...this.carried, ...this.set.extras(), sighting };
  }

  show(): void {
    setCurrentDetails(agentDetails(this.overview()));
  }

  status(question: unknown): AgentStatus {
    const { ids, settings } = this.desired;
    return { ...this.overview(), ...pageOf(ids, this.#latest, question, { ...this.place, settings }) };
  }

  overview(): AgentOverview {
    const { target, warnings, record } = this.carried;
    const unrecorded =
      record !== undefined && 'refusal' in record
        ? [`The set is only in Temporal, because its ConfigMap cannot be written: ${record.refusal}`]
        : [];
    const notices = [...unrecorded, ...(this.#latest?.report.notices ?? [])];
    const { ids } = this.desired;
    return {
      cluster: target.cluster.context,
      namespace: target.namespace,
      agent: target.agent,
      ...this.condition(),
      count: ids.length,
      counts: countStates(ids, this.#latest),
      backEnds: this.#latest?.report.backEnds ?? [],
      lastChange: this.set.lastChange,
      warnings,
      notices: notices.length > 0 ? notices : undefined,
      outdated: countOutdated(this.#latest) || undefined,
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
