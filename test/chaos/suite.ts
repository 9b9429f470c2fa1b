// Rounds of holds and faults on one stage, each judged by a model of its own.
import { setTimeout as delay } from 'node:timers/promises';
import { waitUntil } from '../../src/sandbox/process/wait.ts';
import { startWorker } from '../support/worker.ts';
import { Agent } from './agents.ts';
import { deleteAndWait, listPods } from './faults/editing.ts';
import { noteSlowPatches, sabotage } from './faults/network.ts';
import { createWorkload, GIT, manifestOf, newFleet, ORDERED_PAIRS, PAIRS, scalerOf, type Workload } from './fleet.ts';
import { Journal } from './journal.ts';
import { type Check, isDown, together, type Violation } from './model/history.ts';
import { leadsOf } from './model/leads.ts';
import { Model } from './model/model.ts';
import { orderOf } from './model/order.ts';
import { Random } from './random.ts';
import { type Scene, sleepUntil } from './scene.ts';
import { startWaker } from './site.ts';
import type { Stage } from './stage.ts';
import { Storm } from './storm.ts';
import { checkResources, deleteResources } from './users/resources.ts';
import { newUsers, type Users } from './users/users.ts';
import { Witness } from './witness.ts';

export interface RoundPlan {
  /** How long requests and faults go on. */
  storm: number;
  /** Workers, servers and requests fail less often, so that orders, leads and wakes run their course amid faults. */
  isGentle?: boolean;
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
/** Held sizes are checked no sooner than this after the last fault, and after the last answer to a request. */
const LEAST_CALM = 20_000;
const LEAST_QUIET = 6000;
/** The share of the workloads that no fault edits in a round. */
const SPARED = 0.25;

export class Suite {
  readonly storm: Storm;
  readonly #stage: Stage;
  readonly #random: Random;
  readonly #fleet: Workload[];
  /** The fleet and the pairs. */
  readonly #all: Workload[];
  readonly #agents: Agent[];
  readonly #witness: Witness;
  /** To be made anew before the next round. */
  #spoilt: Set<Workload>;
  #rounds = 0;

