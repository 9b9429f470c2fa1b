// The users who apply, edit, pause and delete policies.
import { HOUR } from '../../../src/domain/duration.ts';
import { HUB, KINDS, ORDERED_PAIRS, TEAMS, VISITED, type Workload } from '../fleet.ts';
import { doubt, isInDoubt, type Owner } from '../model/holds.ts';
import { MAX_LEAD } from '../model/leads.ts';
import { type Ask, RAMP_STEP } from '../model/resolve.ts';
import { type Desk, iso, type Span, wholeSecond } from './desk.ts';
import type { Resources } from './resources.ts';

const SLEEP: Ask = { atMost: 0 };
/** Long enough for a busy worker to stop two orders, one after the other, before the lead wakes them. */
const NAP = 12_000;
const WINDOW_ASKS: Ask[] = [
  ...Array.from({ length: 6 }, () => SLEEP),
  { atMost: 2 },
  { atMost: '50%' },
  { atLeast: 4 },
  { atLeast: 7 },
  { atLeast: '2x' },
  { atLeast: 6, lead: 'auto' },
  { atLeast: '2x', lead: 'auto' },
  { atLeast: '3x', raiseMax: true },
  { atLeast: 8, ramp: { steps: 3 } },
  { atLeast: 2, atMost: 5 },
  { min: 5 },
  { max: 3 },
  { awake: true },
];

const timeOfDay = (time: number) => iso(time).slice(11, 19);
const nameOf = ({ id }: Owner) => id.slice('policy/'.length);
const leadOf = ({ ramp, lead }: Ask) => (lead === 'auto' ? MAX_LEAD : (ramp?.steps ?? 0) * RAMP_STEP);
const IN_ORDER = ['StatefulSet', 'Deployment'].map((kind, index) => ({ kind, order: index + 1 }));

export class Policies {
  readonly #desk: Desk;
  readonly #resources: Resources;
  readonly #manifests = new Map<Owner, object>();
  /** The policy whose order and leads are checked. It is not edited. */
  ordered?: Owner;
  #visited?: Owner;

