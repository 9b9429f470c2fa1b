// What Temporal Cloud would bill, by the server's own `action` metric. The counts do not depend on the machine's load.
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { Kubetide } from '../src/client/kubetide.ts';
import { AGENT_LABEL } from '../src/domain/agents/names.ts';
import { type Sandbox, startSandbox } from '../src/sandbox/sandbox.ts';
import { inSeconds, open, policy } from '../test/support/holds.ts';
import { deployment } from '../test/support/manifests.ts';
import { startWorker } from '../test/support/worker.ts';
import type { Benchmark } from './harness.ts';
import { actionsIn, MONTH } from './support/actions.ts';
import { BARE } from './support/fleet.ts';

/** One action in this time stands for just under 50,000 a month. */
const AT_REST = 55_000;
/** A worker asks each new owner once whether it still wants its watch. It goes through ten watches a second. */
const calmFor = (owners: number) => 7000 + 100 * owners;

const SMALL = { policies: 10, resizes: 2, agents: 0 };
const LARGE = { policies: 200, resizes: 50, agents: 0 };
const AGENTS = 200;
/** So many policies share the edges whose cost is measured. */
const AT_AN_EDGE = 10;

const benchmark: Benchmark = async (report) => {
  const sandbox = await startSandbox(BARE);
  const installs = await Promise.all(['small', 'large', 'edges'].map((name) => Installation.start(sandbox, name)));
  const [small, large, edges] = installs as [Installation, Installation, Installation];
  const atRest = async (install: Installation, { policies, resizes, agents }: typeof SMALL, limit: number) => {
    const actions = await install.actionsIn(() => delay(AT_REST));
    const measure = `actions a month at rest: ${policies} policies, ${resizes} resizes, ${agents} agents`;
    report({ measure, value: (actions * MONTH) / AT_REST, limit, detail: `${actions} in ${AT_REST / 1000} s` });
  };
  try {
    await Promise.all([small.fill(SMALL), large.fill(LARGE)]);
    const [work] = await Promise.all([costOfWork(edges), atRest(small, SMALL, 200_000), atRest(large, LARGE, 200_000)]);
    work.forEach(report);
    await large.fill({ policies: 0, resizes: 0, agents: AGENTS });
    await atRest(large, { ...LARGE, agents: AGENTS }, 400_000);
  } finally {
    await Promise.all(installs.map((install) => install.stop()));
    await sandbox.stop();
  }
};
export default benchmark;

async function costOfWork(install: Installation) {
  const edge = Date.now() + 45_000;
  const night = { name: 'night', from: new Date(edge).toISOString(), until: inSeconds(3600), atMost: 0 };
  await install.fill({ policies: AT_AN_EDGE, resizes: 0, agents: 0 }, night);
  const atEdge = await install.actionsIn(async () => {
    if (Date.now() > edge - 10_000) throw new Error('the policies were not ready in time: the machine is too busy');
    await delay(edge - Date.now());
    await install.calm();
  });
  const repair = await install.actionsIn(() => install.addWorkload('late', 'policy-0').then(() => install.calm()));
  return [
    { measure: "actions for one policy's edge", value: atEdge / AT_AN_EDGE, detail: `${atEdge} for ${AT_AN_EDGE}` },
    { measure: 'actions to hold a new workload', value: repair, detail: 'or to repair drift' },
  ];
}

/** A worker with a Temporal namespace and a Kubernetes namespace of its own, both called `name`. */
class Installation {
  readonly #sandbox: Sandbox;
  readonly #name: string;
  readonly #client: Kubetide;
  #owners = 0;
  readonly stop: () => Promise<unknown>;

  static async start(sandbox: Sandbox, name: string): Promise<Installation> {
    await sandbox.temporal.createNamespace(name);
    await sandbox.cluster.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    const env = { ...sandbox.env, TEMPORAL_NAMESPACE: name };
    const [worker, client] = await Promise.all([startWorker(env), Kubetide.connect({ env })]);
    return new Installation(sandbox, name, client, () => Promise.all([worker.kill(), client.close()]));
  }

  constructor(sandbox: Sandbox, name: string, client: Kubetide, stop: () => Promise<unknown>) {
    [this.#sandbox, this.#name, this.#client, this.stop] = [sandbox, name, client, stop];
  }

  /** Each policy and resize holds one Deployment, and each agent has one pod. */
  async fill(size: Record<'policies' | 'resizes' | 'agents', number>, window: object = open('rush', { atLeast: 3 })) {
    const namespace = this.#name;
    this.#owners += size.policies + size.resizes + size.agents;
    const each = (count: number, prefix: string, work: (name: string) => Promise<unknown>) =>
      pLimit(8).map(Array.from({ length: count }), (_, index) => work(`${prefix}-${index}`));
    await each(size.policies, 'policy', async (name) => {
      await this.addWorkload(name);
      await this.#client.policies.apply(policy(name, [{ namespace, selector: `team=${name}` }], [window]));
    });
    await each(size.resizes, 'resize', async (name) => {
      await this.addWorkload(name);
      await this.#client.changes.scaleTarget({ namespace, kind: 'Deployment', name, replicas: 3, for: '1h' });
    });
    await each(size.agents, 'agent', async (agent) => {
      const metadata = { namespace, name: agent, labels: { [AGENT_LABEL]: agent } };
      const template = { spec: { containers: [{ name: 'agent', image: 'example/agent:1' }] } };
      await this.#sandbox.cluster.admin.create({ apiVersion: 'v1', kind: 'PodTemplate', metadata, template });
      await this.#client.agents.set({ namespace, agent, instances: ['one'] });
    });
    await this.calm();
  }

  /** No controller runs, so it says itself that its pods are Ready. Otherwise each policy would report a missed deadline. */
  async addWorkload(name: string, team = name) {
    const { admin } = this.#sandbox.cluster;
    const workload = deployment({ namespace: this.#name, name, replicas: 1, labels: { team } });
    await admin.create(workload);
    const status = { observedGeneration: 100, replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
    await admin.patch(workload, { status }, { subresource: 'status' });
  }

  /** Waits until the actions stop, or for two minutes if they never do. */
  async calm() {
    const deadline = Date.now() + 120_000;
    while ((await this.actionsIn(() => delay(calmFor(this.#owners)))) > 0 && Date.now() < deadline);
  }

  actionsIn(work: () => Promise<unknown>): Promise<number> {
    return actionsIn(this.#sandbox, this.#name, work);
  }
}
