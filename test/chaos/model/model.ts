// What must be true of each object in one round. It knows only what the suite did and what its own watch saw.
import type { Bounds, Workload } from '../fleet.ts';
import { hpaKey, type Version } from '../witness.ts';
import { Baseline, type Write } from './baseline.ts';
import { asksForZero, type Owner, possibleAsks } from './holds.ts';
import { resolve } from './resolve.ts';

export interface Violation {
  name: string;
  problem: string;
}

type Field = keyof Version['size'];

/** How long after a hold's end a write that was on its way may still be seen to land. */
const IN_FLIGHT = 5000;

export class Model {
  /** In the order of their starts. */
  readonly owners: Owner[] = [];
  /** When a worker, or the API server, could not finish what it had begun. */
  readonly stalls: Array<{ from: number; until: number }> = [];
  /** The workloads that the suite itself has changed, or whose HPAs it has. */
  readonly edited = new Set<string>();
  readonly unaskedZeros: Violation[] = [];
  zerosSeen = 0;
  /** Those of them that were owed to a hold that had ended, but was still on the object. */
  lateZeros = 0;
  readonly #fleet: Workload[];
  readonly #latest: ReadonlyMap<string, Version>;
  readonly #baselines = new Map<string, Partial<Record<Field, Baseline>>>();
  readonly #lastAwake = new Map<string, number>();
  /** The label that each workload had when it was last seen at zero. */
  readonly #asleepUnder = new Map<string, string | undefined>();
  /** The sizes that each workload whose HPA is gone may keep. */
  readonly #orphans = new Map<string, number[]>();
  readonly #parked = new Set<string>();
  /** Old ledgers that a rollback has put on an object that is not held. */
  readonly #revived = new Map<string, string | undefined>();

