import type { Command } from '@commander-js/extra-typings';
import { printable } from '../../../domain/text.ts';
import { withWorker } from '../../support/connect.ts';
import { allNamespacesOption, scopeFrom } from '../../support/flags.ts';
import { examples, outputOption } from '../../support/options.ts';
import { holdLines } from '../../inspect/hold-lines.ts';
import { print } from '../../support/output.ts';
import { contextOption, namespaceOption, whereFrom } from '../../support/where.ts';

export function defineDescribe(command: Command): void {
  command
    .argument('<name>', "the HPA's name")
    .addOption(contextOption())
    .addOption(namespaceOption())
    .addOption(allNamespacesOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide hpa describe search -n shop', 'kubetide hpa describe search -A -o json'))
    .action(async (name, flags) => {
      const hpa = await withWorker(({ hpas }) =>
        hpas.describe({ ...whereFrom(flags), namespace: scopeFrom(flags), name }),
      );
      const { sizing, baseline, holds } = hpa;
      print(hpa, flags.output, () =>
        [
          `HPA ${hpa.name} in ${hpa.namespace}, cluster ${hpa.cluster}`,
          `Scales:    ${hpa.target}`,
          `Bounds:    ${sizing.minReplicas} to ${sizing.maxReplicas}`,
          `Replicas:  ${sizing.currentReplicas} now, ${sizing.desiredReplicas} desired`,
          ...(holds.length === 0
            ? []
            : [`Own size:  ${baseline.minReplicas} to ${baseline.maxReplicas}`, ...holdLines(holds)]),
        ].map((line) => printable(line)),
      );
    });
}
