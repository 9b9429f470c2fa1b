import type { Failure } from '../errors.ts';
import { sizeBeforeDownscaler } from '../holds/adopt.ts';
import { gitOpsAdvice, contestedNote } from '../holds/advice.ts';
import type { Sizes } from '../holds/claim.ts';
import { ledgersOf, membersOf, wantedPods, type Group } from '../holds/group.ts';
import { isOwnedBy, type Ask, type Hold, type Owner } from '../holds/hold.ts';
import { readLedger } from '../holds/ledger-format.ts';
import { addLoad, mergeProfiles, type Load, type Profile } from './load.ts';
import type { Sizing } from './projection.ts';
import { podsOf, nameOf, type Scalable } from '../holds/scalable.ts';
import { toSizes } from '../holds/results.ts';
import { shortTime, toIso } from '../instant.ts';
import { isWaitingForOrder } from '../holds/order.ts';
import { isRecovering } from '../holds/recovery.ts';
import { planNothing } from '../holds/task.ts';
import type { GroupPlan } from '../holds/group-plan.ts';
import type { LiveTarget } from './forecast.ts';
import type { AgentPods } from '../agents/notices.ts';
import type { Diagnosis } from '../readiness/causes.ts';

/** A hold, for people and programs. */
export interface HoldInfo {
  id: string;
  /** The workflow's id. Null for a `/scale` write to a sleeping workload. */
  owner: string | null;
  install: string | null;
  ask: Ask;
  until: string;
  by?: string;
  reason?: string;
  /** The API server has checked `by`. */
  verified?: true;
  approvedBy?: string;
}

/** One target as it is now. */
export interface TargetInfo {
  cluster: string;
  namespace: string;
  kind: string;
  name: string;
  partner?: string;
  size: Sizes;
  /** The size without holds. */
  baseline: Sizes;
  pods?: { ready: number; wanted: number };
  /** Why pods are missing. Only the first few such targets of a cluster have it. */
  notReady?: Diagnosis;
  holds: HoldInfo[];
  skipped?: string;
  contested?: string;
  notes: string[];
  /** For working out its size under other holds. */
  sizing: Sizing;
  ledgerHolds: Hold[];
  /** For working out what happens next, if it was asked for alone. */
  live?: LiveTarget;
  /** Of the policies that were asked about, those that select it. */
  policies?: string[];
}

export type ShownTarget = Omit<TargetInfo, 'sizing' | 'ledgerHolds' | 'live'>;

export function withoutInternals({
  sizing: _sizing,
  ledgerHolds: _holds,
  live: _live,
  ...target
}: TargetInfo): ShownTarget {
  return target;
}

export interface Inspection {
  targets: TargetInfo[];
  truncated: boolean;
  totals: { targets: number; skipped: number; held: number; contested: number; ready: number; wanted: number };
  /** What holds add now; negative where they save. */
  added: Load;
  profiles: Profile[];
  /** In the namespaces that are selected as a whole. */
  agents?: AgentPods[];
  problems: Failure[];
}

export interface FleetInspection {
  at: string;
  /** The id that marks the holds of the worker's installation. */
  install: string;
  clusters: Array<Omit<Inspection, 'profiles'> & { cluster: string }>;
  /** Of all clusters together. */
  profiles: Profile[];
  problems: Failure[];
}

export function holdInfoOf({ id, owner, ask, until, by, reason }: Hold): HoldInfo {
  return { id, owner: owner?.workflow ?? null, install: owner?.install ?? null, ask, until: toIso(until), by, reason };
}

