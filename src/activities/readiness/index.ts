import { activityInfo } from '@temporalio/activity';
import type { Claim, TargetRule } from '../../domain/holds/claim.ts';
import { rulesOf } from '../../domain/policies/state.ts';
import type { Fit } from '../../domain/readiness/fit.ts';
import { maxLeadOf } from '../../domain/readiness/leads.ts';
import type { ReadinessState, RisingSpec } from '../../domain/readiness/state.ts';
import { resourceOfWorkflow } from '../../domain/resources/names.ts';
import { changeFit } from '../../kube/readiness/outlook.ts';
import { awaitReadinessNews } from '../../kube/readiness/watch.ts';
import { tenantOf } from '../../kube/resources/tenants.ts';
import { activity } from '../support/attempt.ts';
import { installOf, type Dependencies } from '../support/dependencies.ts';
import type { WatchActivity } from '../watch/watches.ts';

export interface ReadinessInput {
  context: string;
  targets: TargetRule[];
  spec: RisingSpec;
  /** When the policy was last applied or resumed. */
  since: number;
  state: ReadinessState;
  /** The workflow waits for the first look, whatever it finds. */
  isAwaited?: boolean;
}

export interface ReadinessActivities {
  /** Returns when there is news of a policy's pods: a lead, something late, or something that will not fit. */
  watchReadiness: WatchActivity<ReadinessInput, ReadinessState>;
  /** Whether the pods that a resize or a wake would add will fit. */
  checkFit: (input: { context: string; claim: Claim }) => Promise<Fit[]>;
}

export function createReadinessActivities(dependencies: Dependencies): ReadinessActivities {
  const { clusters, settings: limits, watches, observed } = dependencies;
  return {
    watchReadiness: watches.activity(async ({ context, targets, spec, since, state, isAwaited }, { signal }) => {
      const cluster = clusters.get(context);
      const owner = { install: installOf(dependencies), workflow: activityInfo().workflowExecution?.workflowId ?? '' };
      const resource = resourceOfWorkflow(owner.workflow);
      const tenant = resource && (await tenantOf(cluster, resource, limits));
      const policy = {
        cluster,
        selection: { rules: targets, limits, tenant },
        planner: { spec, owner, limits, isTenant: tenant !== undefined },
        timing: { spec, since, maxLead: maxLeadOf(spec), grace: rulesOf(spec).orderTimeout },
      };
      const onLateness = (lateness: number): void => observed?.readyLateness(context, lateness);
      // One worker runs this watch, so it alone counts what the workflow knows.
      const forget = observed?.readiness(context, state);
      return awaitReadinessNews(policy, state, { signal, isAwaited, onLateness }).finally(forget);
    }),

    checkFit: activity(({ context, claim }, { signal }) =>
      changeFit({ cluster: clusters.get(context), install: installOf(dependencies), limits, signal }, claim),
    ),
  };
}
