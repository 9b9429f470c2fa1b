// What an agent's workflow and its activities say to each other. Histories store it, so its field names stay.
import type { Failure } from '../errors.ts';
import type { ClusterRef } from '../where.ts';
import type { Ids } from './ids.ts';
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
}

export interface PassResult extends DigestedReport {
  /** A write that is not worth repeating while the work has this fingerprint. */
  refusal?: Failure & { fingerprint: string };
  warnings: Failure[];
}

export interface WatchTask extends AgentTask {
  /** What the workflow knows: the digest of its report, and whether it has heard that the watch is broken. */
  digest?: string;
  isBlind: boolean;
  /** Which work is no reason to return: that with this fingerprint, or `all`. */
  ignore?: string;
}

/** `blind` says why the cluster cannot be watched. */
export type WatchResult = (DigestedReport & { hasDrifted: boolean }) | { blind: Failure };
