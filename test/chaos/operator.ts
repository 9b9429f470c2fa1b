// The users: they apply, edit, pause and delete policies, and start, extend and revert resizes and wakes.
import { HOUR } from '../../src/domain/duration.ts';
import { messageOf } from '../../src/domain/errors.ts';
import { KINDS, TEAMS, type Workload } from './fleet.ts';
import type { Owner, Request } from './model/holds.ts';
import type { Ask } from './model/resolve.ts';
import type { Random } from './random.ts';
import { type Scene, throughStorm } from './scene.ts';

const WINDOW_ASKS: Ask[] = [
  { atMost: 0 },
  { atMost: 0 },
  { atMost: 0 },
  { atMost: 0 },
  { atMost: 2 },
  { atMost: '50%' },
  { atLeast: 4 },
  { atLeast: 7 },
  { atLeast: '2x' },
  { atLeast: '3x', raiseMax: true },
  { atLeast: 2, atMost: 5 },
  { min: 5 },
  { max: 3 },
  { awake: true },
];

const iso = (time: number) => new Date(time).toISOString();
const timeOfDay = (time: number) => iso(time).slice(11, 19);

/** Every time in a request is absolute, so no delay, retry or reset can make a hold outlast the round. */
export class Operator {
  sent = 0;
  failed = 0;
  readonly #scene: Scene;
  readonly #random: Random;
  readonly #round: number;
  /** Each owner gets one message at a time, so that their order is known. */
  readonly #busy = new Set<Owner>();

  constructor(scene: Scene, random: Random, round: number) {
    [this.#scene, this.#random, this.#round] = [scene, random, round];
  }

  /** Puts whole namespaces to sleep until then, or until the policy, whose name it returns, is deleted. */
  async sleep(workloads: Workload[], until = Date.now() + HOUR) {
    const namespaces = [...new Set(workloads.map(({ namespace }) => namespace))];
    const targets = namespaces.map((namespace) => ({ namespace, kinds: [...KINDS] }));
    const window = { ask: { atMost: 0 }, from: Date.now(), until };
    const owner = this.#newOwner('policy');
    await this.#apply(owner, targets, workloads, [window]);
    return nameOf(owner);
  }

  async run() {
    const next = this.#random.deck([
      ...Array.from({ length: 3 }, () => () => this.#applyRandom(this.#newOwner('policy'))),
      ...Array.from({ length: 3 }, () => () => this.#amendPolicy()),
      ...Array.from({ length: 3 }, () => () => this.#resize()),
      ...Array.from({ length: 2 }, () => () => this.#amendChange()),
      () => this.#wake(),
    ]);
    await Promise.all(Array.from({ length: 6 }, () => this.#applyRandom(this.#newOwner('policy'))));
    await throughStorm(this.#scene, this.#random, 600, async () => void next()());
  }

  #applyRandom(owner: Owner) {
    const random = this.#random;
    const { fleet } = this.#scene;
    const [{ namespace }, one] = [random.pick(fleet), random.pick(fleet)];
    const teams = [random.pick(TEAMS), random.pick(TEAMS), random.pick(TEAMS)];
    const scope = random.chance(0.2) ? '*' : namespace;
    const targets = [
      { namespace: scope, kinds: [...KINDS], selector: `team in (${teams.join(',')})` },
      { namespace: one.namespace, kind: one.kind, name: one.name },
    ];
    const selected = fleet.filter(
      (it) => it === one || (teams.includes(it.team) && ['*', it.namespace].includes(scope)),
    );
    const windows = Array.from({ length: random.int(1, 3) }, () => {
      const from = Math.min(wholeSecond(Date.now() + random.int(-4000, 8000)), this.#scene.stormEnds - 2000);
      return { ask: random.pick(WINDOW_ASKS), from, until: this.#endAfter(Math.max(from, Date.now())) };
    });
    return this.#apply(owner, targets, selected, windows);
  }

  #apply(owner: Owner, targets: object[], selected: Workload[], spans: Array<Omit<Request, 'names'>>) {
    const windows = spans.map(({ ask, from, until }, index) => ({
      name: `window-${index}`,
      ...ask,
      ...(from % 1000 === 0 && this.#random.chance(0.5)
        ? { during: `${timeOfDay(from)}-${timeOfDay(until)}` }
        : { from: iso(from), until: iso(until) }),
    }));
    const spec = { timeZone: 'UTC', targets, windows };
    const policy = { apiVersion: 'kubetide.dev/v1', kind: 'ScalingPolicy', metadata: { name: nameOf(owner) }, spec };
    this.#ask(owner, selected, spans);
    return this.#send(owner, `apply ${JSON.stringify(spec)}`, ({ policies }) => policies.apply(policy as never));
  }

  async #amendPolicy() {
    const owner = this.#pickOwner(true);
    const choice = this.#random.pick(['edit', 'edit', 'pause', 'delete'] as const);
    if (owner === undefined) return;
    if (choice === 'edit') return this.#applyRandom(owner);
    const verb = owner.isPaused && choice === 'pause' ? 'resume' : choice;
    owner.isPaused = verb === 'pause';
    if (verb === 'delete') owner.current = [];
    await this.#send(owner, verb, ({ policies }) => policies[verb](nameOf(owner)));
  }

  #resize() {
    const random = this.#random;
    const workload = random.pick(this.#scene.fleet);
    const { namespace, kind, name, team, bounds } = workload;
    if (bounds !== undefined && random.chance(0.7)) {
      const resize = random.pick([{ min: 6 }, { max: 2 }, { min: 2, max: 12 }]);
      return this.#change('resizeHpa', { namespace, name, ...resize }, [workload], { resize });
    }
    const isOne = random.chance(0.7);
    const replicas = isOne && bounds === undefined && random.chance(0.3) ? 0 : random.int(1, 9);
    const input = { namespace, kind, replicas, ...(isOne ? { name } : { selector: `team=${team}` }) };
    const selected = isOne ? [workload] : this.#peersOf(workload).filter((peer) => peer.team === team);
    return this.#change('scaleTarget', input, selected, { resize: { min: replicas, max: replicas } });
  }

  #wake() {
    const workload = this.#random.pick(this.#scene.fleet);
    const { namespace, kind, name } = workload;
    if (this.#random.chance(0.5)) return this.#change('wake', { namespace, kind, name }, [workload], { awake: true });
    return this.#change('wake', { namespace, kind }, this.#peersOf(workload), { awake: true });
  }

  #change(type: 'resizeHpa' | 'scaleTarget' | 'wake', what: object, selected: Workload[], ask: Ask) {
    const owner = this.#newOwner(type);
    const until = this.#endAfter(Date.now());
    const input = { ...what, until: iso(until) };
    this.#ask(owner, selected, [{ ask, from: Date.now(), until }]);
    return this.#send(owner, JSON.stringify(input), ({ changes }) => changes[type](input as never, { id: owner.id }));
  }

  async #amendChange() {
    const owner = this.#pickOwner(false);
    if (owner === undefined) return;
    if (this.#random.chance(0.5)) {
      owner.current = [];
      return this.#send(owner, 'revert', ({ changes }) => changes.revert(owner.id));
    }
    const request = owner.current[0]!;
    const until = this.#endAfter(request.until);
    if (until <= request.until) return;
    request.until = until;
    await this.#send(owner, `extend to ${iso(until)}`, ({ changes }) =>
      changes.extend(owner.id, { until: iso(until) }),
    );
  }

  /** Within the storm, or at the very end, so that nothing is due to change during a calm spell. */
  #endAfter(start: number) {
    const { stormEnds, holdsEnd } = this.#scene;
    const end = wholeSecond(start + this.#random.int(3000, 15_000));
    return this.#random.chance(0.25) || end > stormEnds ? holdsEnd : end;
  }

  #peersOf({ namespace, kind }: Workload) {
    return this.#scene.fleet.filter((peer) => peer.namespace === namespace && peer.kind === kind);
  }

  #newOwner(type: string): Owner {
    const { owners } = this.#scene.model;
    const id = `${type}/r${this.#round}-${String(owners.length).padStart(3, '0')}`;
    owners.push({ id, requests: [], current: [], isInDoubt: false, sentAt: Date.now(), answeredAt: Infinity });
    return owners.at(-1)!;
  }

