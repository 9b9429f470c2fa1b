import { Option, type Command } from '@commander-js/extra-typings';
import type { Kubetide } from '../../client/kubetide.ts';
import { parseChange, type InstancesResult, type Verb } from '../../domain/agents/change.ts';
import type { AgentRef } from '../../domain/agents/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import { plural, printable } from '../../domain/text.ts';
import { withWorker } from '../support/connect.ts';
import { EXIT } from '../support/exit.ts';
import { attributionFrom, byOption, reasonOption } from '../support/flags.ts';
import { collect, examples, outputOption } from '../support/options.ts';
import { print, warn } from '../support/output.ts';
import { namespaceOption, oneContextOption } from '../support/where.ts';
import { readIds } from './ids-file.ts';
import { agentFrom } from './target.ts';

const HELP: Record<Verb, { description: string; examples: string[] }> = {
  set: {
    description: "Replace an agent's set of instances, and wait until the cluster agrees",
    examples: ['set tenant acme globex -n shop', 'set tenant -f tenants.txt', 'set tenant --none'],
  },
  add: { description: "Add instances to an agent's set", examples: ['add tenant initech --reason "signed up"'] },
  remove: { description: "Take instances out of an agent's set", examples: ['remove tenant globex -n shop'] },
};

/** How long a change may take before the user is told what holds it up. */
const PATIENCE = 2500;

export function defineChanges(parent: Command): void {
  for (const verb of ['set', 'add', 'remove'] as const) {
    const command = parent
      .command(verb)
      .description(HELP[verb].description)
      .argument('<agent>')
      .argument('[ids...]')
      .option('-f, --filename <path>', 'ids, one a line or as a JSON or YAML list; - is standard input', collect)
      .addOption(new Option('--none', 'scale to zero').conflicts('filename').hideHelp(verb !== 'set'))
      .addOption(namespaceOption())
      .addOption(oneContextOption())
      .addOption(byOption())
      .addOption(reasonOption())
      .option('--timeout <duration>', 'how long to wait for the cluster; the set is kept either way', '2m')
      .addOption(outputOption())
      .addHelpText('after', examples(...HELP[verb].examples.map((line) => `kubetide agents ${line}`)));
    command.action(async (agent, typed, { filename = [], none = false, timeout, output, ...flags }) => {
      const target = agentFrom(agent, flags);
      const instances = [...typed, ...(await readIds(filename))];
      if (none && (verb !== 'set' || instances.length > 0)) {
        throw new KubetideError('InvalidInput', '--none goes only with "set", and with no ids');
      }
      // An empty shell variable must not scale an agent to zero.
      if (!none && typed.length + filename.length === 0) {
        throw new KubetideError('InvalidInput', `give at least one id${verb === 'set' ? ', or --none for zero' : ''}`);
      }
      const message = { instances, timeout, ...attributionFrom(flags) };
      parseChange(verb, message);
      const result = await withWorker((kubetide) =>
        explainingDelay(kubetide, target, kubetide.agents[verb]({ ...target, ...message })),
      );
      print(result, output, () => [printable(`${target.namespace}/${target.agent}: ${describe(result)}`)]);
      if (result.outcome !== 'agreed') process.exitCode = EXIT.partlyDone;
    });
  }
}

async function explainingDelay<T>(kubetide: Kubetide, target: AgentRef, change: Promise<T>): Promise<T> {
  let told: string | undefined;
  const explain = async (): Promise<void> => {
    const { state, problem } = await kubetide.agents.overview(target);
    if (problem === undefined || problem.message === told) return;
    told = problem.message;
    warn(`${state}: ${told}`);
  };
  const timer = setInterval(() => void explain().catch(() => undefined), PATIENCE);
  return change.finally(() => clearInterval(timer));
}

function describe({ outcome, count, problem }: InstancesResult): string {
  const instances = plural(count, 'instance');
  if (outcome === 'agreed') return instances;
  if (outcome === 'superseded') return `a later change took the place of this one, and asks for ${instances}`;
  return `the set of ${instances} is kept, but the cluster does not agree yet${problem ? `: ${problem}` : ''}`;
}
