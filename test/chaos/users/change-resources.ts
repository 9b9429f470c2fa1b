// The users who create, edit, end and delete Resizes and Wakes.
import { hasSize, WIDGET_CRD, type Workload } from '../fleet.ts';
import { doubt, isInDoubt, type Owner } from '../model/holds.ts';
import type { Ask } from '../model/resolve.ts';
import { hpaNameOf } from './changes.ts';
import { type Desk, iso } from './desk.ts';
import type { Resources } from './resources.ts';

const kindOf = ({ kind }: Workload) => (kind === 'Widget' ? `widgets.${WIDGET_CRD.spec.group}` : kind);

export class ChangeResources {
  readonly #desk: Desk;
  readonly #resources: Resources;
  /** Without their ends. */
  readonly #specs = new Map<Owner, object>();

  constructor(desk: Desk, resources: Resources) {
    [this.#desk, this.#resources] = [desk, resources];
  }

  /** With `earlier`, it gives that one's resource other targets and another size. */
  resize(earlier?: Owner) {
    const { random, scene } = this.#desk;
    const { cluster, namespace } = earlier?.resource ?? random.pick(scene.fleet);
    const near = scene.fleet.filter((it) => it.cluster === cluster && it.namespace === namespace && hasSize(it));
    const selected = [...new Set([random.pick(near), random.pick(near)])];
    const owner = this.#resources.newOwner({ kind: 'Resize', cluster, namespace }, earlier);
    if (selected.every(({ scaler }) => scaler !== undefined)) {
      const resize = random.pick([{ min: 6 }, { max: 2 }]);
      const targets = selected.map((it) => ({ kind: 'HorizontalPodAutoscaler', name: hpaNameOf(it) }));
      return this.#start(owner, { targets, ...resize }, selected, { resize });
    }
    const replicas = random.int(0, 7);
    const targets = selected.map((it) => ({ kind: kindOf(it), name: it.name }));
    return this.#start(owner, { targets, replicas }, selected, { resize: { min: replicas, max: replicas } });
  }

  wake() {
    const { random, scene } = this.#desk;
    const { cluster, namespace, team } = random.pick(scene.fleet);
    const selected = scene.fleet.filter(
      (it) => it.cluster === cluster && it.namespace === namespace && it.team === team,
    );
    const owner = this.#resources.newOwner({ kind: 'Wake', cluster, namespace });
    return this.#start(owner, { targets: [{ selector: `team=${team}` }] }, selected, { awake: true });
  }

  async amend() {
    const owner = this.#desk.pickOwner('Resize', 'Wake');
    const choice = this.#desk.random.pick(['extend', 'replace', 'end', 'delete', 'delete'] as const);
    if (owner === undefined) return false;
    const request = owner.current[0]!;
    if (choice === 'extend') {
      request.until = Math.max(request.until, this.#desk.endAfter(request.until));
      return this.#apply(owner, request.until);
    }
    owner.current = [];
    if (choice === 'delete') return this.#resources.delete(owner);
    if (choice === 'end' || owner.type === 'Wake') return this.#resources.annotate(owner, true);
    const replacing = this.resize(owner);
    const successor = this.#desk.scene.model.owners.at(-1)!;
    // The first may have been ended by `restore`, and then stays so.
    if (!(await replacing) || isInDoubt(owner) || isInDoubt(successor)) [owner, successor].forEach(doubt);
    return true;
  }

  #start(owner: Owner, spec: object, selected: Workload[], ask: Ask) {
    const until = this.#desk.endAfter(Date.now());
    this.#specs.set(owner, spec);
    this.#desk.ask(owner, selected, [{ ask, from: Date.now(), until }]);
    return this.#apply(owner, until);
  }

  #apply(owner: Owner, until: number) {
    return this.#resources.apply(owner, { ...this.#specs.get(owner), until: iso(until) }, 'Holding');
  }
}
