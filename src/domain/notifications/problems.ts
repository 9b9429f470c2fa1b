// Which problems are news. A lasting one is told once.
import { HOUR } from '../duration.ts';
import type { Failure } from '../errors.ts';
import { shortHash } from '../hash.ts';
import type { Outcome, TargetResult } from '../holds/claim.ts';
import { shortTime } from '../instant.ts';
import { describeNotReady, shortfallKey, type ReadinessState } from '../readiness/state.ts';
import { truncate } from '../text.ts';
import { MOST_OBJECTS, type Notice, type NoticeObject } from './notice.ts';

export interface Problem {
  type: 'not-ready' | 'will-not-fit' | 'change-failed' | 'contested';
  /** The same for as long as the problem lasts. */
  key: string;
  object: NoticeObject;
  /** It may be gone at the next try. */
  isPassing?: boolean;
}

/** The keys of the problems that were told, each with when it went away, or null while it lasts. */
export type Told = Array<[key: string, goneAt: number | null]>;

/** A problem that comes back sooner than this has never been away. */
const FORGET_AFTER = HOUR;

const SUMMARIES: Readonly<Record<Problem['type'], string>> = {
  'not-ready': 'pods are not Ready in time',
  'will-not-fit': 'pods will not fit',
  'change-failed': 'a change failed',
  contested: 'another controller keeps undoing a change',
};

const TYPES: Partial<Record<Outcome, Problem['type']>> = {
  failed: 'change-failed',
  contested: 'contested',
  notReady: 'not-ready',
};

export function problemsOfPass(targets: readonly TargetResult[], failures: readonly Failure[] = []): Problem[] {
  const ofTargets = targets.flatMap(({ namespace, kind, name, outcome, error, note }): Problem[] => {
    const type = TYPES[outcome];
    if (type === undefined) return [];
    const cause = type === 'change-failed' ? error?.type : outcome;
    const object = { namespace, kind, name, message: error?.message ?? note ?? outcome, cause };
    return [problem(type, [namespace, kind, name, cause], object)];
  });
  const others = failures.map(({ type: cause, message }) =>
    problem('change-failed', [cause, cause === 'Unavailable' ? '' : message], { message, cause }),
  );
  return [...others, ...ofTargets];
}

export function lateProblems({ late }: ReadinessState): Problem[] {
  return late.map((target) => {
    const { namespace, kind, name, cause } = target;
    return problem('not-ready', [namespace, kind, name], {
      namespace,
      kind,
      name,
      message: describeNotReady(target),
      cause,
    });
  });
}

export function fitProblems({ shortfalls }: ReadinessState): Problem[] {
  return shortfalls.map((shortfall) => {
    const { namespace, kind, name, window, at } = shortfall;
    const message = `for the window ${window} at ${shortTime(at)}, ${shortfall.message}`;
    const cause = kind === 'ResourceQuota' ? 'quota' : 'refused';
    return problem('will-not-fit', [shortfallKey(shortfall)], { namespace, kind, name, message, cause });
  });
}

function problem(type: Problem['type'], identity: ReadonlyArray<string | undefined>, object: NoticeObject): Problem {
  return { type, key: shortHash([type, ...identity].join(' '), 7), object, isPassing: object.cause === 'Unavailable' };
}

/** What was told, now that these are the problems. */
export function stillTold(told: Told, problems: readonly Problem[], now: number): Told {
  const present = new Set(problems.map(({ key }) => key));
  return told
    .filter(([, goneAt]) => goneAt === null || now < goneAt + FORGET_AFTER)
    .map(([key, goneAt]) => [key, present.has(key) ? null : (goneAt ?? now)]);
}

export function untold(told: Told, problems: readonly Problem[]): Problem[] {
  const keys = new Set(told.map(([key]) => key));
  return problems.filter(({ key }) => !keys.has(key));
}

/** One notice for problems that were found together. Its type is that of the worst. */
export function contentOf(
  problems: readonly Problem[],
  unlisted: number = 0,
): Pick<Notice, 'type' | 'summary' | 'objects' | 'omitted'> {
  const types = new Set(problems.map(({ type }) => type));
  const type = (['change-failed', 'not-ready', 'will-not-fit'] as const).find((one) => types.has(one)) ?? 'contested';
  return {
    type,
    summary: SUMMARIES[type],
    ...listOf(
      problems.map(({ object }) => object),
      problems.length + unlisted,
    ),
  };
}

/** The first objects, with short messages. `total` counts those that were not passed in too. */
export function listOf(
  objects: readonly NoticeObject[],
  total: number = objects.length,
): Pick<Notice, 'objects' | 'omitted'> {
  const listed = objects
    .slice(0, MOST_OBJECTS)
    .map((object) => ({ ...object, message: truncate(object.message, 500) }));
  return { objects: listed, omitted: total - listed.length || undefined };
}
