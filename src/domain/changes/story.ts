// What a resize or a wake has done so far, and the answers that follow from it.
import type { Attribution } from '../attribution.ts';
import { KubetideError, type Failure } from '../errors.ts';
import type { Claim, PassReport } from '../holds/claim.ts';
import { blindReport, NO_MEMORY } from '../holds/results.ts';
import { toIso } from '../instant.ts';
import type { Act } from '../policies/state.ts';
import {
  addTallies,
  changeClaim,
  tallyOf,
  withLaterNews,
  withWaitsOver,
  type Change,
  type ChangeResult,
  type ChangeStatus,
  type Ending,
  type Tally,
} from './change.ts';

/** Continue-as-new carries it. */
export interface Story {
  change: Change;
  since: number;
  tallies: FirstPass[];
  extensions: Act[];
  ending?: Ending;
}

export interface FirstPass {
  cluster: string;
  /** Missing until the pass is done. */
  tally?: Tally;
}

/** The latest pass in one cluster. `settled`: it was for the present claim. */
type LatestPass = Pick<PassReport, keyof Tally | 'held' | 'problems'> & { cluster: string; settled: boolean };

const MOST_EXTENSIONS = 10;
const LATE: Failure = { type: 'Unavailable', message: 'the cluster has not answered yet; the workflow keeps trying' };

/** The claim of every pass after the first. */
export function laterClaim(id: string, { change, since, ending }: Story): Claim {
  return changeClaim(id, change, since, true, ending);
}

/** None for a permanent change or a dry run. */
export function holdOf({ change }: Story): Change['hold'] {
  return change.dryRun ? undefined : change.hold;
}

/** Throws unless there is a hold that has not ended. */
export function checkHolding(story: Story): NonNullable<Change['hold']> {
  const hold = holdOf(story);
  if (hold === undefined) throw new KubetideError('Conflict', 'this change holds nothing');
  if (story.ending !== undefined) throw new KubetideError('Conflict', `the hold has ended: ${story.ending.how}`);
  return hold;
}

export function extension(
  story: Story,
  { until, ...who }: Attribution & { until: number },
  now: number,
): Pick<Story, 'change' | 'extensions'> {
  return {
    change: { ...story.change, hold: { ...checkHolding(story), until } },
    extensions: [...story.extensions, { ...who, at: toIso(now) }].slice(-MOST_EXTENSIONS),
  };
}

/** Whether a first pass has left holds behind, or may have, or may yet place them. */
export function needsKeeper(story: Story, { held, retry, counts }: PassReport): boolean {
  const mayHold = held > 0 || retry === 'soon' || (story.change.type === 'wake' && counts.waiting > 0);
  return mayHold && holdOf(story) !== undefined;
}

/** Others have changed, restored or deleted every target. A wake goes on, for what may appear. */
export function hasLostAll({ change }: Story, latest: readonly LatestPass[]): boolean {
  return (
    change.type !== 'wake' &&
    latest.every(({ settled, held, problems, counts }) => settled && held + problems.length + counts.failed === 0)
  );
}

/** What the first passes did. */
export function firstResult(id: string, story: Story): ChangeResult {
  const { hold } = story.change;
  return {
    holdId: holdOf(story) === undefined ? null : id,
    until: hold === undefined ? null : toIso(hold.until),
    ...firstTally(story),
    ended: story.ending,
  };
}

/** What the latest passes did. A cluster that has not had its pass is listed as failed. */
export function latestResult(id: string, story: Story, latest: readonly LatestPass[]): ChangeResult {
  const tallies = latest.map((pass) =>
    tallyOf(pass.cluster, story.change, pass.settled ? pass : blindReport(pass.problems[0] ?? LATE, NO_MEMORY)),
  );
  return { ...firstResult(id, story), ...addTallies(tallies) };
}

/** What the first passes did, and where the sizes could not be put back. */
export function finalResult(id: string, story: Story, latest: readonly LatestPass[]): ChangeResult {
  const result = firstResult(id, story);
  return { ...result, ...withLaterNews(result, latestTally(story, latest), ['failed']) };
}

export interface RunFacts {
  /** Every first pass is done, and so is the wait for Ready pods. */
  isApplied: boolean;
  /** No cluster has anything left to do. */
  isFinished: boolean;
  latest: readonly LatestPass[];
}

export function statusOf(id: string, story: Story, facts: RunFacts): ChangeStatus {
  const { type, by, reason } = story.change;
  const result = firstResult(id, story);
  const news = story.ending === undefined && tallyNow(story, result, facts.latest);
  return {
    ...result,
    ...news,
    type,
    by,
    reason,
    state: stateOf(story, facts),
    clusters: story.tallies.map(({ cluster, tally }) => ({ cluster, counts: tally?.counts ?? null })),
  };
}

/** With only the targets that its results list, so that it fits in a payload however many clusters there are. */
export function abridged(story: Story): Story {
  const listed = new Set(firstTally(story).targets);
  const abridge = ({ targets, counts, truncated }: Tally): Tally => {
    const kept = targets.filter((target) => listed.has(target));
    return { targets: kept, counts, truncated: truncated || kept.length < targets.length };
  };
  return {
    ...story,
    tallies: story.tallies.map(({ cluster, tally }) => ({ cluster, tally: tally && abridge(tally) })),
  };
}

function tallyNow(story: Story, first: Tally, passes: readonly LatestPass[]): Tally {
  const latest = latestTally(story, passes);
  const isThrough =
    passes.length > 0 &&
    passes.every(({ settled, problems, counts }) => settled && problems.length + counts.waiting === 0);
  return withLaterNews(isThrough ? withWaitsOver(first, latest) : first, latest, ['failed', 'contested', 'overridden']);
}

function stateOf(story: Story, { isApplied, isFinished }: RunFacts): ChangeStatus['state'] {
  if (!isApplied) return story.tallies.every(({ tally }) => tally !== undefined) ? 'waiting' : 'applying';
  if (holdOf(story) === undefined) return 'done';
  if (story.ending === undefined) return 'holding';
  return isFinished ? 'done' : 'ending';
}

function firstTally({ tallies }: Story): Tally {
  return addTallies(tallies.flatMap(({ tally }) => tally ?? []));
}

function latestTally({ change }: Story, latest: readonly LatestPass[]): Tally {
  return addTallies(latest.map((pass) => tallyOf(pass.cluster, change, pass)));
}
