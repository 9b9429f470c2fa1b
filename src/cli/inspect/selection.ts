import type { Failure } from '../../domain/errors.ts';
import {
  withoutInternals,
  type FleetInspection,
  type Inspection,
  type ShownTarget,
} from '../../domain/inspect/inspection.ts';
import { addLoad, type Load } from '../../domain/inspect/load.ts';

/** What a policy selects, in all clusters together, as `plan` and `status` print it. */
export interface Selection {
  targets: ShownTarget[];
  /** There are more targets than are listed. `totals` counts them all. */
  truncated: boolean;
  totals: Inspection['totals'];
  /** What holds add now, in pods, cores and bytes; negative where they save. */
  added: Load;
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
    problems: [...problems, ...clusters.flatMap((cluster) => cluster.problems)],
  };
}
