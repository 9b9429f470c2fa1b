// Whether pods are Ready by the edge, with `lead: auto` and without. No controller runs: a stand-in marks each
// Deployment Ready after a start-up time that it draws anew for each order at each edge.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Admin, Manifest } from '../src/sandbox/kubernetes/admin.ts';
import { Random } from '../test/chaos/random.ts';
import { policy } from '../test/support/holds.ts';
import { deployment } from '../test/support/manifests.ts';
import { type Benchmark, median, type Rig, withRig } from './harness.ts';
import { BARE } from './support/fleet.ts';

const WORKLOADS = 100;
const ORDERS = 3;
const EDGES = Number(process.env['KUBETIDE_BENCH_EDGES'] ?? 20);
/** Every time is a multiple of this, so that a slow or busy machine can keep up. */
const SECOND = 1000 * Number(process.env['KUBETIDE_BENCH_PACE'] ?? 1);
/** Of one order, give or take a third. */
const START_UP = SECOND;
const THIRD = Math.round(START_UP / 3);
const CYCLE = 16 * SECOND;
/** The two fleets take turns at waking, since they share the cores. */
const RUNS = [
  { name: 'auto', lead: 'auto', awake: 3 * SECOND },
  { name: 'none', lead: undefined, awake: 9 * SECOND },
];

const benchmark: Benchmark = (report) =>
  withRig(BARE, async (rig) => {
    const stop = new AbortController();
    const fleets = await Promise.all(RUNS.map(({ name }) => Fleet.create(rig.cluster.admin, name, stop.signal)));
    const start = Math.ceil(Date.now() / 1000) * 1000 + CYCLE;
    const edges = Array.from({ length: EDGES }, (_, index) => start + index * CYCLE);
    await Promise.all(RUNS.map((run) => apply(rig, run, edges)));
    await delay(edges.at(-1)! + Math.max(...RUNS.map(({ awake }) => awake)) - Date.now());
    stop.abort();

    for (const [index, { name, awake }] of RUNS.entries()) {
      const rises = edges.map((edge) => fleets[index]!.riseFor(edge, awake));
      console.error(
        `lead ${name}, early/needed in ms: ${rises.map(({ early, needed }) => `${early}/${needed}`).join(' ')}`,
      );
      const missed = rises.filter(({ late }) => late > 0).length;
      const needed = median(rises.map((rise) => rise.needed));
      const isAuto = name === 'auto';
      report({
        measure: `edges of ${EDGES} with a workload not Ready, ${isAuto ? 'with lead: auto' : 'with no lead'}`,
        value: missed,
        limit: isAuto ? Math.ceil(EDGES / 20) : undefined,
        detail: `the median rise took ${needed.toFixed(0)} ms, and ended ${median(rises.map(({ late }) => late)).toFixed(0)} ms after the edge`,
      });
      if (!isAuto) continue;
      const value = median(rises.map(({ early, needed }) => early / needed));
      report({
        measure: 'how early it starts, against what was needed',
        value,
        unit: '×',
        limit: 1.5,
        detail: 'the median',
      });
    }
  });
export default benchmark;

/** One window that sleeps at all times but a few seconds after each edge. */
function apply({ client }: Rig, { name, lead, awake }: (typeof RUNS)[number], edges: number[]) {
  const clock = (instant: number) => new Date(instant).toISOString().slice(11, 19);
  const outside = edges.map((edge) => `${clock(edge)}-${clock(edge + awake)}`);
  const targets = Array.from({ length: ORDERS }, (_, order) => ({
    namespace: name,
    selector: `order=${order}`,
    order,
  }));
  return client.policies.apply(policy(name, targets, [{ name: 'night', outside, atMost: 0, lead }]));
}

/** The Deployments of one namespace, with the stand-in for their controller. */
class Fleet {
  readonly #woken: number[] = [];
  readonly #ready: number[] = [];

  static async create(admin: Admin, namespace: string, signal: AbortSignal) {
    await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } });
    await pLimit(8).map(Array.from({ length: WORKLOADS }), async (_, index) => {
      const workload = deployment({
        namespace,
        name: `w${index}`,
        replicas: 1,
        labels: { order: `${index % ORDERS}` },
      });
      await admin.create(workload);
      await writeStatus(admin, workload, newState());
      // Its timestamps give the first lead.
      const { metadata, spec } = workload.spec.template;
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, namespace, name: `w${index}` }, spec };
      const created = Date.parse((await admin.create(pod)).metadata.creationTimestamp);
      const conditions = [
        { type: 'Ready', status: 'True', lastTransitionTime: new Date(created + START_UP).toISOString() },
      ];
      await admin.patch(pod, { status: { phase: 'Running', conditions } }, { subresource: 'status' });
    });
    const fleet = new Fleet();
    fleet.#control(admin, namespace, signal).catch((error) => signal.aborted || Promise.reject(error));
    return fleet;
  }

  /** From the first write to the last Ready workload. One that was not Ready before the next sleep never ends. */
  riseFor(edge: number, awake: number) {
    const within = (times: number[]) => times.filter((at) => at > edge + awake - CYCLE && at <= edge + awake);
    const [startedAt = edge] = within(this.#woken);
    const readyAt = within(this.#ready)[WORKLOADS - 1] ?? Infinity;
    return { early: edge - startedAt, needed: readyAt - startedAt, late: readyAt - edge };
  }

  async #control(admin: Admin, namespace: string, signal: AbortSignal) {
    const random = new Random(1);
    const startUps = Array.from({ length: (EDGES + 1) * ORDERS }, () => START_UP + random.int(-THIRD, THIRD));
    const states = new Map<string, ReturnType<typeof newState>>();
    const see = async ({ metadata: { name, generation, labels }, spec: { replicas } }) => {
      const state = states.get(name) ?? newState();
      states.set(name, state);
      if (generation <= state.generation) return;
      const isWaking = replicas > state.replicas;
      Object.assign(state, { generation, replicas, ready: Math.min(state.ready, replicas) });
      if (isWaking) {
        this.#woken.push(Date.now());
        await delay(startUps[state.wakes++ * ORDERS + Number(labels.order)]);
        state.ready = state.replicas;
      }
      if (state.ready < state.replicas) return;
      await state.inTurn(() => writeStatus(admin, deployment({ namespace, name }), state));
      if (isWaking && state.ready > 0) this.#ready.push(Date.now());
    };
    // The API server drops a watcher that falls behind, and a new watch begins with each object as it is.
    while (!signal.aborted) {
      for await (const { type, object } of admin.watch(`/apis/apps/v1/namespaces/${namespace}/deployments`, signal))
        if (type !== 'ERROR') see(object).catch((error) => signal.aborted || Promise.reject(error));
    }
  }
}

const newState = () => ({ generation: 1, replicas: 1, ready: 1, wakes: 0, inTurn: pLimit(1) });

function writeStatus(admin: Admin, workload: Manifest, { generation, ready }: { generation: number; ready: number }) {
  const status = { observedGeneration: generation, replicas: ready, updatedReplicas: ready, readyReplicas: ready };
  return admin.patch(workload, { status }, { subresource: 'status' });
}
