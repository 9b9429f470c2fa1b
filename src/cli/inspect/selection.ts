import type { Failure } from '../../domain/errors.ts';
import {
  withoutInternals,
  type FleetInspection,
  type Inspection,
  type ShownTarget,
} from '../../domain/inspect/inspection.ts';
import { addLoad, type Load } from '../../domain/inspect/load.ts';
import { describeStayingUp, type AgentPods } from '../../domain/agents/notices.ts';
import type { PolicyWindow } from '../../domain/policies/schema.ts';
import { replicasFor } from '../../domain/replicas.ts';

/** What a policy selects, in all clusters together, as `plan` and `status` print it. */
export interface Selection {
  targets: ShownTarget[];
  /** There are more targets than are listed. `totals` counts them all. */
  truncated: boolean;
  totals: Inspection['totals'];
  /** What holds add now, in pods, cores and bytes; negative where they save. */
  added: Load;
  /** The agents in the namespaces that it selects as a whole. */
  agents: AgentPods[];
  problems: Failure[];
}

export function selectionOf({ clusters, problems }: FleetInspection): Selection {
  const sum = (key: keyof Inspection['totals']): number =>
    clusters.reduce((total, { totals }) => total + totals[key], 0);
  const added = { pods: 0, cpu: 0, memory: 0 };
  for (const cluster of clusters) addLoad(added, cluster.added, 1);
  return {
    targets: clusters.flatMap(({ targets }) => targets).map(withoutInternals),
    truncated: clusters.some(({ truncated }) => truncated),
    totals: {
      targets: sum('targets'),
      skipped: sum('skipped'),
      held: sum('held'),
      contested: sum('contested'),
      ready: sum('ready'),
      wanted: sum('wanted'),
    },
    added,
    agents: clusters.flatMap(({ agents = [] }) => agents),
    problems: [...problems, ...clusters.flatMap((cluster) => cluster.problems)],
  };
}

/** What a policy that sleeps leaves up. */
export function agentLines(agents: readonly AgentPods[], windows: readonly PolicyWindow[]): string[] {
  const sleeps = windows.some(({ atMost }) => atMost !== undefined && replicasFor(atMost, 1) === 0);
  return sleeps ? agents.map(describeStayingUp) : [];
}
