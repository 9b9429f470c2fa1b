// An agent in each cluster, the users who add and remove its ids, and the set that it must end with.
import { createHash } from 'node:crypto';
import { messageOf } from '../../src/domain/errors.ts';
import type { Journal } from './journal.ts';
import type { Violation } from './model/history.ts';
import type { Random } from './random.ts';
import type { Cluster, Stage } from './stage.ts';

const NAMESPACE = 'agents';
const AGENT_LABEL = 'perper.obecto.com/agent';
const INSTANCE_LABEL = 'perper.obecto.com/instance';
const USUAL_COUNT = 8;

/** An id is added once and removed at most once. It is `unknown` from a message until the cluster is said to agree. */
export type Ids = Map<string, 'in' | 'out' | 'unknown'>;

/** Compares the ids with the hashes on the agent's pods. */
export function wrongIds(name: string, ids: Ids, hashes: string[]): Violation[] {
  return [...ids].flatMap(([id, state]) => {
    const pods = hashes.filter((hash) => hash === createHash('sha1').update(id).digest('hex')).length;
    const isRight = { in: pods === 1, out: pods === 0, unknown: pods <= 1 }[state];
    return isRight
      ? []
      : { name, problem: `has ${pods} pods for ${id}, which was ${state === 'out' ? 'removed' : 'added'}` };
  });
}

/** It lasts from round to round. */
export class Agent {
  readonly name: string;
  readonly workflowId: string;
  readonly ids: Ids = new Map();
  readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.name = `tenants-${cluster.name}`;
    this.workflowId = `agent/${cluster.name}/${NAMESPACE}/${this.name}`;
  }

  /** It starts with a few ids, so that there is always something to lose. */
  async create({ client }: Stage) {
    const { admin, name: cluster } = this.cluster;
    await admin.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    await admin.apply({
      apiVersion: 'v1',
      kind: 'PodTemplate',
      metadata: { namespace: NAMESPACE, name: this.name, labels: { [AGENT_LABEL]: this.name } },
      template: { spec: { containers: [{ name: 'agent', image: 'example/agent:1' }] } },
    });
    const instances = ['first', 'second', 'third'];
    await client.agents.set({ cluster, namespace: NAMESPACE, agent: this.name, instances });
    for (const id of instances) this.ids.set(id, 'in');
  }

  /** Failing is allowed while faults are injected. */
  async addOrRemove({ stage, journal }: { stage: Stage; journal: Journal }, random: Random) {
    const present = [...this.ids.keys()].filter((id) => this.ids.get(id) === 'in');
    const verb = random.int(1, 2 * USUAL_COUNT) < present.length ? 'remove' : 'add';
    const id = verb === 'add' ? `tenant-${this.ids.size}` : random.pick(present);
    this.ids.set(id, 'unknown');
    journal.note(`${this.name}: ${verb} ${id}`);
    const request = {
      cluster: this.cluster.name,
      namespace: NAMESPACE,
      agent: this.name,
      instances: [id],
      timeout: '10s',
    };
    const outcome = await stage.client.agents[verb](request).then((result) => result.outcome, messageOf);
    if (outcome === 'agreed') this.ids.set(id, verb === 'add' ? 'in' : 'out');
    journal.note(`${this.name}: ${verb} ${id}: ${outcome}`);
  }

  pods() {
    return this.cluster.admin.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: NAMESPACE } });
  }

  async check() {
    const hashes = (await this.pods()).map(({ metadata }) => metadata.labels![INSTANCE_LABEL]!);
    const checked = [...this.ids.values()].filter((state) => state !== 'unknown').length;
    return { checked, wrong: wrongIds(this.name, this.ids, hashes) };
  }
}
