// What people are told, as plain data. It has no address in it, so it may enter a history.
import type { Attribution } from '../attribution.ts';
import type { ClusterRef } from '../where.ts';

export const NOTICE_TYPES = [
  'not-ready',
  'will-not-fit',
  'change-failed',
  'contested',
  'resize-began',
  'awaits-approval',
  'reverts-soon',
] as const;

export type NoticeType = (typeof NOTICE_TYPES)[number];

/** A namespace names its channel in this annotation. */
export const CHANNEL_ANNOTATION = 'kubetide.dev/notify';

/** How long a receiver that is down is tried. */
export const GIVE_UP_AFTER = '1h';

/** One notice lists no more objects than this. */
export const MOST_OBJECTS = 200;

/** One object, and what is to be said about it. A problem that belongs to no one object has only a message. */
export interface NoticeObject {
  namespace?: string;
  kind?: string;
  name?: string;
  message: string;
  /** What is wrong, as one word for programs: `quota`, `image`, `Forbidden`. */
  cause?: string;
}

export interface Notice extends Attribution {
  type: NoticeType;
  /** The id of the workflow that it is about, or the resource if that has none yet. */
  owner: string;
  cluster?: string;
  /** What has happened, in words that hold no text of a user's. */
  summary: string;
  approvedBy?: string;
  objects: NoticeObject[];
  /** How many more objects there are. */
  omitted?: number;
  /** What to run about it. */
  command: string;
}

/** The input of the workflow `notify`. */
export interface Dispatch {
  notice: Notice;
  /** The channel that the policy names. */
  channel?: string;
  /** Where the objects' namespaces are. */
  cluster?: ClusterRef;
}

/** What one channel is sent. With no name, it is that of `--notify-url`. */
export interface Delivery {
  channel?: string;
  notice: Notice;
}

/** Each object goes to the policy's channel and to its namespace's. With neither, it goes to the default one. */
export function deliveriesOf({ notice, channel }: Dispatch, ofNamespaces: ReadonlyMap<string, string>): Delivery[] {
  const lists = new Map<string | undefined, NoticeObject[]>();
  for (const object of notice.objects) {
    const named = [channel, ofNamespaces.get(object.namespace ?? '')].filter((name) => name !== undefined);
    for (const name of named.length === 0 ? [undefined] : new Set(named))
      lists.set(name, [...(lists.get(name) ?? []), object]);
  }
  // Those that are not listed may be in any namespace, and are none of one team's business.
  if (notice.omitted || lists.size === 0) lists.set(channel, lists.get(channel) ?? []);
  return [...lists].map(([name, objects]) => ({
    channel: name,
    notice: { ...notice, objects, omitted: name === channel ? notice.omitted : undefined },
  }));
}
