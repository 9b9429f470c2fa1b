import { Option, type Command } from '@commander-js/extra-typings';
import { nameIds } from '../../domain/agents/audit.ts';
import { rolloutSchema } from '../../domain/agents/input.ts';
import { describeProgress, type RolloutStatus } from '../../domain/agents/rollout.ts';
import { printable } from '../../domain/text.ts';
import { validate } from '../../domain/validate.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { attributionFrom, byOption, durationText, reasonOption } from '../support/flags.ts';
import { examples, outputOption, wholeNumber } from '../support/options.ts';
import { print } from '../support/output.ts';
import { withProgress } from '../support/progress.ts';
import { namespaceOption, oneContextOption } from '../support/where.ts';
import { agentFrom } from './target.ts';

export function defineRollout(parent: Command): void {
  parent
    .command('rollout')
    .description('Replace the pods of an older template a few at a time, and stop at the first that fails')
    .argument('<agent>')
    .option('--batch-size <count>', 'how many pods at a time, once the first is Ready', wholeNumber, 3)
    .option('--min-ready <duration>', 'how long a new pod must stay Ready', durationText, '5s')
    .option('--ready-timeout <duration>', 'how long a batch may take to be Ready', durationText, '10m')
    .addOption(new Option('--pause', 'finish the batch under way, and begin no other').conflicts(['resume', 'cancel']))
    .addOption(new Option('--resume', 'go on after a pause').conflicts('cancel'))
    .option('--cancel', 'end the rollout, and leave each pod as it is')
    .addOption(namespaceOption())
    .addOption(oneContextOption())
    .addOption(byOption())
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText('after', examples('kubetide agents rollout tenant -n shop', 'kubetide agents rollout tenant --pause'))
    .action(async (agent, { batchSize, minReady, readyTimeout, pause, resume, cancel, output, ...flags }) => {
      const target = agentFrom(agent, flags);
      const request = { ...target, ...attributionFrom(flags) };
      const input = validate(rolloutSchema, { ...request, batchSize, minReady, readyTimeout });
      const name = `${target.namespace}/${target.agent}`;
      if (cancel) {
        await withWorker(({ agents }) => agents.cancelRollout(target));
        return print(target, output, () => [`${name}: the rollout is cancelled, and each pod stays as it is`]);
      }
      const status = await withWorker(({ agents }) => {
        if (pause) return agents.pauseRollout(request);
        if (resume) return agents.resumeRollout(request);
        return withProgress(agents.rollOut(input), async () => describe(await agents.rolloutStatus(target)));
      });
      print(status, output, () => [printable(`${name}: ${describe(status)}`)]);
      if (status.state === 'failed') process.exitCode = EXIT.partlyDone;
    });
}

function describe(status: RolloutStatus): string {
  const { state, replacing, problem } = status;
  const progress = describeProgress(status);
  if (state === 'failed') return `the rollout has stopped, because ${problem}. ${progress}`;
  return `the rollout is ${state}, with ${progress}${replacing.length > 0 ? `. Replacing ${nameIds(replacing)}` : ''}`;
}