  constructor(desk: Desk, resources: Resources) {
    [this.#desk, this.#resources] = [desk, resources];
  }

  /** Puts whole namespaces to sleep until then, or until the policy, whose name it returns, is deleted. */
  async sleep(workloads: Workload[], until = Date.now() + HOUR) {
    const places = new Map(workloads.map(({ cluster, namespace }) => [cluster + namespace, { cluster, namespace }]));
    const targets = [...places.values()].map((place) => ({ ...place, kinds: [...KINDS] }));
    const owner = this.#desk.newOwner('policy');
    await this.#apply(owner, { targets }, workloads, [{ ask: SLEEP, from: Date.now(), until }]);
    return nameOf(owner);
  }

  /** Sleeps and wakes the ordered pairs again and again, with a timeout that the round never reaches. */
  async applyOrdered() {
    const targets = IN_ORDER.map((some) => ({
      ...some,
      clusters: ['*'],
      namespace: ORDERED_PAIRS[0]!.first.namespace,
    }));
    const spans: Span[] = [];
    for (let from = wholeSecond(Date.now()); from + NAP < this.#desk.scene.stormEnds; from += NAP + 4000)
      spans.push({ ask: SLEEP, from, until: from + NAP });
    this.ordered = Object.assign(this.#desk.newOwner('policy'), { isSpared: this.#desk.scene.isGentle });
    const workloads = ORDERED_PAIRS.flatMap(({ first, second }) => [first, second]);
    // The sleeps are all of one window, so that each lead is learnt from the wakes before it.
    const during = spans.map(({ from, until }) => `${timeOfDay(from)}-${timeOfDay(until)}`);
    const windows = [{ name: 'naps', ...SLEEP, during, lead: 'auto' }];
    await this.#apply(this.ordered, { targets, orderTimeout: '10m', windows }, workloads, spans);
  }

  /** A team's own, which sleeps for the whole round, except when callers wake it. */
  applyVisited() {
    const { cluster, namespace } = VISITED.first;
    const workloads = [VISITED.first, VISITED.second];
    const span = { from: Date.now(), until: this.#desk.scene.holdsEnd };
    if (this.#visited === undefined) {
      this.#visited = this.#resources.newOwner({ kind: 'NamespacedScalingPolicy', cluster, namespace });
      // The wakers' wakes come and go as they please, and can be terminated, cancelled and reset like any other.
      const wakes = Object.assign(this.#desk.newOwner('connection'), { id: `wake/${namespace}/connect-` });
      this.#desk.ask(wakes, workloads, [{ ...span, ask: { awake: true } }]);
      doubt(wakes);
    }
    const settings = { targets: IN_ORDER, wakeOnConnect: { for: '5s' } };
    return this.#apply(this.#visited, settings, workloads, [{ ...span, ask: SLEEP }]);
  }

  /** The platform's, in the hub, or a team's own. */
  applyResource() {
    const { random, scene } = this.#desk;
    const { cluster, namespace } = random.pick(scene.fleet);
    return this.applyRandom(
      this.#resources.newOwner(
        random.chance(0.5)
          ? { kind: 'ScalingPolicy', cluster: HUB }
          : { kind: 'NamespacedScalingPolicy', cluster, namespace },
      ),
    );
  }

  applyRandom(owner = this.#desk.newOwner('policy')) {
    const { random, scene } = this.#desk;
    const tenant = owner.resource?.namespace === undefined ? undefined : owner.resource;
    const reach = scene.fleet.filter(
      (it) => !tenant || (it.cluster === tenant.cluster && it.namespace === tenant.namespace),
    );
    const [place, one] = [random.pick(reach), random.pick(reach)];
    const teams = [random.pick(TEAMS), random.pick(TEAMS)];
    const namespace = random.chance(0.2) ? '*' : place.namespace;
    const cluster = random.chance(0.3) ? '*' : place.cluster;
    const ignoresRollouts = random.chance(0.1);
    const allow = ignoresRollouts ? { allow: ['unfinished-rollout'] } : {};
    const many = { clusters: [cluster], namespace, selector: `team in (${teams.join(',')})`, ...allow };
    const kinds = random.chance(0.3)
      ? KINDS.map((kind) => ({ kind, order: kind === 'StatefulSet' ? 1 : 2 }))
      : [{ kinds: [...KINDS] }];
    const targets = [
      ...kinds.map((some) => ({ ...many, ...some })),
      { cluster: one.cluster, namespace: one.namespace, kind: one.kind, name: one.name, ...allow },
    ];
    const matches = (it: Workload) =>
      teams.includes(it.team) && ['*', it.namespace].includes(namespace) && ['*', it.cluster].includes(cluster);
    const spans = Array.from({ length: random.int(1, 3) }, () => {
      const ask = random.pick(WINDOW_ASKS);
      const opens = Math.min(wholeSecond(Date.now() + random.int(-4000, 8000)), scene.stormEnds - 2000);
      const from = opens - leadOf(ask);
      return { ask, from, rampFrom: from, until: this.#desk.endAfter(Math.max(opens, Date.now())), ignoresRollouts };
    });
    const selected = reach.filter((it) => it === one || matches(it));
    const nowhere = tenant && { cluster: undefined, clusters: undefined, namespace: undefined };
    return this.#apply(
      owner,
      { targets: targets.map((target) => ({ ...target, ...nowhere })), orderTimeout: '2s' },
      selected,
      spans,
    );
  }

  /** Most of these are in doubt for a while, and an edit or a deletion must get through all the same. */
  amendResource() {
    const owner = this.#desk.random.pick(this.#desk.idleOwners('policy').filter(({ resource }) => resource));
    return owner === undefined ? Promise.resolve(false) : this.amend(owner);
  }

  async amend(owner = this.#desk.pickOwner('policy')) {
    const choice = this.#desk.random.pick(['edit', 'edit', 'pause', 'delete'] as const);
    if (owner === undefined || owner === this.ordered) return false;
    if (choice === 'edit') return owner === this.#visited ? this.applyVisited() : this.applyRandom(owner);
    const verb = owner.isPaused && choice === 'pause' ? 'resume' : choice;
    owner.isPaused = verb === 'pause';
    if (verb === 'delete') owner.current = [];
    if (owner.resource)
      return verb === 'delete' ? this.#resources.delete(owner) : this.#resources.annotate(owner, owner.isPaused);
    return this.#desk.send(owner, verb, ({ policies }) => policies[verb](nameOf(owner)));
  }

  /** What the manual advises after a loss. Each policy takes its holds over, and is then certain again. */
  async applyDoubtedAgain() {
    const again = async (owner: Owner) => {
      const isDone = await (owner.resource ? this.#resources.awaitRestart(owner) : this.#applyAgain(owner));
      if (!isDone) return doubt(owner);
      const { names: selected } = owner.current[0]!;
      owner.strays = owner.requests.map((old) => ({ ...old, names: old.names.filter((it) => !selected.includes(it)) }));
      [owner.doubtedAt, owner.isPaused] = [undefined, false];
    };
    const doubted = this.#desk.idleOwners('policy').filter((owner) => isInDoubt(owner) && owner !== this.ordered);
    await Promise.all(doubted.map(again));
  }

  #applyAgain(owner: Owner) {
    return this.#desk.send(owner, 'apply again', async ({ policies }) => {
      const status = await policies.apply(this.#manifests.get(owner) as never);
      return status.state === 'paused' ? policies.resume(nameOf(owner)) : status;
    });
  }

  #apply(owner: Owner, settings: object, selected: Workload[], spans: Span[]) {
    const windows = spans.map(({ ask, from, until }, index) => {
      const opens = from + leadOf(ask);
      const isDaily = opens % 1000 === 0 && this.#desk.random.chance(0.5);
      return {
        name: `window-${index}`,
        ...ask,
        ...(ask.ramp && { lead: `${leadOf(ask) / 1000}s` }),
        ...(isDaily ? { during: `${timeOfDay(opens)}-${timeOfDay(until)}` } : { from: iso(opens), until: iso(until) }),
      };
    });
    const spec = { timeZone: 'UTC', maxLead: `${MAX_LEAD / 1000}s`, windows, ...settings };
    const policy = { apiVersion: 'kubetide.dev/v1', kind: 'ScalingPolicy', metadata: { name: nameOf(owner) }, spec };
    this.#manifests.set(owner, policy);
    this.#desk.ask(owner, selected, spans);
    if (owner.resource) return this.#resources.apply(owner, spec);
    return this.#desk.send(owner, `apply ${JSON.stringify(spec)}`, ({ policies }) => policies.apply(policy as never));
  }
}
