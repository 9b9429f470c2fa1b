import type { Command } from '@commander-js/extra-typings';
import { overlay } from '../../domain/autoscaler/any-case.ts';
import { unlessNotFound } from '../../domain/errors.ts';
import { withWorker } from '../support/connect.ts';
import { examples, outputOption } from '../support/options.ts';
import { print } from '../support/output.ts';
import { namespaceFrom, namespaceOption, oneContextOption, whereFrom } from '../support/where.ts';
import { autoscalerTable, warnUnlessRunning } from './render.ts';

export function defineGet(parent: Command): void {
  parent
    .command('get')
    .description('Show one autoscaler. With -o, print a document that can be applied again')
    .argument('<name>', "the autoscaler's name")
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('kubetide autoscaler get web -n shop', 'kubetide autoscaler get web -n shop -o yaml'),
    )
    .action((name, flags) =>
      withWorker(async ({ autoscalers }) => {
        const where = whereFrom(flags);
        const [autoscaler, loop] = await Promise.all([
          autoscalers.get({ ...where, namespace: namespaceFrom(flags), name }),
          autoscalers.status(where).catch(unlessNotFound),
        ]);
        print(overlay(autoscaler.document, { status: autoscaler.status }), flags.output, () =>
          autoscalerTable([autoscaler], loop),
        );
        warnUnlessRunning(loop);
      }),
    );
}
