import type { Command } from '@commander-js/extra-typings';
import type { TargetRef } from '../../client/inspect/targets.ts';
import { isFailure } from '../../domain/errors.ts';
import { explanationOf, foundIn, type Explanation } from '../../domain/inspect/explanation.ts';
import type { Sizes } from '../../domain/holds/claim.ts';
import { describeSizes } from '../../domain/holds/results.ts';
import { printable } from '../../domain/text.ts';
import { nextScheduleChange, scheduleLines } from '../schedules/explain.ts';
import { withWorker } from '../support/connect.ts';
import { objectRef } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { describeOwnSize, holdLines } from './hold-lines.ts';
import { print, warn } from '../support/output.ts';
import { when } from '../support/time.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../support/where.ts';

export function define(command: Command): void {
  command
    .argument('<KIND/NAME>', 'a workload, an HPA, a ScaledObject or a CronJob', objectRef)
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide explain deploy/checkout -n shop', 'kubetide explain hpa/search -n shop -o json'),
    )
    .action(async (object, flags) => {
      const ref = { ...whereFrom(flags), namespace: namespaceFrom(flags), ...object };
      const targets = await withWorker((kubetide) => kubetide.explain(ref)).catch((error: unknown) => {
        if (!isFailure(error, 'Unavailable')) throw error;
        warn(
          `${error.message}. This answer comes from your kubeconfig instead, and does not know the policies' windows.`,
        );
        return explainDirectly(ref);
      });
      print({ targets }, flags.output, () =>
        targets.flatMap((target, index) => [...(index > 0 ? [''] : []), ...linesOf(target)]),
      );
    });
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
  return [
    `${kind}/${name} in ${namespace}, cluster ${cluster}${partner ? `, with ${partner}` : ''}`,
    `Size:      ${describeSize(size)}`,
    ...(pods ? [`Pods:      ${pods.ready} of ${pods.wanted} are Ready`] : []),
    ...(holds.length === 0
      ? ['Held by:   nothing, so this is its own size']
      : [`Own size:  ${describeOwnSize(baseline)}`, ...holdLines(holds)]),
    ...(policies?.length ? [`Policies:  ${policies.join(', ')}`] : []),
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
