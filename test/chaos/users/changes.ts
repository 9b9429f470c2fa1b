// The users who start, extend, revert and keep resizes and wakes, and who resize for good.
import { type Bounds, hasSize, manifestOf, scalerOf, type Workload } from '../fleet.ts';
import { isInDoubt, type Owner } from '../model/holds.ts';
import type { Ask } from '../model/resolve.ts';
import { isUntouched, reserveForLastEdit } from '../scene.ts';
import { versionOf } from '../witness.ts';
import { type Desk, iso } from './desk.ts';

type Type = 'resizeHpa' | 'scaleTarget' | 'wake';

/** Above every maximum that a manifest, a window or a scale asks for. */
const LEAST_UNIQUE_MAX = 100;

const placeOf = ({ cluster, namespace }: Workload) => ({ cluster, namespace });

export class Changes {
  readonly #desk: Desk;
  readonly #annotated = new Set<Workload>();
  #lastResized?: Workload;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  scale() {
    const { random } = this.#desk;
    const workload = random.pick(this.#scalable());
    const { kind, name, team } = workload;
    const isOne = random.chance(0.7);
    const replicas = isOne && random.chance(0.3) ? 0 : random.int(1, 7);
    const input = { ...placeOf(workload), kind, replicas, ...(isOne ? { name } : { selector: `team=${team}` }) };
    const selected = isOne ? [workload] : this.#peersOf(workload).filter((peer) => peer.team === team);
    return this.#start('scaleTarget', input, selected, { resize: { min: replicas, max: replicas } });
  }

