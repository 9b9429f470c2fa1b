import type { Command } from '@commander-js/extra-typings';
import pLimit from 'p-limit';
import type { Kubetide } from '../../client/kubetide.ts';
import { isFailure, toFailure } from '../../domain/errors.ts';
import type { PolicyStatus } from '../../domain/policies/state.ts';
import { placedTargets } from '../../domain/policies/status.ts';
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
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide status', 'kubetide status shop'))
    .action((name, { output }) =>
      withWorker(async (kubetide) => {
        if (name !== undefined) {
          const view = await viewOf(kubetide, await kubetide.policies.status(name));
          return print(view, output, () => policyLines(view));
        }
        const overview = await overviewOf(kubetide);
        print(overview, output, () => overviewLines(overview));
        if (overview.failing.length > 0) process.exitCode = EXIT.partlyDone;
      }),
    );
}

async function viewOf(kubetide: Kubetide, status: PolicyStatus): Promise<PolicyView> {
  const selection = selectionOf(await kubetide.inspect(placedTargets(status), `policy/${status.name}`));
  const problems = [...status.problems, ...selection.problems];
  return { ...status, ...selection, problems: [...new Map(problems.map((one) => [one.message, one])).values()] };
}

async function overviewOf(kubetide: Kubetide): Promise<Overview> {
  const { workflows, policies, changes } = kubetide;
  const [listed, ids, stuck] = await Promise.all([policies.list(), changes.list(), workflows.stuck()]);
  const failing = new Map(stuck.map((id) => [id, 'its tasks keep failing: see the workflow in the Temporal UI']));
  for (const { name, error } of listed) if (error) failing.set(`policy/${name}`, error.message);

  const views = await pLimit(8).map(
    listed.flatMap(({ status }) => status ?? []),
    (status) => viewOf(kubetide, status),
  );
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
