import type { Failure } from '../errors.ts';
import type { HoldInfo } from '../inspect/inspection.ts';

export interface HpaDescription {
  /** The label `cluster.clutch.sh/name` if it is set, or else the name of the context's cluster. */
  cluster: string;
  context: string;
  namespace: string;
  name: string;
  sizing: { minReplicas: number; maxReplicas: number; currentReplicas: number; desiredReplicas: number };
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** What it scales, as `Kind/name`. */
  target: string;
  /** The bounds that come back when its holds end. */
  baseline: { minReplicas: number; maxReplicas: number };
  holds: HoldInfo[];
}

export interface FoundHpa {
  description: HpaDescription;
  uid: string;
  /** As it can be applied again: with its own bounds, and nothing that the server or kubetide added. */
  manifest: object;
}

export interface HpaSearch {
  results: HpaDescription[];
  /** The clusters that could not be searched. */
  partialFailures: Array<Failure & { cluster: string }>;
  truncated: boolean;
}

export type DeletedHpa = Pick<HpaDescription, 'cluster' | 'context' | 'namespace' | 'name'> &
  Pick<FoundHpa, 'manifest'>;
