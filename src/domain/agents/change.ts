// The messages of an agent's workflow. They are checked by plain code, since a workflow cannot load zod.
import { parseDuration } from '../duration.ts';
import { KubetideError, messageOf } from '../errors.ts';
import { truncate } from '../text.ts';
import { sameIds, toIds, without, type Ids } from './ids.ts';
import { toSettings, type InstanceSettings } from './instance-settings.ts';

export type Verb = 'set' | 'add' | 'remove';

/** What `setInstances`, `addInstances` and `removeInstances` take. */
export interface InstancesMessage {
  instances: readonly string[];
  by?: string;
  reason?: string;
  /** How long an update waits for the cluster, such as `30s`. Without it, there is no limit. */
  timeout?: string;
  /** With `set` and `add`: replaces the settings of each of these instances. Without it, they keep theirs. */
  settings?: InstanceSettings;
  /** With `remove`: also deletes the volume claims of these instances, whether or not they are still in the set. */
  deleteVolumes?: boolean;
}

export interface SetChange {
  verb: Verb;
  ids: Ids;
  by?: string;
  reason?: string;
  timeout?: number;
  settings?: InstanceSettings;
  deleteVolumes?: boolean;
}

export interface InstancesResult {
  /**
   * `agreed`: the cluster is as asked. `superseded`: a later message asked for something else.
   * `pending`: the set is kept and the work goes on, but the update waited no longer.
   */
  outcome: 'agreed' | 'superseded' | 'pending';
  /** The size of the newest set. */
  count: number;
  /** What holds a pending set up, if that is known. */
  problem?: string;
  /** The ids of a `remove` that were not in the set: the first hundred. */
  unmatched?: string[];
}

export const MAX_NOTE_LENGTH = 500;

/** Ends the message of an update that fails although its change was taken. */
export const CHANGE_IS_KEPT = 'The change is kept, and takes effect once that is mended.';

export function parseChange(verb: Verb, message: unknown): SetChange {
  if (typeof message !== 'object' || message === null || Array.isArray(message)) {
    throw invalid('the message must be an object such as {"instances": ["a", "b"]}');
  }
  const { instances, by, reason, timeout, settings, deleteVolumes, ...others }: Record<string, unknown> = {
    ...message,
  };
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw invalid(`${truncate(unknown, 60)}: unknown key`);
  if (settings != null && verb === 'remove') throw invalid('settings: they go only with set and add');
  if (deleteVolumes != null && typeof deleteVolumes !== 'boolean')
    throw invalid('deleteVolumes: must be true or false');
  if (deleteVolumes && verb !== 'remove') throw invalid('deleteVolumes: it goes only with remove');
  return {
    verb,
    ids: toIds(instances),
    by: optionalText('by', by),
    reason: optionalText('reason', reason),
    timeout: optionalDuration('timeout', timeout),
    settings: settings == null ? undefined : toSettings(settings),
    deleteVolumes: deleteVolumes ?? undefined,
  };
}

/** The set after the change: `current` itself if that is the same. Throws if it is past the limits. */
export function applyChange(current: Ids, { verb, ids }: SetChange): Ids {
  let next = ids;
  if (verb === 'add') next = toIds([...current, ...ids]);
  if (verb === 'remove') next = without(current, ids);
  return sameIds(current, next) ? current : next;
}

/** Whether a later set is still what this change asked for. */
export function isFulfilledBy(current: Ids, { verb, ids }: SetChange): boolean {
  if (verb === 'set') return sameIds(current, ids);
  return without(ids, current).length === (verb === 'add' ? 0 : ids.length);
}

function optionalText(field: string, value: unknown): string | undefined {
  if (value == null || value === '') return undefined;
  if (typeof value === 'string' && value.length <= MAX_NOTE_LENGTH) return value;
  throw invalid(`${field}: must be text of at most ${MAX_NOTE_LENGTH} characters`);
}

function optionalDuration(field: string, value: unknown): number | undefined {
  const text = optionalText(field, value);
  try {
    return text === undefined ? undefined : parseDuration(text);
  } catch (error) {
    throw invalid(`${field}: ${messageOf(error)}`);
  }
}

function invalid(message: string): KubetideError {
  return new KubetideError('InvalidInput', message);
}
