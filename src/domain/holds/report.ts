// What a pass says that it did, and what it left undone.
import { toFailure, type Failure, type KubetideError } from '../errors.ts';
import { shortHash } from '../hash.ts';
import { FIELDS, pauses } from '../kinds/shape.ts';
import { jsonBytes } from '../payload.ts';
import { cautions, contestedNote } from './advice.ts';
import type { Claim, Outcome, PassMemory, PassReport, Scope, TargetResult } from './claim.ts';
import { isHeldBy, isInvolved } from './decide.ts';
import { hasStep, isKeptAwake, isUnsafe } from './group-plan.ts';
import { groupKey, membersOf } from './group.ts';
import type { Owner } from './hold.ts';
import { isLingering } from './ledger.ts';
import { isWaiting, type PassPlan, type PlannedTask } from './pass.ts';
import { contestedBy, wakeWithoutWorkflow, type TaskProgress } from './progress.ts';
import { countOutcomes, mostImportant, RESULT_BYTES, toSizes } from './results.ts';
import { nameOf, type Values } from './scalable.ts';
import type { Snapshot } from './select.ts';
import { nextLookAt } from './until-woken.ts';
import { wakeKey } from './wake-until.ts';

/** Of a policy's list of targets. With the rest of the report, it stays below the 512 KiB that Temporal warns about. */
const POLICY_BYTES = 300_000;
const OTHERS_BYTES = 10_000;

const MOST_PROBLEMS = 20;
/** Above this many namespaces, one scope covers them all. */
const MOST_SCOPES = 50;

/** The same for two plans that leave the same undone. A resize also wants to hear when it loses a target. */
export function fingerprintOf({ tasks, problems }: Omit<PassPlan, 'waits'>, claim: Claim, owner: Owner): string {
  const open = tasks.flatMap((task) => {
    const state = leftUndone(task);
    return state === undefined ? [] : `${groupKey(task.group)} ${state}`;
  });
  const held = claim.type !== 'policy' ? countHeld(tasks, owner) : '';
  // A new annotation gets a pass at once, which remembers when it was set.
  const wakes = new Set(tasks.flatMap(({ annotated = [] }) => annotated.map(wakeKey)));
  const lines = [
    ...open,
    ...[...wakes].map(String),
    ...problems.map(({ type }) => type),
    `${held} ${tasks.some(hasLingeringLedger)}`,
  ];
  return shortHash(lines.toSorted().join());
}

function leftUndone(task: PlannedTask): string | undefined {
  if (task.plan !== undefined && hasStep(task.plan)) return 'due';
  if (isWaiting(task)) return task.gate?.note;
  return task.refusal?.type ?? contestedBy(task);
}

/** When a plan that leaves nothing to do should be made again, although the cluster has not changed. */
export function nextRecheck(tasks: readonly PlannedTask[], now: number): number {
  let next = Infinity;
  for (const { plan, gate } of tasks) {
    next = Math.min(next, gate?.closedUntil ?? Infinity);
    for (const { recheckAt = Infinity, ledger } of plan?.members ?? []) {
      next = Math.min(next, recheckAt, ...(ledger?.holds ?? []).map((hold) => nextLookAt(hold, now)));
    }
  }
  return next;
}

export interface PassFacts {
  cluster: string;
  claim: Claim;
  owner: Owner;
  tasks: readonly TaskProgress[];
  problems: Failure[];
  gaps: Snapshot['gaps'];
  memory: PassMemory;
}

export function reportPass({ cluster, claim, owner, tasks, problems, gaps, memory }: PassFacts): PassReport {
  const results = tasks
    .filter((task) => task.selected || task.found.wasHeld || task.skipped || task.error)
    .map((task) => resultOf(task, cluster, claim, owner));
  // A policy passes many times, and what it leaves as it is would fill its history.
  const notable = results.filter(
    ({ outcome, note }) => claim.type !== 'policy' || outcome !== 'unchanged' || note !== undefined,
  );
  const targets = mostImportant(claim.type !== 'policy' ? notable : shownOf(notable), listBytes(claim));

  const errors = tasks.flatMap(({ error }) => error ?? []);
  const hasBlindSpot = gaps.some(({ retryable }) => retryable);
  return {
    targets,
    counts: countOutcomes(results),
    truncated: targets.length < notable.length,
    held: countHeld(tasks, owner),
    problems: [...new Map(problems.map((problem) => [problem.message, problem])).values()].slice(0, MOST_PROBLEMS),
    more: tasks.some(({ postponed }) => postponed),
    retry: retryAfter(errors),
    pending: hasBlindSpot || tasks.some((task) => isWaiting(task) || hasLingeringLedger(task)),
    fingerprint: fingerprintOf({ tasks: [...tasks], problems }, claim, owner),
    memory: {
      ...memory,
      scopes: distinctScopes([...(hasBlindSpot ? memory.scopes : []), ...strayScopes(tasks, claim, owner)]),
    },
  };
}

function listBytes({ type }: Claim): number {
  return type === 'policy' ? POLICY_BYTES : RESULT_BYTES;
}

/** What the changes of one batch may take up. The rest is for failures, and for results that differ from their plans. */
export function batchBytes(claim: Claim): number {
  return listBytes(claim) - 2 * OTHERS_BYTES;
}