  constructor(stage: Stage, { seed, workloads }: { seed: number; workloads: number }) {
    this.#stage = stage;
    this.#random = new Random(seed);
    this.storm = new Storm(this.#random.fork('decks'));
    this.#fleet = newFleet(workloads, this.#random.fork('fleet'));
    this.#all = [...this.#fleet, ...PAIRS.flatMap(({ first, second }) => [first, second])];
    this.#spoilt = new Set(this.#all);
    this.#agents = stage.clusters.map((cluster) => new Agent(cluster));
    this.#witness = new Witness(stage.clusters.map(({ admin }) => admin));
  }

  stop() {
    this.#witness.stop();
  }

  async round(plan: RoundPlan) {
    const [round, started, faultsBefore] = [++this.#rounds, Date.now(), this.storm.total];
    const random = this.#random.fork(round);
    await this.#prepare(plan);
    const scene = this.#newScene(plan, random.fork('spared'));
    const { model, journal, holdsEnd } = scene;
    noteSlowPatches(scene);
    const users = newUsers(scene, random.fork('users'), round);

    const faultsEnd = plan.sabotage
      ? await this.#sleepAll(users)
      : await this.#runStorm(scene, users, random.fork('storm'));
    const crashes = await this.#replaceCrashed(scene);
    const { site } = this.#stage;
    const [held, served] =
      plan.calm === undefined
        ? []
        : await Promise.all([this.#checkHeldSizes(scene, users, faultsEnd), this.#checkServed(scene, faultsEnd)]);
    await Promise.all([sleepUntil(holdsEnd), users.answered()]);
    const { stranded, unready, recovery } = await this.#awaitRecovery(
      model,
      Math.max(faultsEnd, holdsEnd),
      plan.patience,
    );
    for (const line of await this.#describePods(unready)) journal.note(line);
    const deadline = Math.max(faultsEnd, holdsEnd) + plan.patience;
    const ids = await untilRight(deadline, async () =>
      together(await Promise.all(this.#agents.map((agent) => agent.check()))),
    );
    const resources = await untilRight(deadline, () => checkResources(this.#stage));
    const calls = await untilRight(deadline, () => site.check());
    for (const { name, process } of this.#stage.workers) journal.logged(name, process.log());
    for (const { address, log } of site.wakers) journal.logged(`the waker at ${address}`, log());

    const { doubtedAt: until = Infinity, requests: sleeps = [] } = users.policies.ordered ?? {};
    const orders = ORDERED_PAIRS.map(({ first, second }) => orderOf(first.name, second.name, model.history, until));
    const leads = ORDERED_PAIRS.map(({ first }) =>
      leadsOf(first.name, sleeps, model.history, { until, slack: model.clockError }),
    );
    const verdicts = {
      stranded,
      unready,
      sizes: { checked: model.zerosSeen + model.otherSizesSeen, wrong: model.unasked },
      wakes: model.wakeSizes(),
      order: together(orders),
      leads: together(leads),
      calls,
      served,
      endedResizes: model.endedResizes(),
      held,
      ids,
      resources,
      crashes,
    };
    const wrong = new Set(violationsOf(verdicts).map(({ name }) => name));
    this.#spoilt = new Set([...scene.spoilt, ...this.#all.filter(({ name }) => wrong.has(name))]);
    const causes = [...wrong].map((name) => {
      const { objects, workflows } = model.involvedWith(name);
      return [name, journal.about(objects, workflows)] as const;
    });
    return {
      ...verdicts,
      round,
      duration: Date.now() - started,
      faults: this.storm.total - faultsBefore,
      requests: { sent: users.desk.sent, failed: users.desk.failed },
      recovery,
      zeros: { seen: model.zerosSeen, late: model.lateZeros },
      earlyWakes: leads.reduce((sum, { early }) => sum + early, 0),
      journal,
      causes: new Map(causes),
    };
  }

  /** Ends the last round's workflows, which hold nothing by now, and brings back what it deleted or spoilt. */
  async #prepare(plan: RoundPlan) {
    const { client, workers, clusters, clusterOf } = this.#stage;
    this.#witness.onChange = undefined;
    this.#stage.site.beginRound();
    await deleteResources(this.#stage);
    const leftOver = await client.workflows.running('scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake');
    await Promise.allSettled(leftOver.map((id) => client.workflows.terminate(id, 'its round is over')));
    for (const { admin, keda } of clusters) {
      for (const name of new Set(this.#all.map(({ namespace }) => keda.serve(namespace))))
        await admin.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    }
    if (this.#rounds === 1) await Promise.all(this.#agents.map((agent) => agent.create(this.#stage)));
    // All scalers go first, as one may have been retargeted to another workload.
    const spoilt = [...this.#spoilt];
    const scalersOf = (it: Workload) =>
      (['hpa', 'keda'] as const).map((type) => scalerOf(it, { type, min: 1, max: 1 }));
    await Promise.all(
      spoilt.flatMap((it) => scalersOf(it).map((scaler) => deleteAndWait(clusterOf(it).admin, scaler))),
    );
    await Promise.all(
      this.#all.map(async (workload) => {
        const { admin } = clusterOf(workload);
        if (this.#spoilt.has(workload)) {
          await deleteAndWait(admin, manifestOf(workload));
          await createWorkload(admin, workload);
        }
        if (workload.scaler) await admin.apply(scalerOf(workload), GIT);
      }),
    );
    for (const proxy of workers.flatMap(({ proxies }) => proxies)) {
      proxy.requests.length = 0;
      proxy.rewritePatch = plan.sabotage ? sabotage : undefined;
    }
    await this.#witness.refresh();
    const model = new Model(this.#all, this.#witness.latest);
    await waitUntil('every workload was Ready', () => model.unready().length === 0).catch(async (cause) => {
      throw new Error((await this.#describePods(model.unready())).join('\n'), { cause });
    });
  }

  #newScene({ storm, calm = 0, isGentle = false }: RoundPlan, random: Random): Scene {
    const [stage, fleet, witness] = [this.#stage, this.#fleet, this.#witness];
    const [model, journal] = [new Model(this.#all, witness.latest), new Journal()];
    model.hasWrongClock = stage.workers.some(({ skew }) => skew !== 0);
    for (const version of witness.latest.values()) journal.saw(undefined, { ...version, followsGap: false });
    witness.onChange = (before, after) => {
      model.saw(before, after, Date.now());
      journal.saw(before, after);
    };
    const stormEnds = Math.ceil((Date.now() + storm) / 1000) * 1000;
    const reserved = new Set(fleet.filter(() => random.chance(SPARED)));
    return {
      stage,
      fleet,
      agents: this.#agents,
      witness,
      model,
      journal,
      stormEnds,
      isGentle,
      holdsEnd: stormEnds + calm,
      reserved,
      spoilt: new Set(),
    };
  }

  /** One namespace sleeps first, so that the faults always find something to strand. Returns when the last one ended. */
  async #runStorm(scene: Scene, users: Users, random: Random) {
    const { cluster, namespace } = random.pick(this.#fleet);
    await users.policies.sleep(
      this.#fleet.filter((it) => it.cluster === cluster && it.namespace === namespace),
      scene.holdsEnd,
    );
    await waitUntil('a workload slept', () => scene.model.zerosSeen > 0);
    const [faultsEnd] = await Promise.all([this.storm.run(scene, random), users.run()]);
    return faultsEnd;
  }

  /** The policy is deleted once all sleep, however long that takes. Returns when that was done. */
  async #sleepAll({ policies }: Users) {
    const name = await policies.sleep(this.#fleet);
    await waitUntil('every workload slept', () =>
      this.#fleet.every((it) => isDown(this.#witness.latest.get(it.name)!)),
    );
    // With the restore broken, the deletion need not succeed.
    await this.#stage.client.policies.delete(name).catch(() => {});
    return Date.now();
  }

  async #replaceCrashed({ stage, journal }: Scene): Promise<Violation[]> {
    const crashed = stage.workers.filter(({ process }) => !process.signal('SIGCONT'));
    for (const worker of crashed) {
      journal.logged(worker.name, worker.process.log());
      worker.process = await startWorker(worker.env);
    }
    const { wakers } = stage.site;
    const crashedWakers = wakers.filter(({ child }) => !child.kill('SIGCONT'));
    for (const waker of crashedWakers) {
      journal.logged(`the waker at ${waker.address}`, waker.log());
      wakers[wakers.indexOf(waker)] = await startWaker(waker.env, waker.address);
    }
    const names = [
      ...crashed.map(({ name }) => name),
      ...crashedWakers.map(({ address }) => `the waker at ${address}`),
    ];
    return names.map((name) => ({ name, problem: 'ended by itself' }));
  }

  #describePods(unready: Violation[]) {
    const describe = async (workload: Workload) => {
      const pods = await listPods(this.#stage.clusterOf(workload).admin, workload);
      const states = pods.map(({ metadata, status }) => [metadata.name, metadata.creationTimestamp, status.phase]);
      return `${workload.name}: its pods are ${JSON.stringify(states)}`;
    };
    return Promise.all(this.#all.filter((it) => unready.some(({ name }) => name === it.name)).map(describe));
  }

  /** While the sleep still lasts, unless a slow restart has used up the calm. */
  async #checkServed({ stage, holdsEnd, journal }: Scene, faultsEnd: number) {
    const deadline = holdsEnd - 2000;
    if (deadline < faultsEnd + LEAST_CALM) return undefined;
    await sleepUntil(faultsEnd + LEAST_CALM / 2);
    return stage.site.callUntilServed(journal, deadline);
  }

  /** At the last moment before the holds end, unless a slow restart has used up the calm. */
  async #checkHeldSizes({ model, holdsEnd, journal }: Scene, users: Users, faultsEnd: number) {
    await users.answered();
    await users.policies.applyDoubtedAgain();
    const answered = Date.now();
    await sleepUntil(holdsEnd - 2000);
    const now = Date.now();
    if (now >= holdsEnd - 1000 || now < faultsEnd + LEAST_CALM || now < answered + LEAST_QUIET) return undefined;
    journal.note('the held sizes are checked', true);
    // Whatever became of its workflow, a resource that is gone holds nothing.
    for (const owner of model.owners) if (owner.resource?.isDeleted) owner.doubtedAt = undefined;
    return model.heldSizes(now);
  }

  /** `recovery` is the time until every size was right. The pods may take longer. */
  async #awaitRecovery(model: Model, since: number, patience: number) {
    let rightSince: number | undefined;
    for (; ; await delay(200)) {
      const now = Date.now();
      rightSince = model.stranded().length === 0 ? (rightSince ?? now) : undefined;
      const seemsDone = rightSince !== undefined && now >= rightSince + STEADY && model.unready().length === 0;
      const isLate = now >= since + patience;
      if (!seemsDone && !isLate) continue;
      await this.#witness.refresh();
      const [stranded, unready] = [model.stranded(), model.unready()];
      const isDone = seemsDone && stranded.length + unready.length === 0;
      if (isDone || (isLate && stranded.length + unready.length > 0))
        return { stranded, unready, recovery: stranded.length === 0 ? (rightSince ?? now) - since : undefined };
    }
  }
}

async function untilRight(deadline: number, check: () => Promise<Check>) {
  for (; ; await delay(500)) {
    const result = await check();
    if (result.wrong.length === 0 || Date.now() >= deadline) return result;
  }
}

const CHECKS = [
  'sizes',
  'wakes',
  'order',
  'leads',
  'endedResizes',
  'ids',
  'resources',
  'calls',
  'served',
  'held',
] as const;

type Verdicts = Record<'stranded' | 'unready' | 'crashes', Violation[]> &
  Record<(typeof CHECKS)[number], Check | undefined>;

export function violationsOf(verdicts: Verdicts) {
  const { stranded, unready, crashes } = verdicts;
  return [...stranded, ...unready, ...CHECKS.flatMap((check) => verdicts[check]?.wrong ?? []), ...crashes];
}
