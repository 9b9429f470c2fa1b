import { admitChange } from '../../domain/changes/admit.ts';
import { changeClaim, failureOfAll, resultsOfPass, type TargetResults } from '../../domain/changes/change.ts';
import type { ChangeRequest } from '../../domain/changes/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import { ownerOf, planPass } from '../../domain/holds/pass.ts';
import { begin } from '../../domain/holds/progress.ts';
import { reportPass } from '../../domain/holds/report.ts';
import { NO_MEMORY } from '../../domain/holds/results.ts';
import { settingsSchema } from '../../domain/settings.ts';
import type { Cluster } from '../client/cluster.ts';
import { snapshotFor } from '../holds/observe.ts';
import { liveSource } from '../holds/source.ts';

/** Only the worker knows its limits. */
const NO_LIMITS = settingsSchema.parse({ maxReplicas: 2 ** 31 - 1, maxHold: '3650d' });

/** What a request would do as a resource, worked out with the caller's right to read. Throws if no target would take it. */
export async function previewChange(cluster: Cluster, { type, input }: ChangeRequest): Promise<TargetResults> {
  const now = Date.now();
  const { change } = admitChange(type, input, NO_LIMITS, now);
  const claim = changeClaim('preview', change, now, false);
  const owner = ownerOf(claim, '');
  const context = { install: '', limits: NO_LIMITS };
  const snapshot = await snapshotFor({ ...context, cluster, claim, memory: NO_MEMORY }, liveSource(cluster, {}));
  const mandate = { tenant: { namespace: input.namespace, kinds: 'all' as const } };
  const { tasks, problems } = planPass(snapshot, claim, { ...context, now, waits: {}, mandate });

  const done = tasks
    .map((task) => begin(task, owner))
    .map((task) => ({ ...task, after: task.plan?.after ?? task.after }));
  const facts = { cluster: cluster.context, claim, owner, tasks: done, problems, gaps: [], memory: NO_MEMORY };
  const results = resultsOfPass(cluster.context, change, reportPass(facts));
  const failure = failureOfAll(results, change.rule);
  if (failure !== undefined) throw new KubetideError(failure.type, failure.message);
  return results;
}
