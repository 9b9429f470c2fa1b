import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { namespaceOption, oneContextOption } from '../support/where.ts';
import { agentFrom, placeFrom } from './target.ts';

export function defineStop(parent: Command): void {
  parent
    .command('stop')
    .description('Stop looking after an agent, or following Fabric. Pods stay as they are')
    .argument('[agent]')
    .option('--fabric', 'stop following Fabric in this namespace')
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents stop tenant -n shop', 'kubetide agents stop --fabric -n perper'))
    .action(async (agent, { fabric = false, output, ...flags }) => {
      if (fabric === (agent !== undefined)) throw new KubetideError('InvalidInput', 'give either an agent or --fabric');
      if (agent === undefined) {
        const place = placeFrom(flags);
        await withWorker((kubetide) => kubetide.agents.unfollow(place));
        const { namespace } = place;
        return print({ namespace }, output, () => [
          `${namespace}: no longer following Fabric; the agents keep their last sets`,
        ]);
      }
      const target = agentFrom(agent, flags);
      await withWorker((kubetide) => kubetide.agents.stop(target));
      const { namespace } = target;
      print({ namespace, agent }, output, () => [
        `${namespace}/${agent} is stopped. Its pods stay as they are, and the next set, add or remove starts it again.`,
      ]);
    });
}
