// Plans a pass: every step that one cluster needs in order to agree with a claim, as plain data.
import type { Failure } from '../errors.ts';
import type { Limits } from '../limits.ts';
import type { Claim, Mandate, PassMemory } from './claim.ts';
import { areLeftToOthers } from './contexts.ts';
import { annotatedOf, holdsOf, isInvolved, type Progress } from './decide.ts';
import { earlyClaims } from './early-start.ts';
import { groupsOf, ledgersOf, type Group } from './group.ts';
import { isSleep, type Owner } from './hold.ts';
import { underMandate } from './mandate.ts';
import { claimOn } from './narrow.ts';
import { planGates, type Gate, type Ordered } from './order.ts';
import { describeRule } from './results.ts';
import type { Scalable, Values } from './scalable.ts';
import { matcherOf, select, type Selected, type Snapshot } from './select.ts';
import { planTask, type Task, type TaskPlan } from './task.ts';
import { whyUnsafe } from './unsafe-claim.ts';
import { rememberWakes, type Annotated } from './wake-until.ts';

/** The most objects that one claim may select in one cluster. */
export const MAX_SELECTION = 25_000;

const HPA_NAMES = /^(hpa|horizontalpodautoscalers?)(\.|$)/i;

export interface PlannedTask extends Task, TaskPlan {
  selected?: Selected;
  skipped?: string;
  gate?: Gate;
  /** While its gate is closed: the size that it waits for. */
  planned?: Values;
  /** The objects of a policy's task that have a `wake-until` annotation. */
  annotated?: Annotated[];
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
  mandate?: Mandate;
}

export function planPass(snapshot: Snapshot, sent: Claim, context: PassContext): PassPlan {
  const { limits, now, written = 'no', mandate = {} } = context;
  const claim = underMandate(sent, mandate);
  const early = new Map([...earlyClaims(sent, now)].map(([namespace, one]) => [namespace, underMandate(one, mandate)]));
  const owner = ownerOf(claim, context.install);
  const groups = groupsOf(snapshot.objects);
  const selection = select(snapshot, groups, limits, mandate.tenant);
  const refusal = claim.mode === 'place' ? refuseSelection(claim, [...selection.values()]) : undefined;
  const unreadable = snapshot.gaps.filter(
    ({ failure }) => failure.type === 'Unavailable' || failure.type === 'Forbidden',
  );
  const isUnreadable = ({ namespace }: Scalable): boolean =>
    unreadable.some(({ scope }) => (scope.namespace ?? namespace) === namespace);
  const through = claim.type === 'policy' ? { context: snapshot.context, ...claim.policy } : undefined;
  const common = {
    type: 'claim',
    owner,
    limits,
    mandate,
    context: snapshot.context,
    waits: context.waits,
  } as const;

  const tasks: PlannedTask[] = [];
  for (const group of new Set(groups.values())) {
    const match = selection.get(group);
    const subject = match?.subject ?? group.workload ?? group.scaler;
    if (subject === undefined || ((match === undefined || refusal) && !isInvolved(group, owner))) continue;
    if (through && match === undefined && areLeftToOthers(holdsOf(group, owner), through, now)) continue;
    const own = claimOn(early.get(subject.namespace) ?? claim, group, subject, owner);
    if (own === undefined) continue;
    const skipped = match && (match.skipped ?? whyUnsafe(group, own, { owner, allow: match.allow, now }));
    const selected = skipped === undefined ? match : undefined;
    const inDoubt = refusal !== undefined || (!match && (isUnreadable(subject) || hidesItsHpa(group, claim)));
    const intent = { ...common, claim: own, selected, inDoubt, namespace: snapshot.namespaces.get(subject.namespace) };
    const annotated = through && annotatedOf(group, intent).filter(({ wakeUntil }) => wakeUntil !== undefined);
    tasks.push({
      group,
      subject,
      intent,
      ...planTask({ group, intent }, now, written),
      selected,
      skipped,
      annotated,
    });
  }

  const { gates, waits } = planGates(orderedOf(tasks, claim), context.waits, now);
  const wakes =
    through &&
    rememberWakes(
      tasks.flatMap(({ annotated = [] }) => annotated),
      through,
      context.waits,
      unreadable.length > 0,
    );
  const problems = [...snapshot.gaps.map(({ failure }) => failure), ...missingTargets(snapshot, groups, claim)];
  if (refusal !== undefined) problems.push(refusal);
  return {
    tasks: tasks.map((task) => behind(gates.get(task.group), task, owner, now)),
    problems,
    waits: { ...waits, ...wakes },
  };
}

export function isWaiting({ gate }: PlannedTask): boolean {
  return gate?.closedUntil !== undefined;
}

/** While its gate is closed, a task only notes the wait in the ledgers, so that nobody takes the holds for overdue. */
function behind(gate: Gate | undefined, task: PlannedTask, owner: Owner, now: number): PlannedTask {
  if (gate?.closedUntil === undefined) return gate === undefined ? task : { ...task, gate };
  const intent = { type: 'edit', edit: { owner, wait: { until: gate.closedUntil, note: gate.note } } } as const;
  const { plan } = planTask({ group: task.group, intent }, now);
  return { ...task, intent, plan, gate, planned: task.plan?.after };
}

/** Why nothing new is placed at all. */
function refuseSelection({ targets: [rule], type }: Claim, selection: readonly Selected[]): Failure | undefined {
  if (selection.length > MAX_SELECTION) {
    return {
      type: 'LimitExceeded',
      message: `the targets select ${selection.length} objects; the most is ${MAX_SELECTION}`,
    };
  }
  if (type === 'policy' || rule?.name === undefined || rule.namespace !== undefined || selection.length <= 1)
    return undefined;
  const namespaces = selection.slice(0, 20).map(({ subject }) => subject.namespace);
  return {
    type: 'Ambiguous',
    message: `${selection.length} namespaces have a ${String(rule.kinds)} ${rule.name}: ${namespaces.join(', ')}`,
  };
}

export function ownerOf(claim: Claim, install: string): Owner {
  return { install, workflow: claim.owner };
}

/** KEDA deletes its HPA during a pause, so a rule for HPAs no longer matches what it has put to sleep. */
function hidesItsHpa({ scaler }: Group, { targets }: Claim): boolean {
  if (scaler?.values.paused === undefined) return false;
  return targets.some(
    ({ kinds, namespace = scaler.namespace }) =>
      namespace === scaler.namespace && kinds !== 'all' && kinds.some((kind) => HPA_NAMES.test(kind)),
  );
}

/** A policy orders all that it selects. A wake orders only what was asleep, as the policy's hold on it says. */
function orderedOf(tasks: readonly PlannedTask[], claim: Claim): Ordered[] {
  if (claim.type !== 'wake' && claim.targets.every(({ order }) => order === undefined)) return [];
  const ordered = tasks.flatMap(({ group, subject: { namespace }, plan, selected, skipped }) => {
    const holds = ledgersOf(group).flatMap((ledger) => ledger.holds);
    if (plan === undefined || skipped !== undefined || (claim.type === 'wake' && !holds.some(isSleep))) return [];
    const held = holds.find(({ order }) => order !== undefined)?.order;
    return { namespace, group, plan, rank: selected?.order ?? held?.rank ?? 0, timeout: held?.timeout };
  });
  const timeout = claim.type === 'policy' ? claim.policy.orderTimeout : ordered.find((one) => one.timeout)?.timeout;
  return ordered.map((one) => ({ ...one, timeout: timeout ?? 0 }));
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