  /** Often of the same HPA as the last time, since resizes on top of each other are the hard case. */
  resizeHpa() {
    const { random, scene } = this.#desk;
    const another = random.pick(scene.fleet.filter(({ scaler }) => scaler !== undefined));
    const workload = (this.#lastResized = random.chance(0.4) ? (this.#lastResized ?? another) : another);
    const max = LEAST_UNIQUE_MAX + scene.model.owners.length;
    const resize = random.pick([{ min: 6 }, { max: 2 }, { max }, { max }, { min: 2, max }]);
    return this.#start('resizeHpa', { ...placeOf(workload), name: hpaNameOf(workload), ...resize }, [workload], {
      resize,
    });
  }

  wake() {
    const workload = this.#desk.random.pick(this.#desk.scene.fleet);
    const input = { ...placeOf(workload), kind: workload.kind };
    if (this.#desk.random.chance(0.4)) return this.#start('wake', input, this.#peersOf(workload), { awake: true });
    return this.#start('wake', { ...input, name: workload.name }, [workload], { awake: true });
  }

  async wakeByAnnotation() {
    const { random, scene } = this.#desk;
    const workload = random.pick(
      scene.fleet.filter((it) => !this.#annotated.has(it) && !scene.model.edited.has(it.name)),
    );
    if (workload === undefined) return;
    this.#annotated.add(workload);
    const owner = this.#desk.newOwner('annotation');
    const until = this.#desk.endAfter(Date.now());
    this.#desk.ask(owner, [workload], [{ ask: { awake: true }, from: Date.now(), until }]);
    const { admin, gate } = scene.stage.clusterOf(workload);
    const metadata = { annotations: { 'kubetide.dev/wake-until': iso(until) } };
    await this.#desk.send(owner, `${workload.name} until ${iso(until)}`, () =>
      gate.use(() => admin.patch(manifestOf(workload), { metadata }, { fieldManager: 'kubectl-annotate' })),
    );
  }

  async amend() {
    const owner = this.#desk.pickOwner('resizeHpa', 'scaleTarget', 'wake');
    if (owner === undefined) return false;
    if (this.#desk.random.chance(0.5)) {
      owner.current = [];
      return this.#desk.send(owner, 'revert', ({ changes }) => changes.revert(owner.id));
    }
    const request = owner.current[0]!;
    const until = this.#desk.endAfter(request.until);
    if (until <= request.until) return false;
    request.until = until;
    return this.#desk.send(owner, `extend to ${iso(until)}`, ({ changes }) =>
      changes.extend(owner.id, { until: iso(until) }),
    );
  }

  /** Of a resize of one plain workload to more than zero, or of one scaler's bounds. */
  async keep() {
    const { random, scene } = this.#desk;
    const { model, fleet, stage } = scene;
    const candidates = this.#desk.idleOwners('resizeHpa', 'scaleTarget').flatMap((owner) => {
      const { names, ask } = owner.current[0]!;
      const workload = fleet.find(({ name }) => name === names[0])!;
      const fits = owner.id.startsWith('resizeHpa/') || (workload.scaler === undefined && ask.resize!.max !== 0);
      return fits && names.length === 1 && !isInDoubt(owner) && isUntouched(scene, workload) ? { owner, workload } : [];
    });
    if (candidates.length === 0) return;
    const { owner, workload } = random.chance(0.5) ? candidates.at(-1)! : random.pick(candidates);
    const { resize } = owner.current[0]!.ask;
    const older = resizesWithUniqueMax(model.owners, workload).filter(({ answeredAt }) => answeredAt < owner.sentAt);
    const confirm = this.#mayBecomeBaseline(workload, resize!);
    owner.current = [];
    const isKept = await this.#desk.send(owner, 'keep', async ({ changes }) => {
      await changes.keep(owner.id);
      // It answers after a while even if a cluster has not, and ends only once each has.
      return stage.client.workflows.temporal.withDeadline(Date.now() + 30_000, () => changes.ended(owner.id));
    });
    if (!isKept || isInDoubt(owner)) return;
    confirm();
    if (resize!.max === undefined || older.length === 0) return;
    const { admin, gate } = stage.clusterOf(workload);
    const scaler = versionOf(await gate.use(() => admin.get(scalerOf(workload))));
    for (const ended of older) model.endedResize(workload.name, scaler, ended);
  }

  async resizeForGood() {
    const { random, scene } = this.#desk;
    const workload = random.pick(this.#scalable().filter((it) => isUntouched(scene, it)));
    if (workload === undefined) return;
    const { kind, name, scaler } = workload;
    const replicas = random.int(1, 5);
    const size = scaler ? random.pick([{ min: 5 }, { max: 2 }, { min: 2, max: 11 }]) : { min: replicas };
    const type = scaler ? 'resizeHpa' : 'scaleTarget';
    const input = {
      ...placeOf(workload),
      ...(scaler ? { name: hpaNameOf(workload), ...size } : { kind, name, replicas }),
    };
    const owner = this.#desk.newOwner(type);
    const confirm = this.#mayBecomeBaseline(workload, size);
    const what = `for good ${JSON.stringify(input)}`;
    if (await this.#desk.send(owner, what, ({ changes }) => changes[type](input as never, { id: owner.id }))) confirm();
  }

  #mayBecomeBaseline(workload: Workload, size: Partial<Bounds>) {
    const { model } = this.#desk.scene;
    reserveForLastEdit(this.#desk.scene, workload);
    const scaler = model.scalerOf(workload.name);
    return model.mayBecomeBaseline(scaler ?? workload.name, scaler === undefined ? { replicas: size.min } : size);
  }

  #start(type: Type, what: object, selected: Workload[], ask: Ask) {
    const owner = this.#desk.newOwner(type);
    const until = this.#desk.endAfter(Date.now());
    const input = { ...what, until: iso(until) };
    this.#desk.ask(owner, selected, [{ ask, from: Date.now(), until }]);
    return this.#desk.send(owner, JSON.stringify(input), ({ changes }) =>
      changes[type](input as never, { id: owner.id }),
    );
  }

  #scalable() {
    return this.#desk.scene.fleet.filter(hasSize);
  }

  #peersOf({ cluster, namespace, kind }: Workload) {
    return this.#desk.scene.fleet.filter(
      (it) => it.cluster === cluster && it.namespace === namespace && it.kind === kind,
    );
  }
}

export const hpaNameOf = ({ name, scaler }: Workload) => (scaler!.type === 'keda' ? `keda-hpa-${name}` : name);

/** The resizes of this workload's scaler that have been applied, and can be told by their maximum. */
export function resizesWithUniqueMax(owners: Owner[], { name }: Workload) {
  return owners.filter(
    ({ answeredAt, requests: [request] }) =>
      answeredAt < Infinity && request?.names[0] === name && (request.ask.resize?.max ?? 0) >= LEAST_UNIQUE_MAX,
  );
}