/** A policy passes many times, so it lists its changes in full and little else. */
function shownOf(notable: readonly TargetResult[]): TargetResult[] {
  const others = notable.filter(({ outcome }) => outcome !== 'changed');
  return [...notable.filter(({ outcome }) => outcome === 'changed'), ...mostImportant(others, OTHERS_BYTES)];
}

function retryAfter(errors: readonly KubetideError[]): PassReport['retry'] {
  if (errors.length === 0) return undefined;
  return errors.some(({ retryable }) => retryable) ? 'soon' : 'later';
}

export function resultOf(task: TaskProgress, cluster: string, claim: Claim, owner: Owner): TargetResult {
  const { subject, group, before, after, plan, contested } = task;
  const error = task.error ?? task.refusal;
  const partner = membersOf(group).find(({ uid }) => uid !== subject.uid);
  // An autoscaler's result is its bounds, unless its workload fell asleep or woke.
  const hidesReplicas =
    subject.scales !== undefined && (before.replicas === 0) === ((task.planned ?? after).replicas === 0);
  const sizes = ({ replicas, ...rest }: Values): Values =>
    hidesReplicas || replicas === undefined ? rest : { replicas, ...rest };
  const outcome = outcomeOf(task, claim, owner);
  const notes = [
    task.skipped,
    task.gate?.note,
    contested && contestedNote(group.scaler ?? subject, contested),
    ...(plan?.members.flatMap((member) => member.notes) ?? []),
    ...(task.selected ? cautions(group, task.intent.type === 'claim' ? task.intent.claim : claim) : []),
    // Right after a change, a status may simply not have caught up.
    task.selected && outcome === 'unchanged' && group.workload?.pods?.problem,
  ];
  return {
    cluster,
    namespace: subject.namespace,
    kind: subject.kind,
    name: subject.name,
    outcome,
    before: toSizes(sizes(before)),
    after: toSizes(sizes(after)),
    planned: task.planned && toSizes(sizes(task.planned)),
    cause: causeOf(task),
    partner: partner && nameOf(partner),
    note: notes.filter(Boolean).join('; ') || undefined,
    error: error && toFailure(error),
  };
}

/** How much of a report the task takes up if it goes as planned. */
export function bytesInReport(task: TaskProgress, cluster: string, claim: Claim, owner: Owner): number {
  return jsonBytes(resultOf({ ...task, after: task.plan?.after ?? task.after }, cluster, claim, owner));
}

function causeOf({ group, found }: TaskProgress): TargetResult['cause'] {
  return found.hadCeiling && found.wake === undefined ? wakeWithoutWorkflow(group) : undefined;
}

function outcomeOf(task: TaskProgress, claim: Claim, owner: Owner): Outcome {
  const isMoved = FIELDS.some((field) => task.before[field] !== task.after[field]);
  const isLost =
    claim.mode === 'maintain' && claim.type !== 'policy' && task.found.wasHeld && !isHeldBy(task.group, owner);
  // A size that is set stays a success if only the tidying failed, which is retried.
  if (task.refusal ?? (task.error && (!isMoved || (task.plan && hasStep(task.plan, 'write'))))) return 'failed';
  if (task.contested !== undefined) return 'contested';
  if (isLost) return 'overridden';
  if (isMoved) return 'changed';
  if (isWaiting(task) || task.postponed || (task.plan && isKeptAwake(task.plan))) return 'waiting';
  return task.skipped !== undefined || (task.plan && isUnsafe(task.plan)) ? 'skipped' : 'unchanged';
}

function countHeld(tasks: readonly PlannedTask[], owner: Owner): number {
  return tasks.filter(({ group }) => isHeldBy(group, owner)).length;
}

function hasLingeringLedger({ plan }: PlannedTask): boolean {
  return plan?.members.some(({ ledger }) => ledger !== undefined && isLingering(ledger)) ?? false;
}

/**
 * Where the owner has holds that its targets would not lead back to, were a partner deleted or an edit made.
 * KEDA itself deletes a ScaledObject's HPA during a pause.
 */
function strayScopes(tasks: readonly TaskProgress[], { targets }: Claim, owner: Owner): Scope[] {
  const throughHpa = targets.some((rule) => rule.throughHpa);
  return tasks.flatMap(({ group, subject, selected, error }) => {
    if (error === undefined && !isInvolved(group, owner)) return [];
    const strays = membersOf(group).filter(
      ({ uid, scales, shape }) =>
        !selected || pauses(shape) || (scales === undefined && (throughHpa || uid !== subject.uid)),
    );
    return strays.map(({ apiVersion, kind, namespace }) => ({ namespace, apiVersion, kinds: [kind] }));
  });
}

function distinctScopes(scopes: readonly Scope[]): Scope[] {
  const distinct = (list: readonly Scope[]): Scope[] => [
    ...new Map(list.map((scope) => [`${scope.namespace} ${scope.apiVersion} ${String(scope.kinds)}`, scope])).values(),
  ];
  const narrow = distinct(scopes);
  return narrow.length <= MOST_SCOPES
    ? narrow
    : distinct(narrow.map(({ kinds, apiVersion }) => ({ kinds, apiVersion })));
}
