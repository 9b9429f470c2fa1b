import pLimit from 'p-limit';
import type { Claim, PassReport, TargetResult, TargetRule } from '../../domain/holds/claim.ts';
import { NO_MEMORY } from '../../domain/holds/results.ts';
import type { Limits } from '../../domain/limits.ts';
import { fitting, jsonBytes } from '../../domain/payload.ts';
import { WriteSampler } from '../../domain/policies/dry-run.ts';
import {
  FAILURES_BYTES,
  firstBatch,
  type ClusterAnswer,
  type ClusterRequest,
  type DryRunResult,
  type DryRunWork,
} from '../../domain/policies/inspection.ts';
import type { Preview, PreviewWork } from '../../domain/policies/preview.ts';
import { sizeChangesIn } from '../../domain/policies/size-changes.ts';
import type { Cluster } from '../client/cluster.ts';
import { readAndPlan } from '../holds/observe.ts';
import { runPass } from '../holds/pass.ts';
import { cachedSource } from '../holds/source.ts';
import { inspect } from '../inspect/targets.ts';
import { policyOutlooks } from '../readiness/outlook.ts';

interface Inspector {
  cluster: Cluster;
  install: string;
  limits: Limits;
  signal: AbortSignal;
}

const POLICIES_AT_ONCE = 8;

/** Answers the first requests, as many as fit in `bytes`. Nothing is written. */
export async function inspectPolicies(
  inspector: Inspector,
  requests: readonly ClusterRequest[],
  bytes: number,
): Promise<ClusterAnswer[]> {
  const { cluster, limits, signal } = inspector;
  const cached = requests.length > POLICIES_AT_ONCE;
  const laterWrites = new WriteSampler('later');
  const outlookOf = policyOutlooks(inspector);
  let room = bytes;
  const answers = await pLimit(POLICIES_AT_ONCE).map(requests, async ({ index, dryRun, preview, ...request }) => {
    if (room <= 0) return [];
    const found = await inspect(cluster, { ...request, cached }, limits, signal);
    const outlook =
      dryRun?.spec && (await outlookOf({ workflow: dryRun.claim.owner, spec: dryRun.spec }, request.targets));
    const answer = {
      ...found,
      index,
      profiles: request.bytes === 0 ? [] : found.profiles,
      dryRun: dryRun && { ...(await checkWrites(inspector, request.targets, dryRun, laterWrites)), outlook },
      preview: preview && (await previewIn(inspector, request.targets, preview)),
    };
    room -= jsonBytes(answer);
    return [answer];
  });
  return firstBatch(answers.flat(), bytes);
}

/** Plans the pass that the policy would make now. Without an order, it shows the sizes that all targets end at. */
function previewIn(
  { signal, ...clusterClaim }: Inspector,
  rules: readonly TargetRule[],
  work: PreviewWork,
): Promise<Preview> {
  const { cluster } = clusterClaim;
  const claim = { ...work.claim, targets: rules.map((rule) => ({ ...rule, order: undefined })) };
  const memory = { ...NO_MEMORY, scopes: work.former.find(({ context }) => context === cluster.context)?.scopes ?? [] };
  return cluster.observe(signal, async (observer) =>
    sizeChangesIn(
      cluster.context,
      await readAndPlan({ ...clusterClaim, claim, memory }, cachedSource(cluster, observer)),
    ),
  );
}

/** Makes the passes that the policy would make, as dry runs. */
async function checkWrites(
  { signal, ...clusterClaim }: Inspector,
  rules: readonly TargetRule[],
  { claim, checksNow, later }: DryRunWork,
  laterWrites: WriteSampler,
): Promise<DryRunResult> {
  // An order would keep all but its first targets from being checked.
  const targets = rules.map((rule) => ({ ...rule, order: undefined }));
  const pass = (holds: Claim['holds'], { picks }: WriteSampler): Promise<PassReport> =>
    runPass(
      { ...clusterClaim, claim: { ...claim, targets, holds }, memory: NO_MEMORY },
      { signal, dryRun: true, only: picks },
    );
  const now = checksNow ? await pass(claim.holds, new WriteSampler('now')) : undefined;
  const failedLater: DryRunResult['failedLater'] = [];
  for (const hold of later) {
    const failed = failedIn(await pass([hold], laterWrites));
    if (failed.length > 0) laterWrites.forget();
    failedLater.push(...failed.map((target) => ({ ...target, window: hold.id })));
  }
  return {
    failedNow: now ? fitting(failedIn(now), FAILURES_BYTES) : [],
    failedLater: fitting(failedLater, FAILURES_BYTES),
    problems: now?.problems ?? [],
  };
}

function failedIn({ targets }: PassReport): TargetResult[] {
  return targets.filter(({ outcome }) => outcome === 'failed');
}
