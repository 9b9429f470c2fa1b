import type { Command } from '@commander-js/extra-typings';
import { KubetideError } from '../../domain/errors.ts';
import { conditionOf } from '../../domain/resources/answer.ts';
import type { ChangeResource } from '../../domain/resources/resource.ts';
import { approveResize } from '../../kube/resources/requests.ts';
import { canAsk, confirm } from '../support/confirm.ts';
import { yesOption } from '../support/flags.ts';
import { examples, outputOption } from '../support/options.ts';
import { namespaceFrom, namespaceOption } from '../support/where.ts';
import { oneAtATime } from './clusters.ts';
import { answered } from './edit.ts';
import { changeNamed, readChange } from './find.ts';
import { follow } from './follow.ts';
import { requestLines } from './lines.ts';
import { reportFromEach, shortName } from './report.ts';
import { afterStart } from './start.ts';
import { requireResources } from './via.ts';

/** How long the worker gets to look at a request that has only just been made. */
const PATIENCE = 10_000;

export function define(command: Command): void {
  command
    .argument('<resize>', "the Resize's name")
    .option('--context <name>', 'a context of your own kubeconfig (default: the current one)')
    .addOption(namespaceOption())
    .addOption(yesOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide approve incident-4711 -n prod-shop'))
    .action(async (name, flags) => {
      await requireResources(flags);
      await reportFromEach(flags, async (cluster) => {
        const namespace = namespaceFrom({ namespace: flags.namespace, context: cluster.context });
        const found = await readChange(cluster, changeNamed(name, namespace) ?? { kind: 'Resize', namespace, name });
        const isSeen = (read: ChangeResource): boolean => conditionOf(read, 'Ready') !== undefined;
        const request = await follow(cluster, found, isSeen, Date.now() + PATIENCE);
        checkAwaitsApproval(request);
        await oneAtATime(async () => {
          console.error(requestLines(request, cluster.context).join('\n'));
          if (!flags.yes && canAsk()) await confirm('This approves it in your name.');
        });
        const done = afterStart(await answered(cluster, await approveResize(cluster, request)), {
          ...flags,
          via: 'kubernetes',
        });
        return [
          { ...done, closing: [...(done.isPartial ? [] : [`${shortName(request)} is approved.`]), ...done.closing] },
        ];
      });
    });
}

function checkAwaitsApproval(request: ChangeResource): void {
  const { reason, message = 'No worker has looked at it.' } = conditionOf(request, 'Ready') ?? {};
  if (reason !== 'AwaitingApproval')
    throw new KubetideError('Conflict', `${shortName(request)} does not wait for an approval. ${message}`);
  if (!request.status.verified)
    throw new KubetideError('Conflict', `${shortName(request)} cannot be approved. ${message}`);
}
