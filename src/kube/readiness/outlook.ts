// What `plan` and a dry run say beforehand: whether each rise will fit, and how early it would start.
import { SECOND } from '../../domain/duration.ts';
import type { Claim, TargetRule } from '../../domain/holds/claim.ts';
import { wantedPods } from '../../domain/holds/group.ts';
import type { Owner } from '../../domain/holds/hold.ts';
import { NO_MEMORY } from '../../domain/holds/results.ts';
import { toIso } from '../../domain/instant.ts';
import type { Limits } from '../../domain/limits.ts';
import { fitting } from '../../domain/payload.ts';
import { rulesOf } from '../../domain/policies/state.ts';
import type { Fit } from '../../domain/readiness/fit.ts';
import { addsPods, growthAt, podsAtSize, type Growth, type Target } from '../../domain/readiness/goals.ts';
import { leadFrom, maxLeadOf } from '../../domain/readiness/leads.ts';
import { risesOf, risesOnApplying } from '../../domain/readiness/rises.ts';
import type { Outlook, RisingSpec } from '../../domain/readiness/state.ts';
import type { Cluster } from '../client/cluster.ts';
import { now } from '../clock.ts';
import { readAndPlan } from '../holds/observe.ts';
import { cachedSource, liveSource } from '../holds/source.ts';
import { estimateStartUps } from './estimates.ts';
import { checkFit, type Findings } from './fit.ts';
import { cachedLimits, liveLimits } from './limits.ts';
import { readRoom, type Room } from './nodes.ts';
import { readSelected } from './targets.ts';

/** A dry run also comes before each large resize, which someone may be making in an incident. */
const PATIENCE = { plan: 20 * SECOND, resize: 2 * SECOND };
const LIST_BYTES = { shortfalls: 10_000, leads: 40_000 };

export interface Previewer {
  cluster: Cluster;
  install: string;
  limits: Limits;
  signal: AbortSignal;
}

/** Gives the outlook of one policy after another. The nodes are read once for all. */
export function policyOutlooks({
  cluster,
  install,
  limits,
  signal,
}: Previewer): (policy: { workflow: string; spec: RisingSpec }, rules: readonly TargetRule[]) => Promise<Outlook> {
  let room: Promise<Room> | undefined;
  const readOnce = (): Promise<Room> => (room ??= readRoom(cluster, PATIENCE.plan, signal));
  return ({ workflow, spec }, rules) =>
    cluster.observe(signal, async (observer) => {
      observer.stopListening();
      const at = now();
      const owner: Owner = { install, workflow };
      const planner = { spec, owner, limits };
      const rises = [...risesOnApplying(spec, at), ...risesOf(spec, at)];
      const targets = (await readSelected(cluster, cachedSource(cluster, observer), { rules, limits })) ?? [];
      const growths = rises.map((rise) => (here: readonly Target[]) => growthAt(planner, rise, here, at));
      const estimating = { planner, orderTimeout: rulesOf(spec).orderTimeout, rises, targets, isWanted: () => true };
      const [findings, startUps] = await Promise.all([
        checkFit({ cluster, limitsIn: cachedLimits(observer), call: { signal } }, targets, growths),
        estimateStartUps(cluster, estimating, { signal }),
      ]);
      const names = rises.map(({ window, dueAt, opens }) => ({
        window,
        at: toIso(dueAt),
        closes: !opens || undefined,
      }));
      const leads = startUps.map((one) => leadFrom(cluster.context, one, maxLeadOf(spec)));
      return { fit: await fitsOf(cluster, findings, names, readOnce), leads: fitting(leads, LIST_BYTES.leads) };
    });
}

/** Of the pass that a resize or a wake would make now. Empty if it adds no pods. */
export async function changeFit({ signal, ...previewer }: Previewer, claim: Claim): Promise<Fit[]> {
  const { cluster } = previewer;
  const call = { signal, priority: 'urgent' as const };
  const { tasks } = await readAndPlan({ ...previewer, claim, memory: NO_MEMORY }, liveSource(cluster, call));
  const growth = tasks.flatMap(({ group, selected, plan, planned = plan?.after }): Growth[] => {
    const { workload } = group;
    if (selected === undefined || planned === undefined || workload?.pods === undefined) return [];
    return [{ group, workload, before: wantedPods(group), after: podsAtSize(group, planned) }];
  });
  if (!growth.some(addsPods)) return [];
  const findings = await checkFit({ cluster, limitsIn: liveLimits(cluster, call), call }, growth, [
    (here) => [...here],
  ]);
  return fitsOf(cluster, findings, [{}], () => readRoom(cluster, PATIENCE.resize, signal));
}

async function fitsOf(
  { context }: Cluster,
  { each, skipped }: Findings,
  names: ReadonlyArray<Pick<Fit, 'window' | 'at' | 'closes'>>,
  readNodes: () => Promise<Room>,
): Promise<Fit[]> {
  const adding = each.map((found, index) => ({ ...names[index], ...found })).filter(({ adds }) => adds.pods > 0);
  if (adding.length === 0) return [];
  const room = await readNodes();
  return adding.map(({ shortfalls, ...fit }) => ({
    cluster: context,
    ...fit,
    free: room.free,
    shortfalls: shortfalls.slice(0, Math.max(1, fitting(shortfalls, LIST_BYTES.shortfalls / adding.length).length)),
    skipped: { quotas: skipped?.message, nodes: room.skipped },
  }));
}
