// Reading many policies' targets at once, for `status`, `plan` and `apply`. The workflow `inspectPolicies` does it.
import type { Failure } from '../errors.ts';
import type { Claim, TargetResult, TargetRule } from '../holds/claim.ts';
import type { Owner } from '../holds/hold.ts';
import type { FleetInspection, Inspection } from '../inspect/inspection.ts';
import { mergeProfiles } from '../inspect/load.ts';
import { fitting, jsonBytes } from '../payload.ts';
import { joinOutlooks, type Outlook, type RisingSpec } from '../readiness/state.ts';
import type { ClusterRef } from '../where.ts';
import type { Placement } from './placement.ts';
import { joinPreviews, NOTHING_CHANGES, type Preview, type PreviewWork } from './preview.ts';
import type { Policy, PolicyTarget } from './schema.ts';

/** Of the targets that one inspection lists, and of a batch of inspections. It is below what Temporal warns about. */
export const INSPECTION_BYTES = 400_000;
export const MOST_IN_BATCH = 500;

/** What a caller wants to know of one policy. */
export interface PolicyRequest {
  /** A policy to check as `apply` would, with the `home` of the running one that it replaces. */
  policy?: Policy;
  home?: string;
  /** In its place: the targets of a running policy, and the id of its workflow. */
  targets?: PolicyTarget[];
  holder?: string;
  read: 'nothing' | 'totals' | 'targets';
  /** The windows whose writes the API server is to check. */
  dryRun?: 'all' | 'later';
  /** Asks what would change size now, given the running version's targets. With no `policy`, `holder` is deleted. */
  preview?: { former: PolicyTarget[] };
}

export type PolicyInspection =
  | { refusal: Failure }
  | { refusal?: never; inspection: FleetInspection; dryRun: DryRunResult; preview: Preview };

/** What the API server and the worker's limits would refuse. The lists of targets are cut to a few. */
export interface DryRunResult {
  failedNow: TargetResult[];
  failedLater: Array<TargetResult & { window: string }>;
  /** Failures that belong to no one object. */
  problems: Failure[];
  outlook?: Outlook;
}

export const NOTHING_REFUSED: DryRunResult = { failedNow: [], failedLater: [], problems: [] };

/** The work for one policy that is the same in each of its clusters. */
export interface PolicyWork {
  /** The holds of all its windows, for what to warn about. */
  holds: Claim['holds'];
  holder?: Owner;
  /** How large each cluster's list of targets may be. */
  bytes: number;
  dryRun?: DryRunWork;
  preview?: PreviewWork;
}

export interface DryRunWork {
  /** The policy's claim now, without its targets. */
  claim: Claim;
  checksNow: boolean;
  /** A hold for each window that is still to come. */
  later: Claim['holds'];
  /** For whether its rises will fit. */
  spec?: RisingSpec;
}

export type AdmittedRequest =
  | { refusal: Failure }
  | { refusal?: never; placements: Placement[]; problems: Failure[]; work: PolicyWork };

export type ClusterRequest = PolicyWork & { index: number; targets: TargetRule[] };
export type ClusterAnswer = Inspection & { index: number; dryRun?: DryRunResult; preview?: Preview };

/** The first items, as many as fit in one batch, and always at least one. */
export function firstBatch<Item>(
  items: readonly Item[],
  bytes: number = INSPECTION_BYTES,
  sizeOf?: (item: Item) => number,
): Item[] {
  return items.slice(0, Math.max(1, fitting(items.slice(0, MOST_IN_BATCH), bytes, sizeOf).length));
}

/** How much of the history a request takes up, given that each of its clusters is sent the work. */
export function bytesOfRequest(request: AdmittedRequest): number {
  return (
    jsonBytes(request) + (request.refusal ? 0 : Math.max(0, request.placements.length - 1) * jsonBytes(request.work))
  );
}

export function requestsByCluster(
  admitted: readonly AdmittedRequest[],
): Array<{ cluster: ClusterRef; requests: ClusterRequest[] }> {
  const byContext = new Map<string, { cluster: ClusterRef; requests: ClusterRequest[] }>();
  for (const [index, request] of admitted.entries()) {
    if (request.refusal) continue;
    for (const { cluster, targets } of request.placements) {
      const entry = byContext.get(cluster.context) ?? { cluster, requests: [] };
      byContext.set(cluster.context, entry);
      entry.requests.push({ ...request.work, index, targets });
    }
  }
  return [...byContext.values()];
}

/** Joins the clusters' answers, for the first requests that all of their clusters had room for. */
export function joinAnswers(
  admitted: readonly AdmittedRequest[],
  answers: ReadonlyMap<string, ClusterAnswer[] | Failure>,
  stamp: Pick<FleetInspection, 'at' | 'install'>,
): PolicyInspection[] {
  const joined: PolicyInspection[] = [];
  for (const [index, request] of admitted.entries()) {
    const one = request.refusal ? request : joinOne(request, index, answers, stamp);
    if (one === undefined) break;
    joined.push(one);
  }
  return firstBatch(joined);
}

function joinOne(
  { placements, problems }: { placements: Placement[]; problems: Failure[] },
  wanted: number,
  answers: ReadonlyMap<string, ClusterAnswer[] | Failure>,
  stamp: Pick<FleetInspection, 'at' | 'install'>,
): PolicyInspection | undefined {
  const inspection: FleetInspection = { ...stamp, clusters: [], profiles: [], problems: [...problems] };
  const dryRuns: DryRunResult[] = [];
  const previews: Preview[] = [];
  for (const cluster of placements.map(({ cluster }) => cluster.context).toSorted()) {
    const ofCluster = answers.get(cluster) ?? [];
    if (!Array.isArray(ofCluster)) {
      inspection.problems.push(ofCluster);
      previews.push({ ...NOTHING_CHANGES, problems: [ofCluster] });
      continue;
    }
    const answer = ofCluster.find(({ index }) => index === wanted);
    if (answer === undefined) return undefined;
    const { index: _index, profiles, dryRun = NOTHING_REFUSED, preview = NOTHING_CHANGES, ...found } = answer;
    inspection.profiles = mergeProfiles([...inspection.profiles, ...profiles]);
    inspection.clusters.push({ cluster, ...found });
    dryRuns.push(dryRun);
    previews.push(preview);
  }
  const dryRun = {
    failedNow: fitting(
      dryRuns.flatMap(({ failedNow }) => failedNow),
      FAILURES_BYTES,
    ),
    failedLater: fitting(
      dryRuns.flatMap(({ failedLater }) => failedLater),
      FAILURES_BYTES,
    ),
    problems: fitting([...inspection.problems, ...dryRuns.flatMap((one) => one.problems)], FAILURES_BYTES),
    outlook: joinOutlooks(dryRuns.flatMap(({ outlook }) => outlook ?? [])),
  };
  return { inspection, dryRun, preview: joinPreviews(previews) };
}

/** Of each list in a dry run's result. */
export const FAILURES_BYTES = 20_000;