  #pickOwner(isPolicy: boolean): Owner | undefined {
    // Many of those in doubt no longer run.
    const mayBeInDoubt = this.#random.chance(0.3);
    const idle = this.#scene.model.owners.filter(
      (owner) => !this.#busy.has(owner) && (mayBeInDoubt || !owner.isInDoubt),
    );
    const live = idle.filter(({ current }) => current.some(({ until }) => until > Date.now()));
    return this.#random.pick(live.filter(({ id }) => id.startsWith('policy/') === isPolicy));
  }

  #ask(owner: Owner, selected: Workload[], spans: Array<Omit<Request, 'names'>>) {
    const names = selected.map(({ name }) => name);
    owner.current = spans.map((span) => ({ ...span, names, from: Math.max(span.from, Date.now()) }));
    owner.requests.push(...owner.current);
  }

  /** Failing is allowed while faults are injected. The model then takes neither outcome for granted. */
  async #send(owner: Owner, what: string, call: (client: Scene['stage']['client']) => Promise<object>) {
    const { stage, note } = this.#scene;
    note(`${owner.id}: ${what}`);
    this.sent++;
    this.#busy.add(owner);
    try {
      const { counts } = (await call(stage.client)) as { counts?: { failed?: number } };
      if (counts?.failed) owner.isInDoubt = true;
      owner.answeredAt = Math.min(owner.answeredAt, Date.now());
      note(`${owner.id}: answered`);
    } catch (error) {
      this.failed++;
      owner.isInDoubt = true;
      note(`${owner.id}: failed: ${messageOf(error)}`);
    }
    this.#busy.delete(owner);
  }
}

const wholeSecond = (time: number) => Math.floor(time / 1000) * 1000;
const nameOf = ({ id }: Owner) => id.slice('policy/'.length);
