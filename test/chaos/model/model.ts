// What must be true of each object in one round. It knows only what the suite did and what its own watch saw.
import { type Bounds, hasPods, hasSize, PAIRS, scalerKey, type Workload } from '../fleet.ts';
import type { Version } from '../witness.ts';
import { Baseline, type Write } from './baseline.ts';
import { History, isDown, together, type Violation } from './history.ts';
import { asksForZero, type Owner, possibleAsks, type Request } from './holds.ts';
import { resolve, sizesOf } from './resolve.ts';
import { type Departure, sizesAfter, wakeSizes } from './scalers.ts';

type Size = Version['size'];
type Field = keyof Size;

/** How long after a hold's end a write that was on its way may still be seen to land. */
const IN_FLIGHT = 5000;
/** A worker whose clock is wrong follows Temporal's to within this. */
const CLOCK_ERROR = 1000;
/** How long kubetide has to put a workload to sleep once its rollout is done. */
const AFTER_ROLLOUT = 10_000;

export class Model {
  /** In the order of their starts. */
  readonly owners: Owner[] = [];
  readonly history = new History();
  /** When a worker, or an API server, could not finish what it had begun. */
  readonly stalls: Array<{ from: number; until: number }> = [];
  /** The workloads whose size or scaler the suite itself has changed. */
  readonly edited = new Set<string>();
  /** The workloads that the suite itself scales to zero. */
  readonly stoppedByHand = new Set<string>();
  /** The workloads whose newest revision never becomes Ready. */
  readonly stalledRollouts = new Set<string>();
  /** Changes that kubetide should not have made. */
  readonly unasked: Violation[] = [];
  /** Some worker's clock has been wrong in this round. */
  hasWrongClock = false;
  zerosSeen = 0;
  /** Those of them that were owed to a hold that had ended, but was still on the object. */
  lateZeros = 0;
  otherSizesSeen = 0;
  readonly #fleet: Workload[];
  readonly #latest: ReadonlyMap<string, Version>;
  readonly #baselines = new Map<string, Partial<Record<Field, Baseline>>>();
  /** The key of each workload's present scaler. */
  readonly #scalers = new Map<string, string>();
  readonly #departures = new Map<string, Departure>();
  /** The workloads that KEDA may stop, since they have been under a ScaledObject. */
  readonly #underKeda = new Set<string>();
  /** Those of the stalled rollouts that were stopped before their controller had shown them: a deploy during a sleep. */
  readonly #stoppedUnshown = new Set<string>();
  readonly #shownRollouts = new Set<string>();
  /** The objects whose own size may be zero or suspended. */
  readonly #parked = new Set<string>();
  /** Old ledgers that a rollback has put on an object that is not held. */
  readonly #revived = new Map<string, string | undefined>();
  /** Resizes whose maximum has been ended on a scaler, as of a resource version. */
  readonly #endedResizes: Array<{ name: string; scaler: Version; owner: Owner }> = [];