export function inspectGroup(cluster: string, group: Group, subject: Scalable, now: number): TargetInfo {
  const { scaler, workload } = group;
  const main = scaler ?? workload ?? subject;
  const ledgers = ledgersOf(group);
  const holds = [
    ...new Map(
      ledgers.flatMap((ledger) => ledger.holds).map((hold) => [`${hold.owner?.workflow} ${hold.id}`, hold]),
    ).values(),
  ];
  const contested = ledgers.find((ledger) => ledger.contested !== undefined)?.contested;
  const partner = membersOf(group).find(({ uid }) => uid !== subject.uid);
  const refusal = membersOf(group)
    .map((member) => readLedger(member).refusal ?? member.defect)
    .find(Boolean);
  const plan = refusal === undefined ? planNothing(group, now) : undefined;
  const sizing = sizingOf(group, main, plan);
  const waiting = ledgers.find((ledger) => isWaitingForOrder(ledger, now))?.waiting;
  const notes = [
    refusal,
    ...Object.values(workload?.lacks ?? {}).map((path) => `it has no ${path}, which its kind's entry sets`),
    workload?.pods?.problem,
    waiting && `it waits ${waiting.note}, and goes ahead by ${shortTime(toIso(waiting.until))} at the latest`,
    holds.some(({ dismissed }) => dismissed) && 'someone scaled it to 0, which ended the wake for this object',
    ledgers.some((ledger) => isRecovering(ledger) && ledger.holds.length === 0) &&
      'its ledger was lost, as in a rollback; the label has its baseline',
    contested
      ? contestedNote(main, contested)
      : main.gitOps && `it is managed from Git: ${gitOpsAdvice(main, main.gitOps)}`,
    ...(plan?.members.flatMap((member) => member.notes) ?? []),
  ];
  return {
    cluster,
    namespace: subject.namespace,
    kind: subject.kind,
    name: subject.name,
    partner: partner && nameOf(partner),
    size: toSizes({ ...workload?.values, ...scaler?.values }),
    baseline: toSizes(sizing.baseline),
    pods: workload?.pods && { ready: workload.pods.ready, wanted: wantedPods(group) },
    holds: holds.map(holdInfoOf),
    contested,
    notes: notes.flatMap((note) => note || []),
    sizing,
    ledgerHolds: holds,
  };
}

function sizingOf({ scaler, workload }: Group, main: Scalable, plan: GroupPlan | undefined): Sizing {
  const baselineOf = (object?: Scalable): Scalable['values'] | undefined =>
    object &&
    (plan?.members.find((member) => member.object === object)?.ledger?.baseline ??
      sizeBeforeDownscaler(object) ??
      object.values);
  const isServing = (workload?.pods?.ready ?? 0) > 0;
  return {
    shape: main.shape,
    baseline: { ...baselineOf(workload), ...baselineOf(scaler) },
    frozenBy: scaler?.frozenBy,
    hasOldPods: isServing ? workload?.hasOldPods : undefined,
    hazards: workload?.hazards,
  };
}

/** Sums up a cluster's targets. With `holder`, only what it holds counts as held. The list is the caller's to cut. */
export function summarise(
  rows: ReadonlyArray<{ info: TargetInfo; requests?: Scalable['requests'] }>,
  holder?: Owner,
): Pick<Inspection, 'totals' | 'added' | 'profiles'> {
  const totals = { targets: 0, skipped: 0, held: 0, contested: 0, ready: 0, wanted: 0 };
  const added = { pods: 0, cpu: 0, memory: 0 };
  const profiles: Profile[] = [];
  for (const { info, requests = { cpu: 0, memory: 0 } } of rows) {
    totals[info.skipped === undefined ? 'targets' : 'skipped']++;
    if (info.skipped !== undefined) continue;
    const isHeld = info.ledgerHolds.some((hold) => holder === undefined || isOwnedBy(hold, holder));
    totals.held += Number(isHeld);
    totals.contested += Number(info.contested !== undefined);
    totals.ready += info.pods?.ready ?? 0;
    totals.wanted += info.pods?.wanted ?? 0;
    if (info.pods === undefined || info.sizing.shape.role === 'nodes') continue;

    if (isHeld)
      addLoad(added, { pods: 1, ...requests }, info.pods.wanted - podsOf(info.sizing.shape, info.sizing.baseline));
    // A rollout is soon over, and says nothing of a week's savings.
    profiles.push({ sizing: { ...info.sizing, hasOldPods: undefined }, pods: 1, ...requests });
  }
  return { totals, added, profiles: mergeProfiles(profiles) };
}
