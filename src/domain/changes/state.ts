// What a resize or a wake has done so far, and the answers that follow from it.
import type { Attribution, DatedAttribution } from '../attribution.ts';
import { KubetideError, type Failure } from '../errors.ts';
import type { Claim, Mandate, OwnSize, PassReport } from '../holds/claim.ts';
import { blindReport, NO_MEMORY } from '../holds/results.ts';
import { toIso } from '../instant.ts';
import type { Fit } from '../readiness/fit.ts';
import {
  mergeResults,
  changeClaim,
  resultsOfPass,
  withLaterNews,
  withWaitsOver,
  type Change,
  type ChangeResult,
  type ChangeStatus,
  type Departure,
  type Ending,
  type TargetResults,
} from './change.ts';

/** Continue-as-new carries it, so its fields keep the names that the first release stored. */
export interface ChangeState {
  change: Change;
  since: number;
  /** The first pass in each cluster. */
  tallies: FirstPass[];
  extensions: DatedAttribution[];
  ending?: Ending;
  departures?: Departure[];
  /** What the first pass found out about the names. */
  names?: Pick<Mandate, 'verified' | 'approvedBy'>;
  /** The worker that admitted it has a channel to tell of it. */
  notifies?: true;
}

export interface FirstPass {
  cluster: string;
  /** Missing until the pass is done. */
  tally?: TargetResults;
  /** What relative sizes came to there. */
  sizes?: OwnSize[];
  /** Of a dry run that would add pods. */
  fit?: Fit[];
}

/** The latest pass in one cluster. `settled`: it was for the present claim. */
type LatestPass = Pick<PassReport, keyof TargetResults | 'held' | 'problems'> & { cluster: string; settled: boolean };

const ENDED = { expired: 'expired', reverted: 'was reverted', kept: 'was kept', overridden: 'was overridden' } as const;
const MOST_EXTENSIONS = 10;
const MOST_DEPARTURES = 100;
const LATE: Failure = { type: 'Unavailable', message: 'the cluster has not answered yet; the workflow keeps trying' };

/** The claim of every pass in a cluster after the first. */
export function laterClaim(
  id: string,
  { change, since, ending, tallies, departures = [] }: ChangeState,
  context: string,
): Claim {
  const claim = withSizes(
    changeClaim(id, change, since, true, ending),
    tallies.find(({ cluster }) => cluster === context)?.sizes,
  );
  const except = departures
    .filter(({ cluster }) => cluster === context)
    .map(({ namespace, kind, name }) => ({ namespace, kind, name }));
  return except.length === 0 || claim.type === 'policy' ? claim : { ...claim, except };
}

/** A claim that ends the holds needs none. */
export function withSizes(claim: Claim, sizes: OwnSize[] | undefined): Claim {
  const asksForSize = claim.mode === 'place' || claim.mode === 'maintain';
  return claim.type === 'resize' && asksForSize && sizes !== undefined ? { ...claim, sizes } : claim;
}

/** The claim of the one pass that takes an object out of the hold. */
export function departureClaim(id: string, { change, since }: ChangeState, departure: Departure): Claim {
  const { namespace, kind, name, how, at, by, reason } = departure;
  const claim = changeClaim(id, change, since, true, { how: how === 'kept' ? how : 'reverted', at, by, reason });
  return claim.type === 'policy' ? claim : { ...claim, only: { namespace, kind, name } };
}

export function withDeparture({ departures = [] }: ChangeState, departure: Departure): Departure[] {
  if (departures.length < MOST_DEPARTURES) return [...departures, departure];
  throw new KubetideError('LimitExceeded', `at most ${MOST_DEPARTURES} objects can leave one hold on their own`);
}

/** None for a permanent change or a dry run. */
export function holdOf({ change }: ChangeState): Change['hold'] {
  return change.dryRun ? undefined : change.hold;
}

/** Throws unless there is a hold that has not ended. */
export function checkHolding(state: ChangeState): NonNullable<Change['hold']> {
  const hold = holdOf(state);
  if (hold === undefined)
    throw new KubetideError('Conflict', 'this change was permanent or a dry run, so it has no hold');
  if (state.ending !== undefined)
    throw new KubetideError('Conflict', `the hold has ended: it ${ENDED[state.ending.how]}`);
  return hold;
}

export function extension(
  state: ChangeState,
  { until, ...who }: Attribution & { until: number },
  now: number,
): Pick<ChangeState, 'change' | 'extensions'> {
  return {
    change: { ...state.change, hold: { ...checkHolding(state), until } },
    extensions: [...state.extensions, { ...who, at: toIso(now) }].slice(-MOST_EXTENSIONS),
  };
}

