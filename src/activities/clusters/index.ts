import { fields, validate } from '../../domain/validate.ts';
import { resolveOneCluster, whereFields, type ClusterRef } from '../../domain/where.ts';
import { activity } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

export interface ClusterActivities {
  /** Checks the input of a workflow that takes only a `Where`, and finds its one cluster. */
  resolveCluster: (input: unknown) => Promise<ClusterRef>;
}

export function createClusterActivities({ clusters }: Dependencies): ClusterActivities {
  return {
    resolveCluster: activity((input) =>
      resolveOneCluster(clusters.directory(), validate(fields(whereFields), input ?? {})),
    ),
  };
}
