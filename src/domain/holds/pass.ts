import { KubetideError, type Failure } from '../errors.ts';
import type { Limits } from '../limits.ts';
import type { Claim, PassMemory } from './claim.ts';
import { areLeftToOthers, joinContexts, leaveContexts } from './contexts.ts';
import { decide, holdsOf, releaseOnly, type Progress } from './decide.ts';
import type { Edit, HoldLimits } from './edit.ts';
import { groupsOf, ledgersOf, membersOf, planGroup, type Group, type GroupPlan } from './group.ts';
import { isOwnedBy, type Owner } from './hold.ts';
import { planGates, type Gate, type Ordered } from './order.ts';
import type { Scalable } from './scalable.ts';
import { describeRule } from './results.ts';
import { matcherOf, select, type Selected, type Snapshot } from './select.ts';

/** The most objects that one claim may select in one cluster. */
export const MAX_SELECTION = 25_000;

const HPA_NAMES = /^(hpa|horizontalpodautoscalers?)(\.|$)/i;

/** One group, and the way to decide for it again after it has changed under a write. */
export interface Task {
  group: Group;
  /** The object that results and Events name. */
  subject: Scalable;
  decide: (group: Group, now: number, written: Progress) => Edit;
  /** What is done all the same if that is refused. */
  retreat?: (group: Group, now: number) => Edit | undefined;
}

export interface PlannedTask extends Task {
  /** Beside a refusal, it only takes holds off. */
  plan?: GroupPlan;
  refusal?: KubetideError;
  selected: boolean;
  rank?: number;
  skipped?: string;
  gate?: Gate;
}

export interface PassPlan {
  tasks: PlannedTask[];
  problems: Failure[];
  waits: PassMemory['waits'];
}

export interface PassContext {
  install: string;
  limits: Limits;
  now: number;
  waits: PassMemory['waits'];
  written?: Progress;
}

/** Everything that a cluster needs in order to agree with a claim, as plain data. */
export function planPass(snapshot: Snapshot, claim: Claim, context: PassContext): PassPlan {
  const { limits, now, written = 'no' } = context;
  const owner = ownerOf(claim, context.install);
  const groups = groupsOf(snapshot.objects);
  const selection = select(snapshot, groups, limits);
  const refusal = claim.mode === 'place' ? refuseSelection(claim, [...selection.values()]) : undefined;
  const unreadable = snapshot.gaps.filter(
    ({ failure }) => failure.type === 'Unavailable' || failure.type === 'Forbidden',
  );
  const isUnreadable = ({ namespace }: Scalable): boolean =>
    unreadable.some(({ scope }) => (scope.namespace ?? namespace) === namespace);

  const through = claim.type === 'policy' && { context: snapshot.context, ...claim.policy };

  const tasks: PlannedTask[] = [];
  for (const group of new Set(groups.values())) {
    const match = selection.get(group);
    const subject = match?.subject ?? group.workload ?? group.scaler;
    if (subject === undefined || ((match === undefined || refusal) && !isInvolved(group, owner))) continue;
    if (through && match === undefined && areLeftToOthers(holdsOf(group, owner), through, now)) continue;
    const selected = match?.skipped === undefined ? match : undefined;
    const share = (edit: Edit, current: Group, at: number): Edit =>
      through ? (selected ? joinContexts : leaveContexts)(edit, holdsOf(current, owner), through, at) : edit;
    const inDoubt = refusal !== undefined || (!match && (isUnreadable(subject) || hidesItsHpa(group, claim)));
    const claimed = {
      claim,
      owner,
      limits,
      selected,
      inDoubt,
      namespace: snapshot.namespaces.get(subject.namespace),
    };
    const task: Task = {
      group,
      subject,
      decide: (current, at, progress) => share(decide(current, claimed, at, progress), current, at),
      retreat: (current, at) => (isInvolved(current, owner) ? releaseOnly(current, claimed, at) : undefined),
    };
    tasks.push({
      ...task,
      ...planTask(task, limits, now, written),
      selected: selected !== undefined,
      rank: selected?.order,
      skipped: match?.skipped,
    });
  }

  const { gates, waits } = planGates(orderedOf(tasks, claim), context.waits, now);
  if (gates.size > 0) for (const task of tasks) task.gate = gates.get(task.group);
  const problems = [...snapshot.gaps.map(({ failure }) => failure), ...missingTargets(snapshot, groups, claim)];
  if (refusal !== undefined) problems.push(refusal);
  return { tasks, problems, waits };
}

