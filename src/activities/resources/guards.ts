// Any Temporal client can start any workflow under any id, so the activities ask Kubernetes what is really wanted.
import { activityInfo } from '@temporalio/activity';
import { KubetideError } from '../../domain/errors.ts';
import { claimOf, type PassMemory } from '../../domain/holds/claim.ts';
import { approvalRefusal } from '../../domain/holds/mandate.ts';
import { needsApprovalIn } from '../../domain/limits.ts';
import { acceptedFor, isAskedFor } from '../../domain/resources/backing.ts';
import { describeResource, kubectlArguments, resourceOfWorkflow } from '../../domain/resources/names.ts';
import { isSamePolicy, lastGoodPolicy } from '../../domain/resources/policy.ts';
import { isChange, type OwnResource } from '../../domain/resources/resource.ts';
import type { AcceptedChange } from '../../domain/resources/status-schema.ts';
import { mandateOf, ONLY_RESOURCES, withVerifiedNames } from '../../kube/resources/mandates.ts';
import { readResource } from '../../kube/resources/objects.ts';
import type { ChangeActivities } from '../changes/index.ts';
import type { HpaActivities } from '../changes/hpas.ts';
import type { HoldActivities, PassInput } from '../holds/index.ts';
import type { InspectionActivities } from '../inspect/index.ts';
import type { PolicyActivities } from '../policies/index.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

type Guarded = Pick<HoldActivities, 'passHolds'> &
  Pick<PolicyActivities, 'admitPolicy'> &
  Pick<HpaActivities, 'removeHpa'> &
  Pick<InspectionActivities, 'inspectTargets'> &
  Pick<ChangeActivities, 'admitChange' | 'admitExtension' | 'admitMessage'>;

const refuse = activity(() => {
  throw new KubetideError(ONLY_RESOURCES.type, ONLY_RESOURCES.message);
});

/** For features that change a cluster outside any pass. No resource asks for that, so `--only-resources` turns them off. */
export function unlessOnlyResources<Some extends object>({ settings }: Dependencies, activities: Some): Some {
  if (!settings.onlyResources) return activities;
  return { ...activities, ...Object.fromEntries(Object.keys(activities).map((name) => [name, refuse])) };
}

/**
 * The activities with their guards. Each pass gets its mandate, which is what protects the cluster. The checks of
 * messages refuse early what the pass would, so that the caller hears of it and the workflow stays as it was.
 */
export function withGuards<All extends Guarded>(inner: All, dependencies: Dependencies): All {
  const { clusters, settings } = dependencies;

  const withMandate = activity(async ({ context, claim, memory }: PassInput, { signal }): Promise<PassMemory> => {
    const pass = { context, claim: claimOf(claim), earlier: memory.mandate };
    return { ...memory, mandate: await mandateOf(dependencies, pass, signal) };
  });

  /** Throws unless the workflow's resource passes the test, or it has none and needs none. */
  const requireBacking = activity(async (test: (resource: OwnResource, context: string) => boolean, { signal }) => {
    const ref = resourceOfWorkflow(workflowId());
    if (ref === undefined) {
      if (settings.onlyResources) throw new KubetideError(ONLY_RESOURCES.type, ONLY_RESOURCES.message);
      return;
    }
    // Only that cluster's own worker can read it, which it does for each pass.
    if (settings.remoteClusters.includes(ref.context)) return;
    const isKnown = clusters.directory().clusters.some(({ context }) => context === ref.context);
    const call = { signal, priority: 'urgent' as const };
    const resource = isKnown ? await readResource(clusters.get(ref.context), ref, call) : undefined;
    if (resource !== undefined && test(resource, ref.context)) return;
    const advice =
      resource === undefined ? 'does not exist' : `asks for something else: kubectl edit ${kubectlArguments(ref)}`;
    throw new KubetideError('Forbidden', `this workflow follows the ${describeResource(ref)}, which ${advice}`);
  });

  const requireChange = (test: (accepted: AcceptedChange, resource: OwnResource) => boolean): Promise<void> =>
    requireBacking((resource, context) => {
      const accepted = isChange(resource) ? acceptedFor(resource, workflowId(), context) : undefined;
      return accepted !== undefined && test(accepted, resource);
    });

  const refuseWhereApproved = activity((namespace: string | undefined) => {
    if (namespace !== undefined && needsApprovalIn(settings, namespace)) throw approvalRefusal(namespace, true);
  });

  const guarded: Guarded = {
    passHolds: async (input) => {
      const memory = await withMandate(input);
      const report = await inner.passHolds({ ...input, memory });
      // No watch tells when a resource can be read again, or has caught up with its workflow.
      const isPassing = memory.mandate?.refusal !== undefined && memory.mandate.refusal !== ONLY_RESOURCES;
      return isPassing && report.counts.failed > 0 ? { ...report, retry: report.retry ?? 'later' } : report;
    },

    admitPolicy: async (input) => {
      const admitted = await inner.admitPolicy(input);
      await requireBacking((resource, context) => {
        const accepted = isChange(resource) ? undefined : lastGoodPolicy(resource, context);
        return accepted !== undefined && isSamePolicy(accepted.policy, admitted.policy);
      });
      return admitted;
    },

    admitChange: async (input) => {
      const admitted = await inner.admitChange(input);
      await requireChange((accepted, resource) => isAskedFor(admitted.change, resource, accepted));
      return admitted;
    },

    admitExtension: async (input) => {
      const admitted = await inner.admitExtension(input);
      await requireChange(({ until = '' }) => Date.parse(until) === admitted.until);
      return admitted;
    },

    admitMessage: async (message, keeping) => {
      const admitted = await inner.admitMessage(message);
      const isBacked = resourceOfWorkflow(workflowId()) !== undefined;
      // A resource has no way to ask for one of its targets alone.
      if (isBacked && admitted.only !== undefined) await requireBacking(() => false);
      if (keeping === undefined) return admitted;
      await requireChange(({ keep }) => keep === true);
      if (!isBacked) await refuseWhereApproved(admitted.only?.namespace ?? keeping.namespace);
      return admitted;
    },

    removeHpa: async (input) => {
      if (settings.onlyResources) return refuse(undefined);
      await refuseWhereApproved(input.namespace);
      return inner.removeHpa(input);
    },

    inspectTargets: async (input) => {
      const inspection = await inner.inspectTargets(input);
      const mark = activity((_: undefined, { signal }) =>
        withVerifiedNames(clusters, input.context, inspection.targets, signal),
      );
      return { ...inspection, targets: await mark(undefined) };
    },
  };

  return { ...inner, ...guarded };
}

function workflowId(): string {
  return activityInfo().workflowExecution?.workflowId ?? '';
}
