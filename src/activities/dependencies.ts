import type { Log } from '../domain/log.ts';
import type { Settings } from '../domain/settings.ts';
import type { Clusters } from '../kube/clusters.ts';

/** What the factories of activities are given. Addresses and credentials come from here, never from a workflow. */
export interface Dependencies {
  settings: Settings;
  clusters: Clusters;
  log: Log;
}