  /** Nothing is held at the start, so `latest` has the baselines. */
  constructor(fleet: Workload[], latest: ReadonlyMap<string, Version>) {
    [this.#fleet, this.#latest] = [fleet, latest];
    for (const version of latest.values()) {
      this.created(version);
      this.saw(undefined, { ...version, followsGap: false }, 0);
    }
    for (const { name, scaler } of fleet) if (scaler) this.gainedScaler(name, scalerKey(name, scaler.type));
  }

  get clockError() {
    return this.hasWrongClock ? CLOCK_ERROR : 0;
  }

  created(version: Version) {
    const { paused: _, ...size } = version.size;
    const fields = Object.entries(size).map(([field, value]) => [field, new Baseline(value)]);
    this.#baselines.set(version.key, Object.fromEntries(fields));
    if (isDown(version)) this.#parked.add(version.key);
  }

  /** The first of the sizes that may come back, which is the only one unless the object was edited. */
  baselineOf(key: string): Size {
    return Object.fromEntries(this.#fieldsOf(key).map(([field, { allowed }]) => [field, allowed[0]]));
  }

  scalerOf(name: string) {
    return this.#scalers.get(name);
  }

  /** Call it before the write, as its result may be seen before its answer. */
  mayBeParked(key: string) {
    this.#parked.add(key);
  }

  wrote(how: Write['how'], replaced: Version, size: Size) {
    const { key, label } = replaced;
    const mayBeResizedToZero = this.#requestsOn(key, Infinity).some(({ ask }) => ask.resize?.max === 0);
    const facts = { how, label, mayBeResizedToZero, isWoken: isWoken(replaced) };
    for (const [field, baseline] of this.#fieldsOf(key)) {
      const to = size[field];
      if (to !== undefined) baseline.record({ ...facts, to, from: replaced.size[field]! });
    }
  }

  /** A permanent resize or a `keep` has been sent. Call the result once it is known to have been carried out. */
  mayBecomeBaseline(key: string, size: Size) {
    const { min, max } = size;
    // A bound that is named pushes the other out of its way.
    const pushed = (field: Field, old: number) =>
      field === 'min' ? Math.min(old, max ?? old) : Math.max(old, min ?? old);
    const outcomes = this.#fieldsOf(key).map(([field, baseline]) => {
      const allowed = baseline.allowed.map((old) => size[field] ?? pushed(field, old));
      baseline.allowed = [...new Set([...baseline.allowed, ...allowed])];
      return { baseline, allowed };
    });
    return () => outcomes.forEach(({ baseline, allowed }) => (baseline.allowed = allowed));
  }

  gainedScaler(name: string, key: string) {
    this.#scalers.set(name, key);
    if (key.endsWith('/keda')) this.#underKeda.add(name);
  }

  lostScaler(departure: Departure) {
    this.#scalers.delete(departure.workload.key);
    this.#departures.set(departure.workload.key, departure);
  }

  /** No two resizes ask for the same maximum, so that of this one must not be seen on the scaler again. */
  endedResize(name: string, scaler: Version, owner: Owner) {
    this.#endedResizes.push({ name, scaler, owner });
  }

  saw(before: Version | undefined, after: Version, at: number) {
    const { key, size, label, ledger } = after;
    this.history.add(after, at);
    // kubetide never writes the annotation without the label.
    if (label !== undefined) this.#revived.delete(key);
    else if (ledger !== before?.ledger) this.#revived.set(key, ledger);

    if (before === undefined) return;
    if (this.stalledRollouts.has(key) && before.pods!.isObserved && !before.pods!.isRolledOut)
      this.#shownRollouts.add(key);
    const name = after.scales ?? key;
    if (this.stalledRollouts.has(name) && isDown(after) && !this.#shownRollouts.has(name))
      this.#stoppedUnshown.add(name);
    if (isDown(after) && !isDown(before)) this.#sawZero(before, after, at);
    else if (size.replicas !== before.size.replicas) this.#sawSize(before, after, at);
  }

  /** What is wrong once every hold has ended: one entry for each workload or scaler. */
  stranded(): Violation[] {
    return this.#fleet.flatMap(({ name }) =>
      [name, this.#scalers.get(name)].flatMap((key) => {
        if (key === undefined) return [];
        const version = this.#latest.get(key)!;
        const problems = [...this.#wrongSizes(version), ...this.#tracesOn(version)];
        return problems.length === 0 ? [] : { name, problem: `${key} ${problems.join(', ')}` };
      }),
    );
  }

  /** What was Ready before the holds and is not after them. A stalled rollout keeps only some of its old pods. */
  unready(): Violation[] {
    return this.#fleet.filter(hasPods).flatMap(({ name, kind }) => {
      const { size, pods } = this.#latest.get(name)!;
      const isStalled = this.stalledRollouts.has(name);
      // A StatefulSet replaces its last pod whether or not the new one works.
      if (isStalled && (kind === 'StatefulSet' || this.#mayStopRollout(name, Infinity))) return [];
      const isServing = pods!.ready >= Math.min(isStalled ? 1 : Infinity, size.replicas!);
      return isServing ? [] : { name, problem: `has ${pods!.ready} of ${size.replicas} pods Ready` };
    });
  }

