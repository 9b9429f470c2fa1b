import type { Command } from '@commander-js/extra-typings';
import type { Attribution } from '../../domain/attribution.ts';
import { KubetideError } from '../../domain/errors.ts';
import type { TargetResult, TargetRule } from '../../domain/holds/claim.ts';
import { countOutcomes } from '../../domain/holds/results.ts';
import { targetSchema } from '../../domain/policy/target.ts';
import { printable } from '../../domain/text.ts';
import { validate } from '../../domain/validate.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { editGroups, findHeld, type Held } from '../../kube/holds/held.ts';
import { liveSource } from '../../kube/holds/source.ts';
import { EXIT } from '../exit.ts';
import {
  allNamespacesOption,
  attributionFrom,
  byOption,
  objectRef,
  reasonOption,
  scopeFrom,
  selectorOption,
} from '../flags.ts';
import { examples, outputOption } from '../options.ts';
import { withOwnClusters } from '../own-clusters.ts';
import { print } from '../render/output.ts';
import { problemLines, resultLines } from '../render/results.ts';
import { stopOwners } from '../stop-owners.ts';
import { namespaceOption, whereFrom } from '../where.ts';

const EVERY_HOLD = { owner: { install: '', workflow: 'kubetide restore' }, evict: () => true, recover: 'now' } as const;

export function define(command: Command): void {
  command
    .argument('[KIND/NAME]', 'one object', objectRef)
    .option('--all', 'every held object: in every namespace, unless -n names one')
    .option('--context <name>', 'a context of your own kubeconfig, or globs with commas (default: the current one)')
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .addOption(selectorOption())
    .option('--dry-run', 'have the API server check the changes, and store nothing')
    .option('-y, --yes', 'has no effect: restore never asks')
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kubetide restore deploy/checkout -n shop',
        'kubetide restore -n shop',
        'kubetide restore --all --context "*"',
      ),
    )
    .action(async (object, flags) => {
      const { all, allNamespaces, selector, dryRun, output } = flags;
      if ((object ?? all ?? allNamespaces ?? selector ?? flags.namespace) === undefined) {
        throw new KubetideError('InvalidInput', 'say what to restore: KIND/NAME, -n, -l or --all');
      }
      const namespace = all && flags.namespace === undefined ? undefined : scopeFrom(flags) || undefined;
      validate(targetSchema, { namespace: namespace ?? '*', selector, ...object });
      const rule: TargetRule = { namespace, selector, name: object?.name, kinds: object ? [object.kind] : 'all' };
      const who = attributionFrom(flags);

      const outcomes = await withOwnClusters(whereFrom(flags), (cluster) => restore(cluster, rule, who, dryRun));
      const targets = outcomes.flatMap((outcome) => outcome.targets);
      const problems = outcomes.flatMap((outcome) => outcome.problems);
      const result = {
        targets,
        counts: countOutcomes(targets),
        problems,
        owners: [...new Set(outcomes.flatMap(({ owners }) => owners))],
      };
      const summary =
        targets.length > 0 ? resultLines(result) : problems.length === 0 ? ['Nothing is held there.'] : [];
      print(result, output, () => [
        ...result.owners.map((line) => printable(line)),
        ...summary,
        ...problemLines(problems),
      ]);
      if (problems.length + result.counts.failed > 0)
        process.exitCode = targets.length > result.counts.failed ? EXIT.partlyDone : EXIT.failed;
    });
}

async function restore(
  cluster: Cluster,
  rule: TargetRule,
  who: Attribution,
  dryRun?: boolean,
): Promise<Pick<Held, 'problems'> & { targets: TargetResult[]; owners: string[] }> {
  const { groups, problems } = await findHeld(cluster, liveSource(cluster, {}), rule);
  const owners = dryRun ? [] : await stopOwners(groups, who);
  // What the owners have let go of meanwhile fails its guard, is read again, and needs nothing more.
  return { targets: await editGroups(cluster, groups, EVERY_HOLD, who, { dryRun }), problems, owners };
}
