import type { Command } from '@commander-js/extra-typings';
import type { FabricStatus } from '../../../domain/agents/registry.ts';
import { plural, printable } from '../../../domain/text.ts';
import { withWorker } from '../../connect.ts';
import { EXIT } from '../../exit.ts';
import { examples, outputOption } from '../../options.ts';
import { print } from '../../render/output.ts';
import { contextOption, namespaceOption } from '../../where.ts';
import { placeFrom } from './target.ts';

export function defineFollow(parent: Command): void {
  parent
    .command('follow')
    .description("Take a namespace's sets from Perper's Fabric, at the worker's --fabric-address")
    .addOption(namespaceOption())
    .addOption(contextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents follow -n perper'))
    .action(async ({ output, ...flags }) => {
      const status = await withWorker((kubetide) => kubetide.agents.follow(placeFrom(flags)));
      print(status, output, () => describeFollower(status));
      if (status.state !== 'following') process.exitCode = EXIT.partlyDone;
    });
}

export function describeFollower({ cluster, namespace, state, problem, agents, refused }: FabricStatus): string[] {
  const detail = problem ?? `${plural(agents.length, 'agent')} with instances`;
  const lines = [
    `Fabric for ${namespace} in ${cluster}: ${state}, ${detail}`,
    ...refused.map((one) => `Left out: ${one}`),
  ];
  return lines.map(printable);
}
