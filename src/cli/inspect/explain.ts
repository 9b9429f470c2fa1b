import type { Command } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import type { TargetRef } from '../../client/inspect/targets.ts';
import { mayBeHoldId, refuseUnlessId } from '../../domain/changes/hold-id.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import type { HeldListing } from '../../domain/inspect/held.ts';
import { explanationOf, foundIn, type Explanation } from '../../domain/inspect/explanation.ts';
import type { Sizes } from '../../domain/holds/claim.ts';
import { describeSizes } from '../../domain/holds/results.ts';
import { describeDiagnosis } from '../../domain/readiness/causes.ts';
import { describeLead } from '../../domain/readiness/leads.ts';
import { printable } from '../../domain/text.ts';
import { nextScheduleChange, scheduleLines } from '../schedules/explain.ts';
import { withWorker } from '../support/connect.ts';
import { objectRef } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { describeOwnSize, holdLines } from './hold-lines.ts';
import { readHeldDirectly } from './read-held.ts';
import { print, warn } from '../support/output.ts';
import { when } from '../support/time.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../support/where.ts';

const MOST_EXPLAINED = 20;

export function define(command: Command): void {
  command
    .argument(
      '<KIND/NAME>',
      "a workload, an HPA, a ScaledObject or a CronJob; or a hold's id, for each of its objects",
      (text) => (mayBeHoldId(text) ? text : objectRef(text)),
    )
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kubetide explain deploy/checkout -n shop',
        'kubetide explain hpa/search -n shop -o json',
        'kubetide explain resize/search/1a2b3c4d',
      ),
    )
    .action(async (object, flags) => {
      const targets =
        typeof object === 'string'
          ? await explainHold(object, flags)
          : await explainObject({ ...whereFrom(flags), namespace: namespaceFrom(flags), ...object });
      print({ targets }, flags.output, () =>
        targets.flatMap((target, index) => [...(index > 0 ? [''] : []), ...linesOf(target)]),
      );
    });
}

function explainObject(ref: TargetRef): Promise<Explanation[]> {
  return withWorker((kubetide) => kubetide.explain(ref)).catch((error: unknown) => {
    warnOfFallback(error);
    return explainDirectly(ref);
  });
}

/** The hold may be in any cluster and namespace, unless the flags say where. */
async function explainHold(id: string, flags: { context?: string; namespace?: string }): Promise<Explanation[]> {
  const query = { ...whereFrom({ context: flags.context ?? '*' }), namespace: flags.namespace, owner: id };
  const explainAll = async (
    { targets, problems }: HeldListing,
    explain: (ref: TargetRef) => Promise<Explanation[]>,
  ): Promise<Explanation[]> => {
    for (const { message } of problems) warn(message);
    if (targets.length === 0) {
      refuseUnlessId(id);
      throw new KubetideError('NotFound', `no object is held by ${id}. "kubetide history ${id}" says what it did.`);
    }
    if (targets.length > MOST_EXPLAINED)
      warn(`these are ${MOST_EXPLAINED} of its ${targets.length} objects; "kubetide holds" lists them all`);
    const refs = targets
      .slice(0, MOST_EXPLAINED)
      .map(({ cluster, namespace, kind, name }) => ({ clientset: cluster, namespace, kind, name }));
    return (await pLimit(5).map(refs, explain)).flat();
  };
  return withWorker(async (kubetide) => explainAll(await kubetide.held(query), (ref) => kubetide.explain(ref))).catch(
    async (error: unknown) => {
      warnOfFallback(error);
      return explainAll(await readHeldDirectly(query), explainDirectly);
    },
  );
}

/** Throws the error, unless it says that Temporal or the workers do not answer. */
function warnOfFallback(error: unknown): void {
  if (!isFailure(error, 'Unavailable')) throw error;
  warn(`${error.message}. This answer comes from your kubeconfig instead, and does not know the policies' windows.`);
}

/** The ledger is on the object, so it can be read when Temporal cannot. */
async function explainDirectly({ namespace, kind, name, ...where }: TargetRef): Promise<Explanation[]> {
  const [{ withOwnClusters }, { inspect }] = await Promise.all([
    import('../support/own-clusters.ts'),
    import('../../kube/inspect/targets.ts'),
  ]);
  const request = { targets: [{ namespace, kinds: [kind], name }], bytes: Infinity };
  const clusters = await withOwnClusters(where, async (cluster, settings) => ({
    cluster: cluster.context,
    ...(await inspect(cluster, request, settings, new AbortController().signal)),
  }));
  return foundIn({ clusters, problems: [] }).map((target) => explanationOf(target, [], Date.now()));
}

function linesOf(target: Explanation): string[] {
  const { cluster, namespace, kind, name, partner, size, baseline, pods, holds, policies, notes, skipped } = target;
  const why = target.notReady ? `: ${describeDiagnosis(target.notReady)}` : '';
  return [
    `${kind}/${name} in ${namespace}, cluster ${cluster}${partner ? `, with ${partner}` : ''}`,
    `Size:      ${describeSize(size)}`,
    ...(pods ? [`Pods:      ${pods.ready} of ${pods.wanted} are Ready${why}`] : []),
    ...(holds.length === 0
      ? ['Held by:   nothing, so this is its own size']
      : [`Own size:  ${describeOwnSize(baseline)}`, ...holdLines(holds)]),
    ...(policies?.length ? [`Policies:  ${policies.join(', ')}`] : []),
    ...(target.leads ?? []).map((one) => `Lead:      ${one.policy}, window ${one.window}: ${describeLead(one)}`),
    ...scheduleLines(target.schedules),
    `Next:      ${describeNext(target)}`,
    ...[...notes, ...(skipped ? [skipped] : [])].map((note) => `Note:      ${note}`),
  ].map((line) => printable(line));
}

function describeNext({ next, schedules }: Explanation): string {
  if (next === null) return nextScheduleChange(schedules) ?? 'no change is due';
  const holders = next.holds.map((hold) => hold.replace(/^(policy\/\S+) /, '$1, window '));
  return `${describeOwnSize(next.size)} at ${when(next.at)}, ${holders.length > 0 ? `held by ${holders.join('; ')}` : 'which is its own size'}`;
}

function describeSize(size: Sizes): string {
  const { replicas, ...bounds } = size;
  if (replicas === undefined || (bounds.min ?? bounds.max) === undefined || bounds.pausedReplicas !== undefined)
    return describeSizes(size);
  return `${replicas}, and its autoscaler's bounds are ${describeSizes(bounds)}`;
}
