// What a policy's watch does before a rise: it checks that the pods will fit, and finds each namespace a first lead.
import { AUTO } from '../../domain/calendar/ask.ts';
import { MINUTE, SECOND } from '../../domain/duration.ts';
import { clamp } from '../../domain/holds/hold.ts';
import { toIso } from '../../domain/instant.ts';
import { fitting } from '../../domain/payload.ts';
import { describeShortfall } from '../../domain/readiness/fit.ts';
import { growthAt, type Planner, type Target } from '../../domain/readiness/goals.ts';
import { MOST_LEADS, type StartUp } from '../../domain/readiness/leads.ts';
import type { Rise } from '../../domain/readiness/rises.ts';
import { shortfallKey, type ReadinessState } from '../../domain/readiness/state.ts';
import { confirm, type Suspects } from '../../domain/readiness/suspects.ts';
import type { Timing } from '../../domain/readiness/track.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { now } from '../clock.ts';
import { estimateStartUps } from './estimates.ts';
import { checkFit } from './fit.ts';
import { cachedLimits } from './limits.ts';
import type { Selection } from './targets.ts';

/** One policy in one cluster. */
export interface WatchedPolicy {
  cluster: Cluster;
  selection: Selection;
  planner: Planner;
  timing: Timing;
}

/** A tenth of the time that is left, within these bounds. */
const PAUSES = { min: 2 * SECOND, max: MINUTE };
/** Nobody could act on a warning this late, and the worker is about to be busy. */
const TOO_LATE = 5 * SECOND;
/** Before asking again for what was refused, or for pods whose timestamps told nothing. */
const LONG_PAUSE = 10 * MINUTE;
const SHORTFALL_BYTES = 20_000;

export class LookAhead {
  /** When it next has something to do. */
  nextAt = 0;
  readonly #policy: WatchedPolicy;
  readonly #signal: AbortSignal;
  #refusedAt = -Infinity;
  #suspects: Suspects = new Map<string, number>();
  /** The namespaces whose pods have been read since then. */
  #estimated = { since: 0, namespaces: new Set<string>() };

  constructor(policy: WatchedPolicy, signal: AbortSignal) {
    this.#policy = policy;
    this.#signal = signal;
  }

  async look(
    state: ReadinessState,
    rises: readonly Rise[],
    targets: readonly Target[],
    observer: Observer,
  ): Promise<ReadinessState> {
    const at = now();
    const isOutdated = state.shortfalls.some((one) => Date.parse(one.at) <= at);
    if (at < this.nextAt && !isOutdated) return state;
    const upcoming = rises.filter(({ dueAt }) => dueAt > at);
    const left = Math.min(...upcoming.map(({ dueAt }) => dueAt)) - at;
    const pause = clamp(left / 10, PAUSES);
    this.nextAt = at + (left - pause < TOO_LATE ? left + TOO_LATE : pause);
    const [fit, startUps] = await Promise.all([
      this.#checkFit(state, upcoming, targets, observer),
      this.#estimate(state, upcoming, targets),
    ]);
    return { ...state, ...fit, startUps };
  }

  async #checkFit(
    { shortfalls: earlier, skipped }: ReadinessState,
    rises: readonly Rise[],
    targets: readonly Target[],
    observer: Observer,
  ): Promise<Pick<ReadinessState, 'shortfalls' | 'skipped'>> {
    if (rises.length === 0) return { shortfalls: [], skipped: undefined };
    const { cluster, planner } = this.#policy;
    const at = now();
    const unchanged = { shortfalls: earlier.filter((one) => Date.parse(one.at) > at), skipped };
    if (at < this.#refusedAt + LONG_PAUSE) return unchanged;
    const found = await checkFit(
      { cluster, limitsIn: cachedLimits(observer), call: { signal: this.#signal } },
      targets,
      rises.map((rise) => (here) => growthAt(planner, rise, here, at)),
      { onlyLimited: true },
    );
    if (found.skipped?.retryable) return unchanged;
    if (found.skipped !== undefined) this.#refusedAt = at;
    const all = rises.flatMap(({ window, dueAt }, index) =>
      (found.each[index]?.shortfalls ?? []).map((one) => ({ ...one, window, at: toIso(dueAt) })),
    );
    const confirmed = confirm(all, earlier, this.#suspects, at);
    this.#suspects = confirmed.suspects;
    const shortfalls = fitting(confirmed.shortfalls, SHORTFALL_BYTES);
    for (const one of shortfalls) {
      const [{ workflow }, { window, namespace }] = [planner.owner, one];
      const object = { apiVersion: 'v1', kind: one.kind, namespace, name: one.name, uid: one.uid };
      const message = `${workflow}: the window ${window} will not fit at ${one.at}: ${describeShortfall(one)}`;
      const key = `${workflow} ${one.at} ${shortfallKey(one)}`;
      cluster.events.record({ object, type: 'Warning', reason: 'WillNotFit', message, key });
    }
    return { shortfalls, skipped: found.skipped?.message };
  }

  /** The known start-ups that still matter, and first ones for the namespaces that have none. */
  async #estimate(
    { startUps, rising }: ReadinessState,
    rises: readonly Rise[],
    targets: readonly Target[],
  ): Promise<StartUp[]> {
    const { cluster, planner, timing } = this.#policy;
    const windows = new Set(planner.spec.windows.filter(({ lead }) => lead === AUTO).map(({ name }) => name));
    const selected = new Set(targets.map(({ workload }) => workload.namespace));
    const kept = startUps.filter(({ window, namespace }) => windows.has(window) && selected.has(namespace));
    if (windows.size === 0 || kept.length >= MOST_LEADS) return kept;

    if (now() > this.#estimated.since + LONG_PAUSE) this.#estimated = { since: now(), namespaces: new Set() };
    const { namespaces: tried } = this.#estimated;
    // The pods of a rise that is being measured would tell only of its quickest part.
    const known = new Set(
      [...kept, ...rising.filter(({ startedAt }) => startedAt)].map((one) => `${one.namespace} ${one.window}`),
    );
    const isWanted = (window: string, namespace: string): boolean =>
      !tried.has(namespace) && !known.has(`${namespace} ${window}`);
    const request = { planner, orderTimeout: timing.grace, rises, targets, isWanted };
    const estimates = await estimateStartUps(cluster, request, { signal: this.#signal });
    for (const { workload } of targets) if (workload.pods?.ready) tried.add(workload.namespace);
    return [...kept, ...estimates].slice(0, MOST_LEADS);
  }
}
