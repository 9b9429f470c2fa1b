import type { Command } from '@commander-js/extra-typings';
import { overlay } from '../../../domain/autoscaler/document.ts';
import { keyOf } from '../../../domain/autoscaler/loop.ts';
import { KubetideError } from '../../../domain/errors.ts';
import { withWorker } from '../../connect.ts';
import { examples, outputOption } from '../../options.ts';
import { print } from '../../render/output.ts';
import { contextOption, namespaceFrom, namespaceOption, whereFrom } from '../../where.ts';
import { autoscalerTable, warnUnlessRunning } from './render.ts';

export function defineGet(parent: Command): void {
  parent
    .command('get')
    .description('Show one autoscaler. With -o, print a document that can be applied again')
    .argument('<name>', "the autoscaler's name")
    .addOption(namespaceOption())
    .addOption(contextOption())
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
          autoscalers.status(where),
        ]);
        print(overlay(autoscaler.document, { status: autoscaler.status }), flags.output, () =>
          autoscalerTable([autoscaler], loop),
        );
        warnUnlessRunning(loop);
      }),
    );
}

export function defineList(parent: Command): void {
  parent
    .command('list')
    .description('List autoscalers, and why any is blocked')
    .addOption(namespaceOption())
    .option('-A, --all-namespaces', 'every namespace')
    .addOption(contextOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler list -n shop', 'kubetide autoscaler list -A -o json'))
    .action((flags) =>
      withWorker(async ({ autoscalers }) => {
        const [where, namespace] = [whereFrom(flags), flags.allNamespaces ? undefined : namespaceFrom(flags)];
        const [all, loop] = await Promise.all([autoscalers.list({ ...where, namespace }), autoscalers.status(where)]);
        const blocks = new Map(loop?.blocked.map(({ autoscaler, ...block }) => [autoscaler, block]));
        const data = {
          running: loop !== undefined,
          autoscalers: all.map((one) => ({ ...one, blocked: blocks.get(keyOf(one)) })),
        };
        const none = `There are no autoscalers${namespace === undefined ? '' : ` in namespace ${namespace}`}.`;
        print(data, flags.output, () => (all.length === 0 ? [none] : autoscalerTable(all, loop)));
        if (all.length > 0) warnUnlessRunning(loop);
      }),
    );
}

export function defineDelete(parent: Command): void {
  parent
    .command('delete')
    .description('Delete an autoscaler. Its target keeps the size that it has')
    .argument('<name>', "the autoscaler's name")
    .addOption(namespaceOption())
    .addOption(contextOption())
    .option('--dry-run', 'say what would be deleted, and delete nothing')
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide autoscaler delete web -n shop'))
    .action((name, flags) =>
      withWorker(async ({ autoscalers }) => {
        const named = { namespace: namespaceFrom(flags), name };
        const query = { ...whereFrom(flags), ...named };
        const found = flags.dryRun ? await autoscalers.exists(query) : (await autoscalers.delete(query)).deleted;
        if (!found) throw new KubetideError('NotFound', `autoscaler ${keyOf(named)} does not exist`);
        print({ ...named, deleted: !flags.dryRun }, flags.output, () => [
          `autoscaler ${keyOf(named)} deleted${flags.dryRun ? ' (dry run)' : ''}`,
        ]);
      }),
    );
}
