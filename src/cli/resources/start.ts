// `hpa resize`, `scale` and `wake` through Kubernetes.
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { mergeResults, type ChangeResult } from '../../domain/changes/change.ts';
import type { ChangeRequest, ChangeTarget } from '../../domain/changes/input.ts';
import { parseDuration } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import { resourceFor, type NewChange } from '../../domain/resources/request.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import { wellKnownKind } from '../../domain/resources/target-kinds.ts';
import type { Cluster } from '../../kube/client/cluster.ts';
import { groupOf, HPAS, qualifiedName } from '../../kube/client/resource.ts';
import { addressOf } from '../../kube/resources/objects.ts';
import { previewChange } from '../../kube/resources/preview.ts';
import { createChange, whoAmI } from '../../kube/resources/requests.ts';
import { confirmIfLarge } from '../changes/confirm.ts';
import type { ChangeFlags } from '../changes/flags.ts';
import { report } from '../changes/report.ts';
import { withProgress } from '../support/progress.ts';
import { when } from '../support/time.ts';
import { inEachCluster } from './clusters.ts';
import { awaitAnswer, follow } from './follow.ts';
import { placeFlags, reportFromEach, shortName, unlessUnapproved, type Done, type ResourceFlags } from './report.ts';

const DRY_RUN =
  "This was a dry run: nothing was changed. It does not know the worker's limits, or what needs an approval.";

const hpaSchema = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ apiVersion: z.string().default(''), kind: z.string(), name: z.string() }),
  }),
});

/** Creates a resource of the same name in each cluster, and returns once the worker has answered. */
export async function startResource(request: ChangeRequest, flags: ChangeFlags): Promise<void> {
  const suffix = randomBytes(4).toString('hex');
  // What no resource can ask for is refused before anything is read.
  resourceFor(request, suffix);
  const changeIn = async (cluster: Cluster): Promise<NewChange> => {
    await checkName(cluster, flags);
    return resourceFor(await withKindInFull(cluster, request), suffix);
  };

  const mayAsk = request.type !== 'wake' && !flags.yes;
  if (flags.dryRun || mayAsk || ('expect' in request.input && request.input.expect !== undefined)) {
    const preview = await previewInEach(request, flags, changeIn);
    if (flags.dryRun) return report(preview, flags, [DRY_RUN]);
    if (mayAsk) await confirmIfLarge(preview);
  }

  await reportFromEach(flags, async (cluster) => {
    const resource = await start(cluster, await changeIn(cluster));
    const { wait } = request.input;
    return [wait === undefined ? afterStart(resource, flags) : await awaitPods(cluster, resource, wait, flags)];
  });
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

async function previewInEach(
  request: ChangeRequest,
  flags: ChangeFlags,
  changeIn: (cluster: Cluster) => Promise<NewChange>,
): Promise<ChangeResult> {
  const { values, failed } = await inEachCluster(flags, async (cluster) => {
    await createChange(cluster, await changeIn(cluster), { dryRun: true });
    return previewChange(cluster, request);
  });
  return { holdId: null, until: null, ...mergeResults([failed, ...values]) };
}

/** Admission has no discovery, so it takes a custom kind only as PLURAL.GROUP, and cannot see through an HPA. */
async function withKindInFull(cluster: Cluster, request: ChangeRequest): Promise<ChangeRequest> {
  if (request.type !== 'scaleTarget') return request;
  const { namespace, targetOfHpa } = request.input;
  const target = targetOfHpa === undefined ? request.input : await scaledBy(cluster, namespace, targetOfHpa);
  const { kind = '', name } = target;
  const [found] = wellKnownKind(kind) ? [] : await cluster.discovery.resolve(kind);
  const inFull = found === undefined ? wellKnownKind(kind)?.kind : qualifiedName(found);
  return { ...request, input: { ...request.input, targetOfHpa: undefined, kind: inFull, name } };
}

async function scaledBy({ api }: Cluster, namespace: string, name: string): Promise<ChangeTarget> {
  const target = hpaSchema.parse(await api.get({ resource: HPAS, namespace, name })).spec.scaleTargetRef;
  return { kind: [target.kind, groupOf(target.apiVersion)].filter(Boolean).join('.'), name: target.name };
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