/** Whether a first pass has left holds behind, or may have, or may yet place them. */
export function needsReconciler(state: ChangeState, { held, retry, counts }: PassReport): boolean {
  const mayHold = held > 0 || retry === 'soon' || (state.change.type === 'wake' && counts.waiting > 0);
  return mayHold && holdOf(state) !== undefined;
}

/** Others have changed, restored or deleted every target. A wake goes on, for what may appear. */
export function hasLostAll({ change }: ChangeState, latest: readonly LatestPass[]): boolean {
  return (
    change.type !== 'wake' &&
    latest.every(({ settled, held, problems, counts }) => settled && held + problems.length + counts.failed === 0)
  );
}

/** What the first passes did. */
export function firstResult(id: string, state: ChangeState): ChangeResult {
  const { hold } = state.change;
  const fit = state.tallies.flatMap((pass) => pass.fit ?? []);
  return {
    holdId: holdOf(state) === undefined ? null : id,
    until: hold === undefined ? null : toIso(hold.until),
    ...ofFirstPasses(state),
    ended: state.ending,
    ...(fit.length > 0 && { fit }),
  };
}

/** What the latest passes did. A cluster that has not had its pass is listed as failed. */
export function latestResult(id: string, state: ChangeState, latest: readonly LatestPass[]): ChangeResult {
  const parts = latest.map((pass) =>
    resultsOfPass(pass.cluster, state.change, pass.settled ? pass : blindReport(pass.problems[0] ?? LATE, NO_MEMORY)),
  );
  return { ...firstResult(id, state), ...mergeResults(parts) };
}

/** What the first passes did, and where the sizes could not be put back. */
export function finalResult(id: string, state: ChangeState, latest: readonly LatestPass[]): ChangeResult {
  const result = firstResult(id, state);
  return { ...result, ...withLaterNews(result, ofLatestPasses(state, latest), ['failed']) };
}

export interface RunFacts {
  /** Every first pass is done, and so is the wait for Ready pods. */
  isApplied: boolean;
  /** No cluster has anything left to do. */
  isFinished: boolean;
  latest: readonly LatestPass[];
}

export function statusOf(id: string, state: ChangeState, facts: RunFacts): ChangeStatus {
  const { type, by, reason } = state.change;
  const result = firstResult(id, state);
  const news = state.ending === undefined && currentResults(state, result, facts.latest);
  return {
    ...result,
    ...news,
    type,
    by,
    reason,
    endedFor: state.departures,
    state: stateOf(state, facts),
    clusters: state.tallies.map(({ cluster, tally }) => ({ cluster, counts: tally?.counts ?? null })),
  };
}

/** With only the targets that its results list, so that it fits in a payload however many clusters there are. */
export function abridged(state: ChangeState): ChangeState {
  const listed = new Set(ofFirstPasses(state).targets);
  const abridge = ({ targets, counts, truncated }: TargetResults): TargetResults => {
    const kept = targets.filter((target) => listed.has(target));
    return { targets: kept, counts, truncated: truncated || kept.length < targets.length };
  };
  return {
    ...state,
    tallies: state.tallies.map(({ tally, ...rest }) => ({ ...rest, tally: tally && abridge(tally) })),
  };
}

function currentResults(state: ChangeState, first: TargetResults, passes: readonly LatestPass[]): TargetResults {
  const latest = ofLatestPasses(state, passes);
  const isThrough =
    passes.length > 0 &&
    passes.every(({ settled, problems, counts }) => settled && problems.length + counts.waiting === 0);
  return withLaterNews(isThrough ? withWaitsOver(first, latest) : first, latest, ['failed', 'contested', 'overridden']);
}

function stateOf(state: ChangeState, { isApplied, isFinished }: RunFacts): ChangeStatus['state'] {
  if (!isApplied) return state.tallies.every(({ tally }) => tally !== undefined) ? 'waiting' : 'applying';
  if (holdOf(state) === undefined) return 'done';
  if (state.ending === undefined) return 'holding';
  return isFinished ? 'done' : 'ending';
}

function ofFirstPasses({ tallies }: ChangeState): TargetResults {
  return mergeResults(tallies.flatMap(({ tally }) => tally ?? []));
}

function ofLatestPasses({ change }: ChangeState, latest: readonly LatestPass[]): TargetResults {
  return mergeResults(latest.map((pass) => resultsOfPass(pass.cluster, change, pass)));
}
