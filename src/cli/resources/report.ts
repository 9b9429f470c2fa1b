// Runs a command on a Resize or a Wake in each cluster, and prints the outcome as the way through Temporal does.
import { mergeResults, type ChangeResult, type TargetResults } from '../../domain/changes/change.ts';
import { conditionOf, currentAction, resultsOf } from '../../domain/resources/answer.ts';
import type { ResourceRef } from '../../domain/resources/names.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import { printable } from '../../domain/text.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { hasTrouble, resultLines } from '../holds/result-lines.ts';
import { EXIT } from '../support/exit.ts';
import type { OutputFormat } from '../support/options.ts';
import { print } from '../support/output.ts';
import { when } from '../support/time.ts';
import { inEachCluster } from './clusters.ts';
import type { Via } from './via.ts';

export interface ResourceFlags {
  context?: string;
  namespace?: string;
  via?: Via;
  by?: string;
  reason?: string;
  output?: OutputFormat;
}

/** What became of a command in one cluster. */
export interface Done {
  resource: ChangeResource;
  /** In place of the resource's last action. */
  results?: TargetResults;
  /** The sentences to end with. */
  closing: string[];
  /** It did less than was asked, in a way that its targets do not show. */
  isPartial?: boolean;
}

/** `resize/search-1a2b3c4d`, as kubectl and these commands take it. */
export function shortName({ kind, name }: ResourceRef): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** What a later command needs in order to find the resource. */
export function placeFlags({ namespace }: ResourceRef, { context }: ResourceFlags): string {
  return `-n ${namespace}${context === undefined ? '' : ` --context ${JSON.stringify(context)}`}`;
}

/** `done`, unless the resource waits for an approval or has not had one in time. */
export function unlessUnapproved(done: Done, flags: ResourceFlags): Done {
  const { resource } = done;
  const { approval, verified, finished } = resource.status;
  const ready = conditionOf(resource, 'Ready');
  if (approval === undefined && finished?.how !== 'Lapsed') return done;
  const isWaiting = ready?.reason === 'AwaitingApproval' && verified && resource.spec['requestedBy'] !== undefined;
  const closing =
    isWaiting && approval !== undefined
      ? `${shortName(resource)} needs a second person's approval by ${when(approval.lapsesAt)}: kubetide approve ${resource.name} ${placeFlags(resource, flags)}`
      : `${shortName(resource)}: ${ready?.message}`;
  return { resource, closing: [closing], isPartial: true };
}

export async function reportFromEach(flags: ResourceFlags, work: (cluster: Cluster) => Promise<Done[]>): Promise<void> {
  const { values, failed } = await inEachCluster(flags, async (cluster) =>
    (await work(cluster)).map((one) => ({
      ...one,
      results: one.results ?? resultsOf(currentAction(one.resource), cluster.context, one.resource.namespace ?? ''),
    })),
  );
  const done = values.flat();
  const results = mergeResults([failed, ...done.map((one) => one.results)]);
  const closing = [...new Set(done.flatMap((one) => one.closing))].map((line) => printable(line));
  const resources = done.map(({ resource }) => summaryOf(resource));
  const data = { ...holdOf(done[0]?.resource), ...results, resources };
  print(data, flags.output, () => [...(results.targets.length > 0 ? resultLines(results) : []), ...closing]);
  if (hasTrouble(results.counts) || done.some(({ isPartial }) => isPartial)) process.exitCode = EXIT.partlyDone;
}

function holdOf(resource: ChangeResource | undefined): Pick<ChangeResult, 'holdId' | 'until'> {
  const isHold = resource !== undefined && resource.spec['permanent'] !== true;
  return { holdId: isHold ? shortName(resource) : null, until: resource?.status.accepted?.until ?? null };
}

function summaryOf(resource: ChangeResource): object {
  const { kind, namespace, name, status } = resource;
  const { reason, message } = conditionOf(resource, 'Ready') ?? {};
  return { kind, namespace, name, status: reason, message, workflowId: status.workflowId };
}
