import { MINUTE, SECOND } from '../duration.ts';
import type { AgentPod, KudoInstance } from './objects.ts';
import { backOff } from '../back-off.ts';

/** What the cluster cannot tell about earlier passes. Losing it only starts the back-offs again. */
export interface PassMemory {
  /** How often in a row the pod of an id was replaced, by `keyOf` its hash. */
  replaced: Record<string, number>;
  /** By uid: the run of KUDO's plan that the last write saw, and how many runs in a row were asked for lost pods. */
  plans: Record<string, { run: string; reruns: number }>;
  /** For each id in order, `1` if it has never had a pod, and otherwise `0`. Left out if all have had one. */
  newcomers?: string;
  /** A quota has refused a pod since the oldest newcomer came. */
  isShortOfRoom?: boolean;
}

/** How many pods that have run once are dealt with at a time. */
export const MOST_FINISHED = 200;

const FIRST_BACK_OFF = SECOND;
const LONGEST_BACK_OFF = 5 * MINUTE;
/** A pod that lasted this long was healthy, and its end starts a new count. */
const HEALTHY_LIFE = 10 * MINUTE;

export function emptyMemory(): PassMemory {
  return { replaced: {}, plans: {} };
}

/** Short, since the largest set may fail as a whole. Ids that share a key share a back-off. */
export function keyOf(hash: string): string {
  return hash.slice(0, 8);
}

export function timesReplaced(memory: PassMemory, { hash, createdAt, endedAt }: AgentPod): number {
  return endedAt !== undefined && endedAt - createdAt >= HEALTHY_LIFE ? 0 : (memory.replaced[keyOf(hash)] ?? 0);
}

/** When a pod is due to be replaced: never, unless it has ended. */
export function replacementTime(memory: PassMemory, pod: AgentPod): number {
  if (pod.endedAt === undefined || pod.state === 'terminating') return Infinity;
  return pod.endedAt + backOff({ first: FIRST_BACK_OFF, longest: LONGEST_BACK_OFF }, timesReplaced(memory, pod));
}

export function afterReplacing(memory: PassMemory, pods: readonly AgentPod[]): PassMemory {
  const counts = pods.map((pod) => [keyOf(pod.hash), timesReplaced(memory, pod) + 1] as const);
  return { ...memory, replaced: { ...memory.replaced, ...Object.fromEntries(counts) } };
}

export function afterWriting(memory: PassMemory, { uid, run }: KudoInstance, isRerun: boolean): PassMemory {
  const reruns = isRerun ? (memory.plans[uid]?.reruns ?? 0) + 1 : 0;
  return { ...memory, plans: { ...memory.plans, [uid]: { run, reruns } } };
}

/** The value of `newcomers`. */
export function markNewcomers<Item>(
  items: readonly Item[],
  isNew: (item: Item, index: number) => boolean,
): string | undefined {
  const marks = items.map((item, index) => (isNew(item, index) ? '1' : '0')).join('');
  return marks.includes('1') ? marks : undefined;
}

export function newcomersAmong(ids: readonly string[], marks: string | undefined): string[] {
  return ids.filter((_, index) => marks?.[index] === '1');
}

export function isQuotaRefusal(failure: { message: string } | undefined): boolean {
  return failure?.message.includes('exceeded quota') ?? false;
}
