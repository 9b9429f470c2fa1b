import { setTimeout as delay } from 'node:timers/promises';
import { KubetideError } from '../../domain/errors.ts';
import { scopesOf, type Claim, type PassMemory } from '../../domain/holds/claim.ts';
import { membersOf } from '../../domain/holds/group.ts';
import { isInvolved, ownerOf, planPass, type PassPlan } from '../../domain/holds/pass.ts';
import { fingerprintOf, isWaiting, nextRecheck } from '../../domain/holds/report.ts';
import type { ObjectRef, Scalable } from '../../domain/holds/scalable.ts';
import type { Snapshot } from '../../domain/holds/select.ts';
import { readWakeUntil } from '../../domain/holds/wake-until.ts';
import type { Limits } from '../../domain/limits.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { now, toLocalTime } from '../clock.ts';
import { gather } from './gather.ts';
import { kindsNamed } from './kinds.ts';
import { cachedSource, type Source } from './source.ts';

/** A claim in one cluster, as one installation sees it. */
export interface ClusterClaim {
  cluster: Cluster;
  install: string;
  limits: Limits;
  claim: Claim;
  memory: PassMemory;
}

export interface Survey extends PassPlan {
  snapshot: Snapshot;
}

/** What no watch reports, such as a kind that has appeared, is looked for again after this long. */
const GAP_RECHECK = 3000;

/** Reads what the claim concerns. */
export function snapshotFor({ cluster, install, claim, memory }: ClusterClaim, source: Source): Promise<Snapshot> {
  const owner = ownerOf(claim, install);
  return gather(cluster, source, {
    targets: claim.targets,
    scopes: claim.mode === 'place' ? memory.scopes : [...memory.scopes, ...scopesOf(claim)],
    matters: (scaler) => isInvolved({ scaler }, owner),
    namespaceAnnotations: claim.type === 'policy' && (claim.mode === 'place' || claim.mode === 'maintain'),
  });
}

/** Reads what the claim concerns, and plans a pass. It writes nothing but Warning events. */
export async function survey(clusterClaim: ClusterClaim, source: Source, isRepeat: boolean = false): Promise<Survey> {
  const { install, limits, claim, memory } = clusterClaim;
  const snapshot = await snapshotFor(clusterClaim, source);
  const context = {
    install,
    limits,
    now: Math.max(now(), claim.edge ?? 0),
    waits: memory.waits,
    written: isRepeat ? ('maybe' as const) : undefined,
  };
  const plan = planPass(snapshot, claim, context);
  warnOfMalformedWakes(clusterClaim, snapshot, plan);
  return { ...plan, snapshot };
}

/** The caches, once they have seen what earlier passes wrote, perhaps on another worker. */
export async function caughtUpSource(
  { cluster, claim, memory }: ClusterClaim,
  observer: Observer,
  followsPods?: () => boolean,
): Promise<Source> {
  const catchUps = memory.written.map(async ({ apiVersion, kind, namespace, version }) => {
    try {
      const [known] = await kindsNamed(cluster, kind, apiVersion);
      if (known !== undefined) await observer.catchUp(known.view, namespace, version);
    } catch (error) {
      // The survey meets the same failure, and reports it.
      if (!(error instanceof KubetideError)) throw error;
    }
  });
  await Promise.all(catchUps);
  return cachedSource(cluster, observer, { workflow: claim.owner, followsPods });
}

/** Surveys the claim at each change of the cluster, until `judge` has an answer. */
export function surveyUntil<T>(
  clusterClaim: ClusterClaim,
  signal: AbortSignal,
  judge: (found: Survey) => T | undefined,
  deadline: number,
  needsPods: (found: Survey) => boolean = () => true,
): Promise<T> {
  return clusterClaim.cluster.observe(signal, async (observer) => {
    let followsPods = true;
    const source = await caughtUpSource(clusterClaim, observer, () => followsPods);
    for (;;) {
      const started = performance.now();
      const found = await survey(clusterClaim, source);
      followsPods = needsPods(found);
      const answer = judge(found);
      if (answer !== undefined) return answer;
      const recheck = Math.min(
        deadline,
        nextRecheck(found.tasks, now()),
        found.snapshot.gaps.length > 0 ? now() + GAP_RECHECK : Infinity,
      );
      // However busy the cluster, surveys take a small share of the worker's time.
      const rest = Math.min(2000, 20 + 10 * (performance.now() - started));
      await Promise.all([observer.nextChange(toLocalTime(recheck)), delay(rest, undefined, { signal })]);
    }
  });
}

/** Returns when a pass would leave something else undone than the last one did, or at `retryAt`. */
export async function awaitDrift(
  clusterClaim: ClusterClaim,
  fingerprint: string,
  retryAt: number,
  signal: AbortSignal,
): Promise<void> {
  const { claim, install } = clusterClaim;
  const isOutdated = (): boolean => now() >= (claim.validUntil ?? Infinity);
  const judge = (found: Survey): true | undefined =>
    isOutdated() ||
    now() >= retryAt ||
    fingerprintOf(found, claim, ownerOf(claim, install)) !== fingerprint ||
    undefined;
  await surveyUntil(clusterClaim, signal, judge, retryAt, ({ tasks }) => tasks.some(isWaiting));
  // The workflow's own timer has the next claim, and cancels this.
  if (isOutdated()) await delay(2 ** 31 - 1, undefined, { signal });
}

function warnOfMalformedWakes({ cluster, claim }: ClusterClaim, { namespaces }: Snapshot, { tasks }: PassPlan): void {
  if (claim.type !== 'policy') return;
  const check = (object: ObjectRef & Pick<Scalable, 'uid' | 'wakeUntil'>): void => {
    const reading = object.wakeUntil && readWakeUntil(object.wakeUntil, claim.policy);
    if (reading === undefined || !('problem' in reading)) return;
    cluster.events.record({
      object,
      type: 'Warning',
      reason: 'InvalidWakeUntil',
      message: reading.problem,
      key: reading.problem,
    });
  };
  const selected = tasks.filter((task) => task.selected);
  for (const { group } of selected) membersOf(group).forEach(check);
  for (const name of new Set(selected.map(({ subject }) => subject.namespace))) {
    const namespace = namespaces.get(name);
    if (namespace !== undefined) check({ ...namespace, apiVersion: 'v1', kind: 'Namespace', namespace: name });
  }
}