  /** Nothing is held at the start, so `latest` has the baselines. */
  constructor(fleet: Workload[], latest: ReadonlyMap<string, Version>) {
    [this.#fleet, this.#latest] = [fleet, latest];
    for (const version of latest.values()) {
      this.created(version);
      this.saw(undefined, version, 0);
      if (version.size.replicas === 0) this.#parked.add(version.key);
    }
  }

  created({ key, size }: Version) {
    const fields = Object.entries(size).map(([field, value]) => [field, new Baseline(value)]);
    this.#baselines.set(key, Object.fromEntries(fields));
  }

  wrote(how: Write['how'], replaced: Version, size: Version['size']) {
    const { key, label } = replaced;
    const mayBeResizedToZero = this.owners.some(({ requests }) =>
      requests.some(({ ask, names }) => ask.resize?.max === 0 && names.includes(key)),
    );
    for (const [field, baseline] of Object.entries(this.#baselines.get(key)!) as Array<[Field, Baseline]>) {
      const to = size[field];
      if (to !== undefined) baseline.record({ how, to, from: replaced.size[field]!, label, mayBeResizedToZero });
    }
  }

  /** The live size stays, or a sleeper's size before sleep. A last write may still bring it within the bounds. */
  lostHpa(workload: Version, { min, max }: Bounds) {
    const size = this.#isAsleep(workload) ? this.#lastAwake.get(workload.key)! : workload.size.replicas!;
    this.#orphans.set(workload.key, [...new Set([size, Math.min(max, Math.max(min, size))])]);
  }

  isOrphan(name: string) {
    return this.#orphans.has(name);
  }

  saw(before: Version | undefined, after: Version, at: number) {
    const { key, size, label, ledger } = after;
    if (size.replicas === 0) this.#asleepUnder.set(key, label);
    if (size.replicas && !this.#isAsleep(after)) this.#lastAwake.set(key, size.replicas);
    // kubetide never writes the annotation without the label.
    if (label !== undefined) this.#revived.delete(key);
    else if (ledger !== before?.ledger) this.#revived.set(key, ledger);

    // After a restart of the API server, the controller can go on acting for a deleted HPA. That is someone's change.
    const isForeign = before !== undefined && before.size.replicas !== size.replicas && before.label === label;
    if (isForeign && this.isOrphan(key) && size.replicas && !this.#isAsleep(before))
      this.#orphans.set(key, [size.replicas]);

    // Neither the suite nor an HPA ever scales to zero, so this was kubetide.
    if (size.replicas !== 0 || !before?.size.replicas) return;
    this.zerosSeen++;
    if (this.#parked.has(key)) return;
    const asks = this.#asksForZero(key, at);
    if (asks.some(({ until }) => at <= this.#lastLanding(until))) return;
    if (asks.some(({ id }) => before.ledger?.includes(id))) this.lateZeros++;
    else this.unaskedZeros.push({ name: key, problem: `was taken from ${before.size.replicas} to zero unasked` });
  }

  /** What is wrong once every hold has ended: one entry for each workload or HPA. */
  stranded(): Violation[] {
    return this.#fleet.flatMap(({ name, bounds }) => {
      const keys = bounds === undefined || this.isOrphan(name) ? [name] : [name, hpaKey(name)];
      return keys.flatMap((key) => {
        const version = this.#latest.get(key)!;
        const problems = [...this.#wrongSizes(version, keys.length > 1), ...this.#tracesOn(version)];
        return problems.length === 0 ? [] : { name, problem: `${key} ${problems.join(', ')}` };
      });
    });
  }

  /** Compares the held sizes with the rules, for the workloads that only kubetide has changed. */
  heldSizes(at: number) {
    const verdicts = this.#fleet.flatMap(({ name, bounds }) => {
      const lists = this.edited.has(name) ? undefined : possibleAsks(this.owners, name, at);
      if (lists === undefined) return [];
      const { replicas } = this.#latest.get(name)!.size;
      const own = this.#baselines.get(name)!.replicas!.allowed[0]!;
      const describe = ({ min, max, isAsleep }: Version['size'] & { isAsleep?: boolean }) =>
        bounds === undefined ? String(min) : `${min} to ${max}${isAsleep ? ', asleep' : ''}`;
      const hpa = this.#baselines.get(hpaKey(name));
      const baseline = { min: hpa?.min!.allowed[0] ?? own, max: hpa?.max!.allowed[0] ?? own };
      const allowed = new Set(lists.map((asks) => describe(resolve(baseline, asks, bounds !== undefined))));
      const found = describe({ min: replicas, ...this.#latest.get(hpaKey(name))?.size, isAsleep: replicas === 0 });
      const problem = `is held at ${found}, not ${[...allowed].join(' or ')}`;
      return { name, problem, isRight: allowed.has(found), isExact: allowed.size === 1 };
    });
    return {
      checked: verdicts.length,
      exact: verdicts.filter(({ isExact }) => isExact).length,
      wrong: verdicts.filter(({ isRight }) => !isRight).map(({ name, problem }): Violation => ({ name, problem })),
    };
  }

  /** A write that an HPA began just before the sleep is nobody's change, and does not end it. */
  #isAsleep({ key, size, label }: Version) {
    return size.replicas === 0 || (label !== undefined && label === this.#asleepUnder.get(key));
  }

  #wrongSizes({ key, size }: Version, hasHpa: boolean) {
    // Any other size is the HPA's to choose.
    if (hasHpa && size.replicas !== undefined) return size.replicas === 0 ? ['is still asleep'] : [];
    return (Object.entries(this.#baselines.get(key)!) as Array<[Field, Baseline]>).flatMap(([field, baseline]) => {
      const allowed = this.#orphans.get(key) ?? baseline.allowed;
      return allowed.includes(size[field]!) ? [] : `has ${field} ${size[field]}, not ${allowed.join(' or ')}`;
    });
  }

  #tracesOn({ key, ledger, traces }: Version) {
    const isRevived = ledger !== undefined && this.#revived.get(key) === ledger;
    return traces.filter((trace) => !(isRevived && trace.endsWith('/ledger'))).map((trace) => `has the ${trace}`);
  }

  /** Those that have begun by that time. */
  #asksForZero(name: string, at: number) {
    return this.owners.flatMap(({ id, requests }) =>
      requests
        .filter((request) => asksForZero(request) && request.names.includes(name) && request.from <= at)
        .map(({ until }) => ({ id, until })),
    );
  }

  #lastLanding(until: number) {
    const stalled = this.stalls.filter(({ from }) => from <= until + IN_FLIGHT);
    return Math.max(until, ...stalled.map((stall) => stall.until)) + IN_FLIGHT;
  }
}
