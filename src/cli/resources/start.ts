// `hpa resize`, `scale` and `wake` through Kubernetes.
import { randomBytes } from 'node:crypto';
import { mergeResults } from '../../domain/changes/change.ts';
import type { ChangeRequest } from '../../domain/changes/input.ts';
import { parseDuration } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import { checkRequest, resourceFor, type NewChange } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { addressOf } from '../../kube/resources/objects.ts';
import { previewChange } from '../../kube/resources/preview.ts';
import { createChange, whoAmI } from '../../kube/resources/requests.ts';
import { confirmIfLarge } from '../changes/confirm.ts';
import type { ChangeFlags } from '../changes/flags.ts';
import { report } from '../changes/report.ts';
import { warn } from '../support/output.ts';
import { withProgress } from '../support/progress.ts';
import { when } from '../support/time.ts';
import { inEachCluster } from './clusters.ts';
import { awaitAnswer, follow } from './follow.ts';
import { requestsIn } from './plan.ts';
import { placeFlags, reportFromEach, shortName, unlessUnapproved, type Done, type ResourceFlags } from './report.ts';

const DRY_RUN =
  "This was a dry run: nothing was changed. It does not know the worker's limits, or what needs an approval.";

/** Creates resources of the same names in each cluster, and returns once the worker has answered. */
export async function startResource(request: ChangeRequest, flags: ChangeFlags): Promise<void> {
  checkRequest(request);
  const suffix = randomBytes(4).toString('hex');
  const changesOf = (parts: readonly ChangeRequest[]): NewChange[] =>
    parts.map((part, index) => resourceFor(part, parts.length === 1 ? suffix : `${suffix.slice(0, 5)}${index}`));
  // The numbers that someone has agreed to are those that are then asked for.
  const plans = new Map<string, ChangeRequest[]>();
  const planIn = async (cluster: Cluster): Promise<ChangeRequest[]> => {
    await checkName(cluster, flags);
    const parts = plans.get(cluster.context) ?? (await requestsIn(cluster, request));
    plans.set(cluster.context, parts);
    return parts;
  };

  const mayAsk = request.type !== 'wake' && !flags.yes;
  if (flags.dryRun || mayAsk) {
    const { values, failed } = await inEachCluster(flags, async (cluster) => {
      const parts = await planIn(cluster);
      await Promise.all(changesOf(parts).map((change) => createChange(cluster, change, { dryRun: true })));
      return Promise.all(parts.map((part) => previewChange(cluster, part)));
    });
    const preview = { holdId: null, until: null, ...mergeResults([failed, ...values.flat()]) };
    if (flags.dryRun) return report(preview, flags, [DRY_RUN]);
    await confirmIfLarge(preview);
  }

  await reportFromEach(flags, async (cluster) => {
    const parts = await planIn(cluster);
    for (const part of parts) await checkExpectation(cluster, part);
    const { wait } = request.input;
    const started = await startAll(cluster, changesOf(parts));
    if (wait === undefined) return started.map((resource) => afterStart(resource, flags));
    return Promise.all(started.map((resource) => awaitPods(cluster, resource, wait, flags)));
  });
}

/** A Resize cannot say which size it expects, so the command looks just before it creates one. */
async function checkExpectation(cluster: Cluster, request: ChangeRequest): Promise<void> {
  if (request.type === 'wake' || request.input.expect === undefined) return;
  const error = (await previewChange(cluster, request)).targets.find((one) => one.error?.type === 'Conflict')?.error;
  if (error !== undefined) throw new KubetideError(error.type, error.message);
}

/** If one is refused, those before it are taken back. */
async function startAll(cluster: Cluster, changes: readonly NewChange[]): Promise<ChangeResource[]> {
  const started: ChangeResource[] = [];
  try {
    for (const change of changes) started.push(await start(cluster, change));
    return started;
  } catch (error) {
    for (const resource of started) {
      if (resource.status.finished?.how === 'Applied') warn(`${shortName(resource)} is permanent, and stays.`);
      else await cluster.api.delete(addressOf(resource), resource.uid);
    }
    throw error;
  }
}

/** The name is the API server's to say, so `--by` can only agree with it. */
export async function checkName(cluster: Cluster, { by }: ResourceFlags): Promise<void> {
  const name = by === undefined ? undefined : await whoAmI(cluster);
  if (name === by) return;
  throw new KubetideError('InvalidInput', `--by: through Kubernetes you act in your own name, ${name ?? 'or in none'}`);
}

/** Deletes a resource that was refused or went unheard, so that it does not start later, to everyone's surprise. */
export async function start(cluster: Cluster, change: NewChange): Promise<ChangeResource> {
  const created = await createChange(cluster, change);
  const waiting = `${shortName(created)} is created. Waiting for the worker.`;
  const [resource, answer] = await withProgress(awaitAnswer(cluster, created), () => Promise.resolve(waiting));
  if (!('failure' in answer)) return resource;
  await cluster.api.delete(addressOf(resource), resource.uid);
  const { type, message } = answer.failure;
  throw new KubetideError(
    type,
    answer.state === 'refused' ? message : `${shortName(resource)} is withdrawn: ${message}`,
  );
}

/** It also waits for an approval. */
async function awaitPods(cluster: Cluster, started: ChangeResource, wait: string, flags: ResourceFlags): Promise<Done> {
  const hasPods = (read: ChangeResource): boolean => conditionOf(read, 'PodsReady')?.status === 'True';
  const isOver = (read: ChangeResource): boolean =>
    read.status.finished !== undefined && conditionOf(read, 'PodsReady') === undefined;
  const { closing, isPartial } = afterStart(started, flags);
  const resource = await withProgress(
    follow(cluster, started, (read) => hasPods(read) || isOver(read), Date.now() + parseDuration(wait)),
    () => Promise.resolve(isPartial ? closing[0] : 'The sizes are set. Waiting for Ready pods.'),
  );
  const done = afterStart(resource, flags);
  const pods = conditionOf(resource, 'PodsReady');
  if (pods?.status !== 'False') return done;
  return { resource, closing: [`After ${wait}: ${pods.message}`, ...done.closing], isPartial: true };
}

export function afterStart(resource: ChangeResource, flags: ResourceFlags): Done {
  const { accepted, finished } = resource.status;
  const revert = `kubetide revert ${shortName(resource)} ${placeFlags(resource, flags)}${flags.via ? ' --via kubernetes' : ''}`;
  const closing =
    finished === undefined && accepted?.until !== undefined
      ? `${resource.kind === 'Wake' ? 'The wake ends' : 'Reverts'} at ${when(accepted.until)}. To end it sooner: ${revert}`
      : `${shortName(resource)}: ${conditionOf(resource, 'Ready')?.message}`;
  return unlessUnapproved({ resource, closing: [closing], isPartial: finished?.failure !== undefined }, flags);
}
