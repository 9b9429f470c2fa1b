import type { Failure } from '../../domain/errors.ts';
import { toIso } from '../../domain/instant.ts';
import {
  INSPECTION_BYTES,
  joinAnswers,
  requestsByCluster,
  type ClusterAnswer,
  type PolicyInspection,
} from '../../domain/policies/inspection.ts';
import { locally, promptly } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';

/**
 * Checks many policies and reads their targets, with one activity for each cluster. It answers the first requests, as
 * many as fit in a result, and the caller asks again for the rest.
 */
export const inspectPolicies = workflow(async (requests: unknown): Promise<PolicyInspection[]> => {
  const { install, admitted } = await locally('Check the policies').admitPolicyRequests(requests);
  const clusters = requestsByCluster(admitted);
  const bytes = INSPECTION_BYTES / clusters.length;
  const answers = new Map<string, ClusterAnswer[] | Failure>();
  await Promise.all(
    clusters.map(async ({ cluster, requests }) => {
      const { context } = cluster;
      const { inspectPolicyTargets } = promptly(cluster, `Read ${context}`);
      answers.set(context, await inspectPolicyTargets({ context, requests, bytes }).catch(failureOf));
    }),
  );
  return joinAnswers(admitted, answers, { at: toIso(Date.now()), install });
});
