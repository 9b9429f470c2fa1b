// Rounds of holds and faults on one stage, each judged by a model of its own.
import { setTimeout as delay } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { startWorker } from '../support/worker.ts';
import { sabotage } from './faults/network.ts';
import { createWorkload, GIT, hpaOf, manifestOf, newFleet, type Workload } from './fleet.ts';
import { Model, type Violation } from './model/model.ts';
import { Operator } from './operator.ts';
import { Random } from './random.ts';
import { Gate, type Scene, sleepUntil } from './scene.ts';
import type { Stage } from './stage.ts';
import { Storm } from './storm.ts';
import { Witness } from './witness.ts';

export interface RoundPlan {
  /** How long requests and faults go on. */
  storm: number;
  /** How long holds last after that, to have their sizes checked. Without it, the last holds end amid faults. */
  calm?: number;
  /** An object that is still wrong this long after the last fault and the last hold is stranded. */
  patience: number;
  /** No faults: every workload sleeps, and the proxies break its restore. */
  sabotage?: boolean;
}

export type RoundResult = Awaited<ReturnType<Suite['round']>>;

/** Every object must stay right for this long. */
const STEADY = 2000;
const LEAST_CALM = 15_000;

export class Suite {
  readonly storm: Storm;
  readonly #stage: Stage;
  readonly #random: Random;
  readonly #fleet: Workload[];
  readonly #witness: Witness;
  /** To be made anew before the next round. */
  #spoilt: Workload[];
  #rounds = 0;

  constructor(stage: Stage, { seed, workloads }: { seed: number; workloads: number }) {
    this.#stage = stage;
    this.#random = new Random(seed);
    this.storm = new Storm(this.#random.fork('decks'));
    this.#spoilt = this.#fleet = newFleet(workloads, this.#random.fork('fleet'));
    this.#witness = new Witness(stage.admin);
  }

  stop() {
    this.#witness.stop();
  }

  async round(plan: RoundPlan) {
    const round = ++this.#rounds;
    const random = this.#random.fork(round);
    await this.#prepare(plan);
    const journal: string[] = [];
    const scene = this.#newScene(plan, (text) => journal.push(`${new Date().toISOString()} ${text}`));
    const { model, holdsEnd } = scene;
    const operator = new Operator(scene, random.fork('operator'), round);
    const faultsBefore = this.storm.total;

    let faultsEnd = 0;
    if (!plan.sabotage) await this.#sleepSome(scene, operator);
    if (plan.sabotage) faultsEnd = await this.#sleepAll(scene, operator);
    else [faultsEnd] = await Promise.all([this.storm.run(scene, random.fork('storm')), operator.run()]);
    const crashes = await this.#replaceCrashedWorkers(scene);
    const held = plan.calm === undefined ? undefined : await this.#checkHeldSizes(scene, faultsEnd);
    await sleepUntil(holdsEnd);
    const { stranded, recovery } = await this.#awaitRecovery(model, Math.max(faultsEnd, holdsEnd), plan.patience);

    for (const { name, process } of this.#stage.workers) scene.note(`${name} has logged:\n${process.log()}`);
    this.#spoilt = this.#fleet.filter(({ name }) => stranded.some((violation) => violation.name === name));
    return {
      round,
      faults: this.storm.total - faultsBefore,
      requests: { sent: operator.sent, failed: operator.failed },
      stranded,
      recovery,
      zeros: { seen: model.zerosSeen, late: model.lateZeros, unasked: model.unaskedZeros },
      held,
      crashes,
      journal,
    };
  }

  /** Ends the last round's workflows, which hold nothing by now, and brings back what it deleted or spoilt. */
  async #prepare(plan: RoundPlan) {
    const { admin, client, workers } = this.#stage;
    this.#witness.onChange = undefined;
    const leftOver = await client.workflows.running('scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake');
    await Promise.allSettled(leftOver.map((id) => client.workflows.terminate(id, 'its round is over')));
    for (const name of new Set(this.#spoilt.map(({ namespace }) => namespace)))
      await admin.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    await Promise.all(
      this.#fleet.map(async (workload) => {
        if (this.#spoilt.includes(workload)) {
          await admin.delete(manifestOf(workload));
          if (workload.bounds) await admin.delete(hpaOf(workload));
          await createWorkload(admin, workload);
        }
        if (workload.bounds) await admin.apply(hpaOf(workload), GIT);
      }),
    );
    for (const { proxy } of workers) {
      proxy.requests.length = 0;
      proxy.rewritePatch = plan.sabotage ? sabotage : undefined;
    }
    await this.#witness.refresh();
  }

  #newScene({ storm, calm = 0 }: RoundPlan, note: Scene['note']): Scene {
    const [stage, fleet, witness] = [this.#stage, this.#fleet, this.#witness];
    const model = new Model(fleet, witness.latest);
    witness.onChange = (before, after) => {
      model.saw(before, after, Date.now());
      const { key, resourceVersion, size, label, ledger, traces } = after;
      if (JSON.stringify({ ...before, resourceVersion }) !== JSON.stringify(after))
        note(
          `${key}: version ${resourceVersion} ${JSON.stringify(size)} ${label ?? traces.join(', ')} ${ledger ?? ''}`,
        );
    };
    const stormEnds = Math.ceil((Date.now() + storm) / 1000) * 1000;
    return { stage, fleet, witness, model, stormEnds, holdsEnd: stormEnds + calm, cluster: new Gate(), note };
  }

  /** So that the faults always find something that could be stranded, whatever chance brings. */
  async #sleepSome({ model, holdsEnd }: Scene, operator: Operator) {
    await operator.sleep(
      this.#fleet.filter(({ namespace }) => namespace === this.#fleet[0]!.namespace),
      holdsEnd,
    );
    await waitUntil('a workload slept', () => model.zerosSeen > 0);
  }

