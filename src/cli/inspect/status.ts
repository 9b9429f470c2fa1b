import type { Command } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import type { Kubetide } from '../../client/kubetide.ts';
import { isFailure, KubetideError, toFailure } from '../../domain/errors.ts';
import type { PolicyRequest } from '../../domain/policies/inspection.ts';
import { policyId, type PolicyStatus } from '../../domain/policies/state.ts';
import { placedTargets } from '../../domain/policies/status.ts';
import { isViaKubernetes, viaOption } from '../resources/via.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { policyName } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { overviewLines, policyLines, type Overview, type PolicyView } from './status-lines.ts';
import { selectionOf } from './selection.ts';

export function define(command: Command): void {
  command
    .argument('[policy]', 'show this policy with each of its targets', policyName)
    .addOption(viaOption())
    .option('--context <name>', 'through Kubernetes: a context, or globs with commas (default: the current one)')
    .option('-n, --namespace <name>', 'through Kubernetes: the namespace (default: all that you may list)')
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide status', 'kubetide status shop'))
    .action(async (name, flags) => {
      if (await isViaKubernetes(flags)) return (await import('../resources/status.ts')).status(name, flags);
      const { output, context, namespace } = flags;
      if ((context ?? namespace) !== undefined)
        throw new KubetideError('InvalidInput', '--context and -n need --via kubernetes');
      await withWorker(async (kubetide) => {
        if (name !== undefined) {
          const views = await viewsOf(kubetide, [{ ...(await kubetide.policies.status(name)), name }], 'targets');
          return print(views[0], output, () => views.flatMap(policyLines));
        }
        const overview = await overviewOf(kubetide, output === undefined ? 'totals' : 'targets');
        print(overview, output, () => overviewLines(overview));
        if (overview.failing.length > 0) process.exitCode = EXIT.partlyDone;
      });
    });
}

async function viewsOf(
  { policies }: Kubetide,
  statuses: readonly PolicyStatus[],
  read: PolicyRequest['read'],
): Promise<PolicyView[]> {
  const answers = await policies.inspect(statuses, (status) => ({
    targets: placedTargets(status),
    holder: policyId(status.name),
    read,
  }));
  return answers.map(([status, answer]) => {
    if (answer.refusal) throw new KubetideError(answer.refusal.type, answer.refusal.message);
    const selection = selectionOf(answer.inspection);
    const problems = [...status.problems, ...selection.problems];
    return { ...status, ...selection, problems: [...new Map(problems.map((one) => [one.message, one])).values()] };
  });
}

async function overviewOf(kubetide: Kubetide, read: PolicyRequest['read']): Promise<Overview> {
  const { workflows, policies, changes } = kubetide;
  // The list of policies says itself which of them cannot answer.
  const [listed, ids, stuck] = await Promise.all([policies.list(), changes.list(), workflows.stuck('scalingPolicy')]);
  const failing = new Map(stuck.map((id) => [id, 'its tasks keep failing: see the workflow in the Temporal UI']));
  for (const { name, error } of listed) if (error) failing.set(`policy/${name}`, error.message);

  // A policy is shown under the name in its workflow's id, which is the one that commands take.
  const statuses = listed.flatMap(({ name, status }) => (status ? { ...status, name } : []));
  const views = await viewsOf(kubetide, statuses, read);
  const held = await pLimit(16).map(ids, async (id) => {
    try {
      return [{ id, ...(await changes.status(id)) }];
    } catch (error) {
      if (!isFailure(error, 'NotFound')) failing.set(id, toFailure(error).message);
      return [];
    }
  });
  return { policies: views, changes: held.flat(), failing: [...failing].map(([id, message]) => ({ id, message })) };
}
