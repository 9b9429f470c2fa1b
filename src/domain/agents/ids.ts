import { sha1 } from '@noble/hashes/legacy.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { KubetideError } from '../errors.ts';
import { jsonBytes } from '../payload.ts';
import type { InstanceSettings, SettingsById } from './instance-settings.ts';

export const MAX_INSTANCES = 10_000;
/** Of a set as JSON: a quarter of Temporal's largest payload, and with its hashes well inside etcd's largest object. */
export const MAX_SET_BYTES = 512 * 1024;
const MAX_ID_LENGTH = 1024;

/** Distinct and sorted, so that equal sets are equal lists. */
export type Ids = readonly string[];

/** Each id with its hash, in the order of the ids. */
export type Wanted = ReadonlyArray<{ id: string; hash: string; settings?: InstanceSettings }>;

export function hashOf(id: string): string {
  return bytesToHex(sha1(new TextEncoder().encode(id)));
}

export function withHashes(ids: Ids, settings: SettingsById = []): Wanted {
  const byId = new Map(settings);
  return ids.map((id) => ({ id, hash: hashOf(id), settings: byId.get(id) }));
}

/** Checks a list of ids from outside. Throws `InvalidInput` or `LimitExceeded`. */
export function toIds(list: unknown): Ids {
  if (!Array.isArray(list)) {
    throw new KubetideError('InvalidInput', 'instances: must be a list of ids; [] scales to zero');
  }
  const distinct = new Set<string>();
  for (const [index, id] of (list as unknown[]).entries()) {
    const fault = typeof id === 'string' ? faultOf(id) : 'must be text';
    if (fault !== undefined) throw new KubetideError('InvalidInput', `instances[${index}]: ${fault}`);
    distinct.add(String(id));
  }
  if (distinct.size > MAX_INSTANCES) {
    throw new KubetideError('LimitExceeded', `instances: ${distinct.size} ids are more than ${MAX_INSTANCES}`);
  }
  const ids = [...distinct].toSorted();
  if (jsonBytes(ids) > MAX_SET_BYTES) {
    throw new KubetideError('LimitExceeded', `instances: the ids take more than ${MAX_SET_BYTES / 1024} KiB as JSON`);
  }
  return ids;
}

/** Why this text cannot be an id, if it cannot. */
export function faultOf(id: string): string | undefined {
  if (id.trim() === '') return 'must not be empty';
  if (id.length > MAX_ID_LENGTH) return `must be at most ${MAX_ID_LENGTH} characters`;
  if (id.includes('\0') || /\p{Surrogate}/u.test(id)) return 'must not hold a NUL or half of a surrogate pair';
  return undefined;
}

export function sameIds(a: Ids, b: Ids): boolean {
  return a.length === b.length && a.every((id, index) => id === b[index]);
}

/** The worker's cap stops growth only, so a set that is above a lowered cap can still shrink. */
export function capRefusal(size: number, present: number, cap: number): KubetideError | undefined {
  if (size <= Math.max(cap, present)) return undefined;
  const message = `instances: ${size} ids are above the worker's cap of ${cap} (--max-agent-instances)`;
  return new KubetideError('LimitExceeded', message);
}

export function without(ids: Ids, others: Ids): Ids {
  const dropped = new Set(others);
  return ids.filter((id) => !dropped.has(id));
}
