// Finding held objects whoever holds them, and removing holds that are not one's own.
import { KubetideError, toFailure, type Failure } from '../../domain/errors.ts';
import { interleaveByNamespace } from '../../domain/holds/batch.ts';
import type { Claim, TargetResult, TargetRule } from '../../domain/holds/claim.ts';
import type { Edit } from '../../domain/holds/edit.ts';
import { causeOf } from '../../domain/holds/events.ts';
import { groupsOf, membersOf, type Group } from '../../domain/holds/group.ts';
import type { Owner } from '../../domain/holds/hold.ts';
import { HELD_LABEL } from '../../domain/holds/ledger.ts';
import { begin, type TaskProgress } from '../../domain/holds/progress.ts';
import { resultOf } from '../../domain/holds/report.ts';
import { planTask, type Task } from '../../domain/holds/task.ts';
import type { Scalable } from '../../domain/holds/scalable.ts';
import { matcherOf, type NamespaceInfo } from '../../domain/holds/select.ts';
import type { Call } from '../client/api.ts';
import type { Cluster } from '../client/cluster.ts';
import { gather } from './gather.ts';
import { heldKindsOf } from './held-kinds.ts';
import type { Source } from './source.ts';
import { Writer } from './writer.ts';
import { now } from '../clock.ts';

export interface Held {
  groups: Group[];
  problems: Failure[];
  /** For their labels, where the reader follows them. */
  namespaces?: NamespaceInfo[];
}

const isMarked = ({ labels }: Scalable): boolean => HELD_LABEL in labels;

/** The groups with a held member, of which some member matches the rule. */
export async function findHeld(cluster: Cluster, source: Source, rule: TargetRule): Promise<Held> {
  const missed = rule.kinds === 'all' ? await searchKinds(cluster, rule.namespace) : [];
  const { groups, problems } = await findKnownHeld(cluster, source, rule);
  return { groups, problems: problems.length > 0 ? problems : missed };
}

function searchKinds(cluster: Cluster, namespace: string | undefined): Promise<Failure[]> {
  return heldKindsOf(cluster)
    .search(namespace, {})
    .catch((error: unknown) => {
      if (!(error instanceof KubetideError)) throw error;
      return [toFailure(error)];
    });
}

/** The same, where `all` is only the kinds that are known to have held objects. */
export async function findKnownHeld(cluster: Cluster, source: Source, rule: TargetRule): Promise<Held> {
  const { namespace, kinds } = rule;
  // A workload that is named may be held through its ScaledObject alone.
  const wanted = kinds === 'all' ? { targets: [], scopes: [{ namespace, kinds }] } : { targets: [rule], scopes: [] };
  const request = { ...wanted, matters: isMarked, allKinds: () => heldKindsOf(cluster).list() };
  const { objects, candidates, gaps, namespaces } = await gather(cluster, source, request);
  const groups = groupsOf(objects);
  const matching = (kinds === 'all' ? objects : (candidates[0]?.objects ?? [])).filter(matcherOf(rule, namespaces));
  const found = new Set(matching.flatMap(({ uid }) => groups.get(uid) ?? []));
  return {
    groups: [...found].filter((group) => membersOf(group).some(isMarked)),
    problems: gaps.map(({ failure }) => failure),
  };
}

/** Applies one edit to each group. No limit applies, as nothing is placed. */
export async function editGroups(
  cluster: Cluster,
  groups: readonly Group[],
  edit: Edit,
  why: Pick<Claim, 'by' | 'reason'>,
  call: Call,
): Promise<TargetResult[]> {
  const claim: Claim = { type: 'resize', owner: edit.owner.workflow, mode: 'release', targets: [], holds: [], ...why };
  const tasks = groups.flatMap((group) => {
    const subject = group.workload ?? group.scaler;
    return subject === undefined ? [] : { group, subject, intent: { type: 'edit' as const, edit } };
  });
  const done = await writeUnlimited(cluster, tasks, edit.owner, causeOf(claim), call);
  return done.map((task) => resultOf(task, cluster.context, claim, edit.owner));
}

/** Plans, writes and tidies tasks that place no hold, outside any pass. */
export async function writeUnlimited(
  cluster: Cluster,
  tasks: readonly Task[],
  owner: Owner,
  cause: string,
  { signal, ...call }: Call,
): Promise<TaskProgress[]> {
  const begun = tasks.map((task) => begin({ ...task, ...planTask(task, now()) }, owner));
  const writer = new Writer(cluster, { call, cause, shouldStop: () => signal?.aborted === true });
  return writer.tidy(await writer.write(interleaveByNamespace(begun)));
}
