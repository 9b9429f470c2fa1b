import * as z from 'zod';
import type { Failure } from '../../domain/errors.ts';
import type { Claim, TargetRule } from '../../domain/holds/claim.ts';
import type { Owner } from '../../domain/holds/hold.ts';
import { admitPolicy, fromHome, placeTargets, type Placement } from '../../domain/policies/placement.ts';
import { parsePolicy } from '../../domain/policies/schema.ts';
import { targetSchema } from '../../domain/policies/target.ts';
import { fields, validate } from '../../domain/validate.ts';
import { activity } from '../support/attempt.ts';
import { installOf, type Dependencies } from '../support/dependencies.ts';
import type { Inspection } from '../../domain/inspect/inspection.ts';
import { inspect, type InspectRequest } from '../../kube/inspect/targets.ts';

export interface InspectionPlan {
  placements: Array<Placement & { policies?: Array<{ name: string; targets: TargetRule[] }> }>;
  holds: Claim['holds'];
  install: string;
  holder?: Owner;
  problems: Failure[];
}

export interface InspectionActivities {
  admitInspection: (input: unknown) => Promise<InspectionPlan>;
  inspectTargets: (input: InspectRequest & { context: string }) => Promise<Inspection>;
}

const targets = z.array(targetSchema).max(500);

const inputSchema = fields({
  /** Checked as `apply` would check it. */
  policy: z.unknown().optional(),
  /** Of the running policy that this one would replace. */
  home: z.string().optional(),
  targets: targets.optional(),
  /** The workflow whose holds the totals count. */
  holder: z.string().optional(),
  policies: z.array(fields({ name: z.string(), targets })).optional(),
});

export function createInspectionActivities(dependencies: Dependencies): InspectionActivities {
  const { clusters, settings } = dependencies;
  return {
    admitInspection: activity((raw) => {
      const input = validate(inputSchema, raw);
      const directory = fromHome(clusters.directory(), input.home);
      const policy = input.policy === undefined ? undefined : parsePolicy(input.policy);
      if (policy !== undefined) admitPolicy(policy, settings, directory, Date.now());

      const { placements, problems } = placeTargets(policy?.spec.targets ?? input.targets ?? [], directory);
      const others = input.policies?.map(({ name, targets }) => ({ name, ...placeTargets(targets, directory) }));
      const policiesIn = (context: string): Array<{ name: string; targets: TargetRule[] }> | undefined =>
        others?.flatMap(({ name, placements }) =>
          placements.filter(({ cluster }) => cluster.context === context).map(({ targets }) => ({ name, targets })),
        );
      const holds = (policy?.spec.windows ?? []).map(({ name, atLeast, atMost, min, max }) => ({
        id: name,
        ask: { atLeast, atMost, min, max },
        until: 0,
      }));
      const install = installOf(dependencies);
      return {
        placements: placements.map((one) => ({ ...one, policies: policiesIn(one.cluster.context) })),
        holds,
        install,
        holder: input.holder === undefined ? undefined : { install, workflow: input.holder },
        problems,
      };
    }),

    inspectTargets: activity(({ context, ...request }, { signal }) =>
      inspect(clusters.get(context), request, settings, signal),
    ),
  };
}
