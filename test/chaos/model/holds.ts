// What the suite has asked kubetide for, and how sure it can be that each request stands.
import type { Ask } from './resolve.ts';

export interface Request {
  ask: Ask;
  /** The names of the workloads that it selects. */
  names: string[];
  from: number;
  until: number;
}

/** A policy, a resize or a wake. */
export interface Owner {
  id: string;
  /** Everything that it was ever sent. */
  requests: Request[];
  /** What it holds, if it took every message and still runs. */
  current: Request[];
  /** A message failed, or the workflow was ended, reset or lost. */
  isInDoubt: boolean;
  isPaused?: boolean;
  /** Its workflow started between these times. */
  sentAt: number;
  answeredAt: number;
}

/** More requests in doubt than this allow so many sizes that a check would say nothing. */
const MOST_IN_DOUBT = 6;

/** Every list of asks that the workload may carry at that time, or undefined if there are too many. */
export function possibleAsks(owners: Owner[], name: string, at: number): Ask[][] | undefined {
  const holds = owners.flatMap((owner) => {
    const isSure = !owner.isInDoubt && !owner.isPaused;
    return (isSure ? owner.current : owner.requests)
      .filter(({ names, from, until }) => names.includes(name) && from <= at && at < until)
      .map(({ ask }) => ({ ask, owner, isSure }));
  });
  const resizes = holds.filter(({ ask }) => ask.resize !== undefined);
  const isOrderOpen = resizes.some(({ owner }, index) => owner.sentAt < (resizes[index - 1]?.owner.answeredAt ?? 0));
  if (isOrderOpen || holds.filter(({ isSure }) => !isSure).length > MOST_IN_DOUBT) return undefined;

  let lists: Ask[][] = [[]];
  for (const { ask, isSure } of holds) {
    // Whether a resize lowered the size depends on which other holds had landed by then.
    const forms = ask.resize === undefined ? [ask] : [ask, { ...ask, lowered: true }];
    lists = lists.flatMap((list) => [...forms.map((form) => [...list, form]), ...(isSure ? [] : [list])]);
  }
  return lists;
}

export function asksForZero({ ask }: Request) {
  return ask.atMost === 0 || ask.resize?.max === 0;
}