  /** The wakes of the workloads that had a scaler throughout. */
  wakeSizes() {
    const results = [...this.#scalers]
      .filter(([name]) => !this.edited.has(name))
      .map(([name, key]) => wakeSizes(name, key, this.history));
    return together(results);
  }

  /** The resizes that an edit or a `keep` ended. */
  endedResizes() {
    const sure = this.#endedResizes.filter(({ owner }) => !owner.wasReset);
    const wrong = sure.flatMap(({ name, scaler, owner }): Violation[] => {
      const { max } = owner.requests[0]!.ask.resize!;
      const back = this.history
        .between(scaler.key, scaler.resourceVersion)
        .find(({ resourceVersion, size }) => resourceVersion >= scaler.resourceVersion && size.max === max);
      const problem = `has the max ${max} of ${owner.id} in version ${back?.resourceVersion}, after that had ended`;
      return back === undefined ? [] : [{ name, problem }];
    });
    return { checked: sure.length, wrong };
  }

  /** Compares the held sizes with the rules, for the workloads that only kubetide has changed. */
  heldSizes(at: number) {
    const verdicts = this.#fleet.flatMap(({ name, kind }) => {
      const isKnown = !this.edited.has(name) && !this.#wasRollingOut(name, at - AFTER_ROLLOUT);
      const lists = isKnown ? possibleAsks(this.owners, name, at) : undefined;
      const scaler = this.#scalers.get(name);
      if (lists === undefined || (scaler && lists.flat().some(({ resize }) => resize?.max === 0))) return [];

      const workload = this.#latest.get(name)!;
      const { replicas: own = 1, suspend, min = own, max = own } = this.baselineOf(scaler ?? name);
      const describe = (size: Partial<Bounds>, isAsleep: boolean) => {
        if (!hasSize({ kind })) return isAsleep ? 'suspended' : 'running';
        return scaler === undefined ? String(size.min) : `${size.min} to ${size.max}${isAsleep ? ', asleep' : ''}`;
      };
      const sizes = lists.map((asks) => resolve({ min, max }, asks, scaler !== undefined));
      const allowed = new Set(sizes.map((size) => describe(size, size.isAsleep || suspend === 1)));
      const scaled = scaler === undefined ? undefined : this.#latest.get(scaler);
      const isHalfAsleep = scaler?.endsWith('/keda') && isDown(scaled!) !== isDown(workload);
      const found = describe(scaled?.size ?? { min: workload.size.replicas }, isDown(workload));
      const problem = isHalfAsleep
        ? `has ${workload.size.replicas} replicas, with its ScaledObject at ${JSON.stringify(scaled!.size)}`
        : `is held at ${found}, not ${[...allowed].join(' or ')}`;
      return { name, problem, isRight: allowed.has(found) && !isHalfAsleep, isExact: allowed.size === 1 };
    });
    return {
      checked: verdicts.length,
      exact: verdicts.filter(({ isExact }) => isExact).length,
      wrong: verdicts.filter(({ isRight }) => !isRight).map(({ name, problem }): Violation => ({ name, problem })),
    };
  }

  /** The workflows that were ever asked to hold it, and the objects that its fate was tied to. */
  involvedWith(name: string) {
    const scalers = [this.#scalers.get(name), this.#departures.get(name)?.scaler.key];
    const pair = PAIRS.map(({ first, second }) => [first.name, second.name]).find((names) => names.includes(name));
    return {
      objects: [...(pair ?? [name]), ...scalers.flatMap((key) => key ?? [])],
      workflows: this.owners.flatMap(({ id, requests }) =>
        requests.some(({ names }) => names.includes(name)) ? id : [],
      ),
    };
  }

  #sawZero(before: Version, after: Version, at: number) {
    const name = after.scales ?? after.key;
    const isKedas =
      after.scales === undefined && this.#underKeda.has(name) && (before.label === after.label || after.followsGap);
    if (isKedas || this.stoppedByHand.has(name)) return;
    this.zerosSeen++;
    if (this.#parked.has(name)) return;
    const where = `in version ${after.resourceVersion} of ${after.key}`;
    if (this.stalledRollouts.has(name) && before.pods?.ready && !this.#mayStopRollout(name, at))
      this.unasked.push({ name, problem: `was stopped ${where} while an older revision served` });

    const asks = this.#requestsOn(name, at).filter(asksForZero);
    if (asks.some(({ until }) => at <= this.#lastLanding(until))) return;
    if (asks.some(({ id }) => before.ledger?.includes(id))) this.lateZeros++;
    else this.unasked.push({ name, problem: `was stopped unasked ${where}` });
  }

  /** A plain workload only ever has its baseline, or a size that some hold on it asks for at the time. */
  #sawSize(before: Version, { key: name, size: { replicas }, resourceVersion }: Version, at: number) {
    if (this.edited.has(name) || this.#scalers.has(name)) return;
    this.otherSizesSeen++;
    const baseline = this.baselineOf(name).replicas!;
    const isAsked = this.#requestsOn(name, at).some(
      ({ id, ask, from, until, rampFrom = from }) =>
        sizesOf(ask, baseline, this.#latestClock(at) - rampFrom).includes(replicas!) &&
        (at <= this.#lastLanding(until) || before.ledger?.includes(id)),
    );
    if (replicas !== baseline && !isAsked)
      this.unasked.push({ name, problem: `was set to ${replicas} unasked in version ${resourceVersion}` });
  }

  #wrongSizes({ key, size }: Version) {
    // Any other size is the scaler's to choose.
    if (this.#scalers.has(key)) return size.replicas === 0 ? ['is still asleep'] : [];
    const departure = this.#departures.get(key);
    const wrong = this.#fieldsOf(key).flatMap(([field, baseline]) => {
      const allowed = departure === undefined ? baseline.allowed : sizesAfter(departure, this.history);
      return allowed.includes(size[field]!) ? [] : `has ${field} ${size[field]}, not ${allowed.join(' or ')}`;
    });
    return size.paused === undefined ? wrong : [...wrong, 'is still paused'];
  }

  #tracesOn({ key, ledger, traces }: Version) {
    const isRevived = ledger !== undefined && this.#revived.get(key) === ledger;
    return traces.filter((trace) => !(isRevived && trace.endsWith('/ledger'))).map((trace) => `has the ${trace}`);
  }

  #fieldsOf(key: string) {
    return Object.entries(this.#baselines.get(key)!) as Array<[Field, Baseline]>;
  }

  /** Those that have begun by that time. */
  #requestsOn(name: string, at: number): Array<Request & { id: string }> {
    return this.owners.flatMap(({ id, requests }) =>
      requests
        .filter(({ names, from }) => names.includes(name) && from <= this.#latestClock(at))
        .map((request) => ({ ...request, id })),
    );
  }

  /** A resize to zero does as it is told, and a policy may opt in. */
  #mayStopRollout(name: string, at: number) {
    return (
      this.#stoppedUnshown.has(name) ||
      this.#requestsOn(name, at).some((one) => asksForZero(one) && (one.ask.resize ?? one.ignoresRollouts))
    );
  }

  #wasRollingOut(name: string, since: number) {
    const versions = this.history.of(name);
    const recent = versions.slice(
      Math.max(
        0,
        versions.findLastIndex(({ at }) => at <= since),
      ),
    );
    return this.stalledRollouts.has(name) || recent.some(({ pods }) => pods?.isRolledOut === false);
  }

  #latestClock(at: number) {
    return at + this.clockError;
  }

  #lastLanding(until: number) {
    const stalled = this.stalls.filter(({ from }) => from <= until + IN_FLIGHT);
    return Math.max(until, ...stalled.map((stall) => stall.until)) + IN_FLIGHT;
  }
}

/** It is up, although its ledger names a sleep or a wake by hand. */
export function isWoken({ label, ledger = '', size }: Version) {
  return label !== undefined && size.replicas !== 0 && /"atMost":0|scaled-by-hand/.test(ledger);
}
