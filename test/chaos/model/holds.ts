// What the suite has asked kubetide for, and how sure it can be that each request stands.
import type { Workload } from '../fleet.ts';
import type { Ask } from './resolve.ts';

export interface Request {
  ask: Ask;
  /** The names of the workloads that it selects. */
  names: string[];
  from: number;
  until: number;
  /** When its ramp begins, which may be before it was sent. */
  rampFrom?: number;
  /** Its policy has `allow: [unfinished-rollout]`. */
  ignoresRollouts?: boolean;
}

export interface ResourcePlace {
  cluster: Workload['cluster'];
  kind: 'ScalingPolicy' | 'NamespacedScalingPolicy' | 'Resize' | 'Wake';
  namespace?: string;
  name: string;
  isDeleted?: boolean;
}

/** A policy, a resize, a wake, or the annotation that asks for one. */
export interface Owner {
  id: string;
  /** `policy`, `annotation`, a change's type of workflow, or its kind of resource. */
  type: string;
  /** Set if it is a Kubernetes resource. */
  resource?: ResourcePlace;
  /** Everything that it was ever sent. */
  requests: Request[];
  /** What it holds, if it took every message and still runs. */
  current: Request[];
  /** When a message first failed, or the workflow was ended, reset or lost. */
  doubtedAt?: number;
  /** What it may still hold from a time of doubt, on workloads that it no longer selects. */
  strays?: Request[];
  /** A workflow that is reset may do again what it has done before. */
  wasReset?: boolean;
  isPaused?: boolean;
  /** No fault is aimed at its workflow. */
  isSpared?: boolean;
  /** Its workflow started between these times. */
  sentAt: number;
  answeredAt: number;
}

export const isInDoubt = ({ doubtedAt }: Owner) => doubtedAt !== undefined;

export function doubt(owner: Owner) {
  owner.doubtedAt ??= Date.now();
}

/** More requests in doubt than this allow so many sizes that a check would say nothing. */
const MOST_IN_DOUBT = 6;

/** Every list of asks that the workload may carry at that time, or undefined if there are too many. */
export function possibleAsks(owners: Owner[], name: string, at: number): Ask[][] | undefined {
  const holds = owners.flatMap((owner) => {
    const standing = (requests: Request[], isSure: boolean) =>
      requests
        .filter(({ names, from, until }) => names.includes(name) && from <= at && at < until)
        .map(({ ask }) => ({ ask, owner, isSure }));
    if (isInDoubt(owner) || owner.isPaused) return standing(owner.requests, false);
    return [...standing(owner.current, true), ...standing(owner.strays ?? [], false)];
  });
  // An annotation wakes only through a policy that has a ceiling there and still runs, paused or not.
  const ceilings = holds.filter(({ ask }) => ask.atMost !== undefined);
  const mayGoUnread =
    !ceilings.some(({ isSure }) => isSure) && ceilings.some(({ owner }) => isInDoubt(owner) || owner.strays);
  for (const hold of holds) if (hold.owner.id.startsWith('annotation/') && mayGoUnread) hold.isSure = false;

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
