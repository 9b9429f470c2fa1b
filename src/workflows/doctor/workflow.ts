import { sleep } from '@temporalio/workflow';
import type { Interval } from '../../domain/doctor/check.ts';
import type { Examination } from '../../domain/doctor/cluster-checks.ts';
import type { Failure } from '../../domain/errors.ts';
import type { ClusterRef } from '../../domain/where.ts';
import { locally, promptly } from '../support/calls.ts';
import { failureOf, workflow } from '../support/failures.ts';

export interface WorkerView {
  worker: { host: string; version: string; now: number };
  /** Temporal's clock, before and after the worker read its own. */
  temporal: Interval;
  clusters: Array<ClusterRef & ({ found: Examination; failure?: never } | { found?: never; failure: Failure })>;
}

const ONCE = { retry: { maximumAttempts: 1 }, scheduleToStartTimeout: '8s', scheduleToCloseTimeout: '20s' } as const;

/** Looks at each cluster with the worker's credentials, for `kubetide doctor`. `running` are ids of workflows. */
export const doctor = workflow(async (input?: { running?: string[] }): Promise<WorkerView> => {
  const from = Date.now();
  const { clusters: known, ...worker } = await locally('Describe the worker').describeWorker(input);
  // A local activity moves the workflow's clock by the worker's. Only a new task brings Temporal's again.
  await sleep(1, { summary: "Read Temporal's clock" });
  const temporal = { from, to: Date.now() };
  const running = input?.running ?? [];
  const clusters = await Promise.all(
    known.map((cluster) =>
      promptly(cluster, `Examine ${cluster.context}`, ONCE)
        .examineCluster({ context: cluster.context, running })
        .then(
          (found) => ({ ...cluster, found }),
          (error: unknown) => ({ ...cluster, failure: failureOf(error) }),
        ),
    ),
  );
  return { worker, temporal, clusters };
});