/** Why nothing new is placed at all. */
function refuseSelection({ targets: [rule], type }: Claim, selection: readonly Selected[]): Failure | undefined {
  if (selection.length > MAX_SELECTION) {
    return {
      type: 'LimitExceeded',
      message: `the targets select ${selection.length} objects; the most is ${MAX_SELECTION}`,
    };
  }
  if (type === 'policy' || rule?.name === undefined || selection.length <= 1) return undefined;
  const namespaces = selection.slice(0, 20).map(({ subject }) => subject.namespace);
  return {
    type: 'Ambiguous',
    message: `${selection.length} namespaces have a ${String(rule.kinds)} ${rule.name}: ${namespaces.join(', ')}`,
  };
}

export function ownerOf(claim: Claim, install: string): Owner {
  return { install, workflow: claim.owner };
}

export function planTask(
  { group, decide, retreat }: Omit<Task, 'subject'>,
  limits: HoldLimits,
  now: number,
  written: Progress = 'no',
): Pick<PlannedTask, 'plan' | 'refusal'> {
  try {
    return { plan: planGroup(group, decide(group, now, written), { now, limits }) };
  } catch (error) {
    if (!(error instanceof KubetideError)) throw error;
    const rest = retreat?.(group, now);
    if (rest === undefined) return { refusal: error };
    return { ...planTask({ group, decide: () => rest }, limits, now), refusal: error };
  }
}

/** It carries the owner's holds, or a ledger that the owner has yet to tidy away. */
export function isInvolved(group: Group, owner: Owner): boolean {
  if (membersOf(group).every(({ ledgerText }) => ledgerText === undefined)) return false;
  return holdsOf(group, owner).length > 0 || ledgersOf(group).some(({ writer }) => isOwnedBy({ owner: writer }, owner));
}

/** KEDA deletes its HPA during a pause, so a rule for HPAs no longer matches what it has put to sleep. */
function hidesItsHpa({ scaler }: Group, { targets }: Claim): boolean {
  if (scaler?.values.paused === undefined) return false;
  return targets.some(
    ({ kinds, namespace = scaler.namespace }) =>
      namespace === scaler.namespace && kinds !== 'all' && kinds.some((kind) => HPA_NAMES.test(kind)),
  );
}

/** A wake takes each target's order from the policy's hold on it. */
function orderedOf(tasks: readonly PlannedTask[], claim: Claim): Ordered[] {
  if (!claim.targets.some(({ order, kinds }) => order !== undefined || kinds === 'all')) return [];
  const orders = tasks.map(
    ({ group }) => ledgersOf(group).flatMap(({ holds }) => holds.flatMap(({ order }) => order ?? []))[0],
  );
  const timeout =
    claim.type === 'policy' ? claim.policy.orderTimeout : (orders.find((order) => order !== undefined)?.timeout ?? 0);
  return tasks.flatMap(({ group, subject, plan, rank, skipped }, index) =>
    plan === undefined || skipped !== undefined
      ? []
      : { namespace: subject.namespace, group, plan, timeout, rank: rank ?? orders[index]?.rank ?? 0 },
  );
}

function missingTargets(
  { candidates, namespaces }: Snapshot,
  groups: ReadonlyMap<string, Group>,
  claim: Claim,
): Failure[] {
  if (claim.mode !== 'place') return [];
  return candidates.flatMap(({ rule, objects }): Failure[] => {
    if (rule.name === undefined) return [];
    const found = objects.find(matcherOf(rule, namespaces));
    if (found === undefined) return [{ type: 'NotFound', message: `${describeRule(rule)} not found` }];
    if (!rule.throughHpa || groups.get(found.uid)?.workload !== undefined) return [];
    return [
      {
        type: 'NotFound',
        message: `${found.scales?.kind}/${found.scales?.name}, which ${describeRule(rule)} scales, not found`,
      },
    ];
  });
}
