import type { Command } from '@commander-js/extra-typings';
import type { FabricStatus } from '../../domain/agents/fabric.ts';
import { plural, printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { namespaceOption, oneContextOption } from '../support/where.ts';
import { placeFrom } from './target.ts';

export function defineFollow(parent: Command): void {
  parent
    .command('follow')
    .description("Take a namespace's sets from Perper's Fabric, at the worker's --fabric-address")
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents follow -n perper'))
    .action(async ({ output, ...flags }) => {
      const input = { ...placeFrom(flags), ...attributionFrom(flags) };
      const status = await withWorker((kubetide) => kubetide.agents.follow(input));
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
