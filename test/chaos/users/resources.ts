// How the users' requests reach kubetide when they are Kubernetes resources, and what must become of those resources.
import { setTimeout as delay } from 'node:timers/promises';
import { CLUSTERS } from '../fleet.ts';
import type { Check, Violation } from '../model/history.ts';
import type { Owner, ResourcePlace } from '../model/holds.ts';
import type { Stage } from '../stage.ts';
import type { Desk } from './desk.ts';

const API_VERSION = 'kubetide.dev/v1';
const PAUSED = 'kubetide.dev/paused';
const KINDS = ['ScalingPolicy', 'NamespacedScalingPolicy', 'Resize', 'Wake'];
const WORKFLOWS = ['scalingPolicy', 'resizeHpa', 'scaleTarget', 'wake'];
/** An answer may come this long after the storm, and a policy must be back this long before the holds end. */
const [AFTER_STORM, BEFORE_END] = [18_000, 9000];
const ANSWERS = ['Applied', 'Holding', 'Suspended', 'Reverted', 'Expired', 'Overridden'];

const manifestOf = ({ kind, namespace, name }: ResourcePlace) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { namespace, name },
});

/** The reason of Ready, once the status is about the present spec. */
const phaseOf = ({ metadata, status }): string | undefined =>
  status.observedGeneration === metadata.generation ? status.conditions[0].reason : undefined;

export class Resources {
  readonly #desk: Desk;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  /** Its id is that of the resource's workflow, or for a Resize or a Wake how that begins. */
  newOwner(place: Omit<ResourcePlace, 'name'>, earlier?: Owner): Owner {
    const { kind, namespace, cluster } = place;
    const owner = this.#desk.newOwner(kind.endsWith('Policy') ? 'policy' : kind);
    const name = earlier?.resource?.name ?? owner.id.split('/')[1]!;
    const path = [namespace, name].filter(Boolean).join('/');
    owner.id = owner.type === 'policy' ? `policy/${path}@${cluster}` : `${kind.toLowerCase()}/${path}/`;
    owner.resource = { ...place, name };
    return owner;
  }

  /** Creates or edits it, as Git would. A change that has finished stays so, which is not the `expected` answer. */
  apply(owner: Owner, spec: object, expected?: string) {
    const manifest = { ...manifestOf(owner.resource!), spec };
    const write = (admin) => admin.apply(manifest, { force: true });
    return this.#send(owner, `kubectl apply ${JSON.stringify(spec)}`, write, (phase) => phase === (expected ?? phase));
  }

  /** Pauses or resumes a policy, or ends a Resize or a Wake. */
  annotate(owner: Owner, isPaused: boolean) {
    const metadata = { annotations: { [PAUSED]: isPaused ? 'by the fault suite' : null } };
    const isAnswer = (phase: string) => isPaused === !['Applied', 'Holding'].includes(phase);
    const write = (admin) => admin.patch(manifestOf(owner.resource!), { metadata });
    return this.#send(owner, `kubectl annotate ${JSON.stringify(metadata)}`, write, isAnswer);
  }

  delete(owner: Owner) {
    const { stage } = this.#desk.scene;
    const { admin, gate } = stage.clusterOf(owner.resource!);
    let workflowId: string | undefined;
    const write = async () => {
      workflowId = (await admin.get(manifestOf(owner.resource!))).status.workflowId;
      await admin.delete(manifestOf(owner.resource!));
      return Object.assign(owner.resource!, { isDeleted: true });
    };
    const hasEnded = async () => workflowId === undefined || !(await stage.client.workflows.isRunning(workflowId));
    return this.#desk.send(
      owner,
      'kubectl delete',
      () => gate.use(write),
      () => this.#until(hasEnded),
    );
  }

  /** Unlike a policy of the command's, one that is a resource comes back by itself. It only needs any pause ended. */
  awaitRestart(owner: Owner) {
    const { stage, holdsEnd } = this.#desk.scene;
    const { admin, gate } = stage.clusterOf(owner.resource!);
    const resume = () => admin.patch(manifestOf(owner.resource!), { metadata: { annotations: { [PAUSED]: null } } });
    const isBack = async () => {
      const { state, settled } = await stage.client.policies.status(owner.id.slice('policy/'.length));
      return state === 'running' && settled && phaseOf(await admin.get(manifestOf(owner.resource!))) === 'Applied';
    };
    return this.#desk.send(
      owner,
      'await its workflow',
      () => gate.use(resume),
      () => this.#until(isBack, holdsEnd - BEFORE_END),
    );
  }

  #send(owner: Owner, what: string, write: (admin) => Promise<object>, isAnswer: (phase: string) => boolean) {
    const { admin, gate } = this.#desk.scene.stage.clusterOf(owner.resource!);
    const isAnswered = async () => {
      const found = await admin.tryGet(manifestOf(owner.resource!));
      const phase = (found && phaseOf(found)) ?? '';
      if (found !== undefined && !ANSWERS.includes(phase)) return false;
      if (found !== undefined && isAnswer(phase)) return true;
      return found === undefined || found.status.finished ? new Error(`it is ${phase || 'deleted'}`) : false;
    };
    return this.#desk.send(
      owner,
      what,
      () => gate.use(() => write(admin)),
      () => this.#until(isAnswered),
    );
  }

  /** A read that fails is tried again. An error as the result means that no answer will come. */
  async #until(isAnswered: () => Promise<boolean | Error>, deadline = this.#desk.scene.stormEnds + AFTER_STORM) {
    for (; ; await delay(1000)) {
      const result = await isAnswered().catch(() => false);
      if (result === true) return;
      if (result !== false) throw result;
      if (Date.now() > deadline) throw new Error('it had no answer in time');
    }
  }
}

async function listAll({ clusters }: Stage) {
  const lists = clusters.flatMap(({ admin }) =>
    KINDS.map(async (kind) =>
      (await admin.list({ apiVersion: API_VERSION, kind })).map((item) => ({ admin, kind, item })),
    ),
  );
  return (await Promise.all(lists)).flat();
}

export async function deleteResources(stage: Stage) {
  for (const { admin, kind, item } of await listAll(stage))
    await admin.delete({ ...item, apiVersion: API_VERSION, kind });
}

/** Once every hold has ended: each status is current, each change has finished, and only the policies have workflows. */
export async function checkResources(stage: Stage): Promise<Check> {
  const [resources, running] = await Promise.all([listAll(stage), stage.client.workflows.running(...WORKFLOWS)]);
  const policies = resources.filter(({ kind }) => kind.endsWith('Policy'));
  const wrong = resources.flatMap(({ kind, item }): Violation[] => {
    const { workflowId, finished } = item.status;
    const phase = phaseOf(item);
    const problem = kind.endsWith('Policy')
      ? phase !== 'Suspended' && !running.includes(workflowId) && 'has no workflow'
      : !finished && 'has not finished';
    const lag = [undefined, 'Progressing', 'Unavailable'].includes(phase) && `has the status ${phase}`;
    return problem || lag ? [{ name: item.metadata.name, problem: `the ${kind} ${problem || lag}` }] : [];
  });
  const strays = running
    .filter((id) => CLUSTERS.some((cluster) => id.endsWith(`@${cluster}`)))
    .filter((id) => !policies.some(({ item }) => item.status.workflowId === id))
    .map((id) => ({ name: id, problem: 'runs, although no resource asks for that' }));
  return { checked: resources.length, wrong: [...wrong, ...strays] };
}
