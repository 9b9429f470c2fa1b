// What an agent's workflow and its activities say to each other. Histories store it, so its field names stay.
import type { Failure } from '../errors.ts';
import type { ClusterRef } from '../where.ts';
import type { AuditEntry } from './audit.ts';
import type { Ids } from './ids.ts';
import type { SettingsById } from './instance-settings.ts';
import type { PassMemory } from './memory.ts';
import type { AgentName } from './names.ts';
import type { DigestedReport } from './report.ts';

export interface ResolvedAgent extends AgentName {
  cluster: ClusterRef;
  /** The worker's cap on the size of a set. */
  cap: number;
}

export interface AgentPlace extends AgentName {
  context: string;
}

export interface AgentTask extends AgentPlace {
  ids: Ids;
  /** Tells this request for a pass from later ones of the same run. */
  revision: number;
  memory: PassMemory;
  settings?: SettingsById;
  /** The hashes of the ids whose volume claims are to be deleted. */
  claimsToDelete?: readonly string[];
  /** The uids of pods whose success has taken their ids out of the set. An id that comes back needs a new pod. */
  finishedPods?: readonly string[];
}

/** A set as the cluster keeps it. */
export interface StoredSet {
  ids: Ids;
  settings: SettingsById;
  /** The positions in `ids` of those that have never had a pod, marked as in `PassMemory`. */
  newcomers?: string;
}

export interface RecordTask extends AgentPlace, StoredSet {
  isStopped: boolean;
  /** What has changed since the last record. */
  changes: readonly AuditEntry[];
}

/** `refusal` says why the namespace can have no record. */
export type RecordResult = { digest: string } | { refusal: string };

export interface PassResult extends DigestedReport {
  /** A write that is not worth repeating while the work has this fingerprint. */
  refusal?: Failure & { fingerprint: string };
  warnings: Failure[];
  /** Those of `claimsToDelete` that are done. */
  deletedClaims?: readonly string[];
}

export interface WatchTask extends AgentTask {
  /** What the workflow knows: the digest of its report, and whether it has heard that the watch is broken. */
  digest?: string;
  isBlind: boolean;
  /** Which work is no reason to return: that with this fingerprint, or `all`. */
  ignore?: string;
  /** That of the record which the workflow wrote last. */
  recordDigest?: string;
}

/** `blind` says why the cluster cannot be watched. */
export type WatchResult = (DigestedReport & { hasDrifted: boolean; isUnrecorded?: boolean }) | { blind: Failure };