  /** The policy is deleted once all sleep, however long that takes. Returns when that was done. */
  async #sleepAll(scene: Scene, operator: Operator) {
    const name = await operator.sleep(this.#fleet);
    await waitUntil('every workload slept', () =>
      this.#fleet.every((workload) => this.#witness.latest.get(workload.name)!.size.replicas === 0),
    );
    await scene.stage.client.policies.delete(name);
    return Date.now();
  }

  async #replaceCrashedWorkers({ stage, note }: Scene): Promise<Violation[]> {
    const crashed = stage.workers.filter(({ process }) => !process.signal('SIGCONT'));
    for (const worker of crashed) {
      note(`${worker.name} has ended, and had logged:\n${worker.process.log()}`);
      worker.process = await startWorker(worker.env);
    }
    return crashed.map(({ name }) => ({ name, problem: 'ended by itself' }));
  }

  /** At the last moment before the holds end, unless a slow restart has used up the calm. */
  async #checkHeldSizes({ model, holdsEnd, note }: Scene, faultsEnd: number) {
    await sleepUntil(holdsEnd - 1000);
    const now = Date.now();
    if (now >= holdsEnd || now < faultsEnd + LEAST_CALM) return undefined;
    note('the held sizes are checked');
    return model.heldSizes(now);
  }

  async #awaitRecovery(model: Model, since: number, patience: number) {
    let rightSince: number | undefined;
    for (; ; await delay(100)) {
      const now = Date.now();
      rightSince = model.stranded().length === 0 ? (rightSince ?? now) : undefined;
      if (now < (rightSince === undefined ? since + patience : rightSince + STEADY)) continue;
      await this.#witness.refresh();
      const stranded = model.stranded();
      if (stranded.length === 0 && rightSince !== undefined) return { stranded, recovery: rightSince - since };
      if (stranded.length > 0 && now >= since + patience) return { stranded, recovery: undefined };
    }
  }
}

export function violationsOf({ stranded, zeros, held, crashes }: RoundResult): Violation[] {
  return [...stranded, ...zeros.unasked, ...(held?.wrong ?? []), ...crashes];
}
