import { toIso } from '../../domain/instant.ts';
import type { FleetInspection } from '../../domain/inspect/inspection.ts';
import { mergeProfiles } from '../../domain/inspect/load.ts';
import { INSPECTION_BYTES } from '../../domain/policies/inspection.ts';
import { locally, promptly } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';

/** Reads what some targets select, through the worker's credentials. It is behind `explain` and `holds`. */
export const inspectTargets = workflow(async (input: unknown): Promise<FleetInspection> => {
  const { placements, holds, install, holder, held, problems } =
    await locally('Check the request').admitInspection(input);
  const bytes = INSPECTION_BYTES / placements.length;
  const inspection: FleetInspection = { at: toIso(Date.now()), install, clusters: [], profiles: [], problems };
  await Promise.all(
    placements.map(async ({ cluster, targets, policies }) => {
      const { context } = cluster;
      try {
        const { profiles, ...found } = await promptly(cluster, `Read ${context}`).inspectTargets({
          context,
          targets,
          holds,
          policies,
          holder,
          held,
          bytes,
        });
        inspection.profiles = mergeProfiles([...inspection.profiles, ...profiles]);
        inspection.clusters.push({ cluster: context, ...found });
      } catch (error) {
        problems.push(failureOf(error));
      }
    }),
  );
  inspection.clusters.sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
  return inspection;
});
