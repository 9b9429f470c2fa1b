// What the command reads of a change's targets with the caller's own rights, since a resource's status comes too late for that.
import { admitChange } from '../../domain/changes/admit.ts';
import {
  changeClaim,
  failureOfAll,
  resultsOfPass,
  rulesOfChange,
  type TargetResults,
} from '../../domain/changes/change.ts';
import type { ChangeRequest } from '../../domain/changes/input.ts';
import { survey } from '../../domain/changes/survey.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { OwnSize, TargetRule } from '../../domain/holds/claim.ts';
import { isOverridden, NOBODY } from '../../domain/holds/hold.ts';
import { ownerOf, planPass } from '../../domain/holds/pass.ts';
import { begin } from '../../domain/holds/progress.ts';
import { reportPass } from '../../domain/holds/report.ts';
import { NO_MEMORY } from '../../domain/holds/results.ts';
import type { Inspection, TargetInfo } from '../../domain/inspect/inspection.ts';
import { rulesOf } from '../../domain/resources/change.ts';
import { askedSizesOf, heldBy } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import { settingsSchema } from '../../domain/settings.ts';
import type { Cluster } from '../client/cluster.ts';
import { snapshotFor } from '../holds/observe.ts';
import { liveSource } from '../holds/source.ts';
import { inspect } from '../inspect/targets.ts';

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

/** The numbers that a resize comes to for each of its targets. Throws if one is missing. */
export async function ownSizes(cluster: Cluster, { type, input }: ChangeRequest): Promise<OwnSize[]> {
  const { change } = admitChange(type, input, NO_LIMITS, Date.now());
  const { targets, problems } = await read(cluster, rulesOfChange(change));
  const selected = targets.filter(({ skipped }) => skipped === undefined);
  const relative = change.relative ?? askedSizesOf(input);
  return survey({ ...change, relative }, { targets: selected, problems }, NOBODY, NO_LIMITS) ?? [];
}

/** The objects that the resource's resize is in force on. */
export async function heldTargets(cluster: Cluster, resource: ChangeResource): Promise<TargetInfo[]> {
  const { targets, problems } = await read(cluster, rulesOf(resource, heldBy(resource).ask));
  const problem = problems.find(({ type }) => type !== 'NotFound');
  if (problem !== undefined) throw new KubetideError(problem.type, problem.message);
  return targets.filter(({ ledgerHolds }) =>
    ledgerHolds.some((hold) => hold.owner?.workflow === resource.status.workflowId && !isOverridden(hold)),
  );
}

export async function readTarget(
  cluster: Cluster,
  { namespace, kind, name }: TargetInfo,
): Promise<TargetInfo | undefined> {
  return (await read(cluster, [{ namespace, kinds: [kind], name }])).targets[0];
}

function read(cluster: Cluster, targets: TargetRule[]): Promise<Inspection> {
  return inspect(cluster, { targets, bytes: Infinity }, NO_LIMITS, new AbortController().signal);
}
