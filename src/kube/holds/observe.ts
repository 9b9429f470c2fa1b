// Reads a cluster for a claim and plans a pass: once, or at each change.
import { setTimeout as delay } from 'node:timers/promises';
import { KubetideError } from '../../domain/errors.ts';
import { scopesOf, type Claim, type PassMemory } from '../../domain/holds/claim.ts';
import { ownerOf, planPass, type PassPlan } from '../../domain/holds/pass.ts';
import { isInvolved } from '../../domain/holds/decide.ts';
import { nextEarlyStart } from '../../domain/holds/early-start.ts';
import { nextRecheck } from '../../domain/holds/report.ts';
import type { Snapshot } from '../../domain/holds/select.ts';
import type { Limits } from '../../domain/limits.ts';
import type { Cluster } from '../client/cluster.ts';
import type { Observer } from '../client/observer.ts';
import { now, toLocalTime } from '../clock.ts';
import { gather } from './gather.ts';
import { kindsNamed } from './kinds.ts';
import { cachedSource, type Source } from './source.ts';
import { warnOfMalformedWakes } from './wake-warnings.ts';

/** A claim in one cluster, as one installation sees it. */
export interface ClusterClaim {
  cluster: Cluster;
  install: string;
  limits: Limits;
  claim: Claim;
  memory: PassMemory;
}

/** A plan, with the snapshot that it was made from. */
export interface CurrentPlan extends PassPlan {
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
export async function readAndPlan(
  clusterClaim: ClusterClaim,
  source: Source,
  isRepeat: boolean = false,
): Promise<CurrentPlan> {
  const { install, limits, claim, memory } = clusterClaim;
  const snapshot = await snapshotFor(clusterClaim, source);
  const context = {
    install,
    limits,
    now: Math.max(now(), claim.edge ?? 0),
    waits: memory.waits,
    mandate: memory.mandate,
    written: isRepeat ? ('maybe' as const) : undefined,
  };
  const plan = planPass(snapshot, claim, context);
  warnOfMalformedWakes(clusterClaim.cluster, claim, snapshot, plan);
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
      // Reading the snapshot meets the same failure, and reports it.
      if (!(error instanceof KubetideError)) throw error;
    }
  });
  await Promise.all(catchUps);
  return cachedSource(cluster, observer, { workflow: claim.owner, followsPods });
}

/** Plans anew at each change of the cluster, until `answerFor` has an answer. */
export function replanUntil<T>(
  clusterClaim: ClusterClaim,
  signal: AbortSignal,
  answerFor: (plan: CurrentPlan) => T | undefined,
  deadline: number,
  needsPods: (plan: CurrentPlan) => boolean = () => true,
): Promise<T> {
  return clusterClaim.cluster.observe(signal, async (observer) => {
    let followsPods = true;
    const source = await caughtUpSource(clusterClaim, observer, () => followsPods);
    for (;;) {
      const started = performance.now();
      const earlyStart = nextEarlyStart(clusterClaim.claim, now());
      const plan = await readAndPlan(clusterClaim, source);
      followsPods = needsPods(plan);
      const answer = answerFor(plan);
      if (answer !== undefined) return answer;
      const recheck = Math.min(
        deadline,
        earlyStart,
        nextRecheck(plan.tasks, now()),
        plan.snapshot.gaps.length > 0 ? now() + GAP_RECHECK : Infinity,
      );
      // However busy the cluster, planning takes a small share of the worker's time.
      const rest = Math.min(2000, 20 + 10 * (performance.now() - started));
      await Promise.all([observer.nextChange(toLocalTime(recheck)), delay(rest, undefined, { signal })]);
    }
  });
}
