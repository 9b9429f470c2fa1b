import type { Command } from '@commander-js/extra-typings';
import { withWorker } from '../../support/connect.ts';
import { EXIT } from '../../support/exit.ts';
import { examples, outputOption, wholeNumber } from '../../support/options.ts';
import { print, table, warn } from '../../support/output.ts';

export function defineFind(command: Command): void {
  command
    .argument('<query>', 'NAME, NAMESPACE/NAME or CLUSTER/NAMESPACE/NAME')
    .option('--limit <count>', 'stop at this many', wholeNumber)
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide hpa find search', 'kubetide hpa find shop/search --limit 1'))
    .action(async (query, { limit, output }) => {
      const search = await withWorker(({ hpas }) => hpas.find({ query, limit }));
      const rows = search.results.map(({ cluster, context, namespace, name, sizing, holds }) => [
        cluster,
        context,
        namespace,
        name,
        sizing.minReplicas,
        sizing.maxReplicas,
        sizing.currentReplicas,
        holds.length,
      ]);
      print(search, output, () =>
        table(['CLUSTER', 'CONTEXT', 'NAMESPACE', 'NAME', 'MIN', 'MAX', 'REPLICAS', 'HOLDS'], rows),
      );
      for (const { cluster, message } of search.partialFailures) warn(`${cluster} was not searched: ${message}`);
      if (search.partialFailures.length > 0) process.exitCode = EXIT.partlyDone;
    });
}
