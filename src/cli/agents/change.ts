import { Option, type Command } from '@commander-js/extra-typings';
import type { Kubetide } from '../../client/kubetide.ts';
import { CHANGE_IS_KEPT, parseChange, type InstancesResult, type Verb } from '../../domain/agents/change.ts';
import type { AgentRef } from '../../domain/agents/input.ts';
import { KubetideError } from '../../domain/errors.ts';
import { plural, printable, truncate } from '../../domain/text.ts';
import { nameIds } from '../../domain/agents/audit.ts';
import type { InstanceSettings } from '../../domain/agents/instance-settings.ts';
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
  add: {
    description: "Add instances to an agent's set",
    examples: ['add tenant initech --reason "signed up"', 'add tenant initech --env PLAN=gold --wait'],
  },
  remove: {
    description: "Take instances out of an agent's set",
    examples: ['remove tenant globex -n shop', 'remove tenant globex --delete-volumes --wait'],
  },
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
      .addOption(
        new Option('--env <NAME=VALUE>', 'a variable of these instances; with --label, it replaces their settings')
          .argParser(collect)
          .hideHelp(verb === 'remove'),
      )
      .addOption(
        new Option('--label <KEY=VALUE>', 'a label of their pods').argParser(collect).hideHelp(verb === 'remove'),
      )
      .addOption(
        new Option('--clear-settings', 'take their own variables and labels away')
          .conflicts(['env', 'label'])
          .hideHelp(verb === 'remove'),
      )
      .addOption(
        new Option('--delete-volumes', 'delete their volume claims too, and so their data').hideHelp(verb !== 'remove'),
      )
      .option('--wait', 'wait until new pods are Ready and unwanted ones are gone')
      .addOption(namespaceOption())
      .addOption(oneContextOption())
      .addOption(byOption())
      .addOption(reasonOption())
      .option('--timeout <duration>', 'how long to wait for the cluster; the set is kept either way', '2m')
      .addOption(outputOption())
      .addHelpText('after', examples(...HELP[verb].examples.map((line) => `kubetide agents ${line}`)));
    command.action(
      async (agent, typed, { filename = [], none = false, timeout, output, wait, deleteVolumes, ...flags }) => {
        const target = agentFrom(agent, flags);
        const instances = [...typed, ...(await readIds(filename))];
        if (none && (verb !== 'set' || instances.length > 0)) {
          throw new KubetideError('InvalidInput', '--none goes only with "set", and with no ids');
        }
        // An empty shell variable must not scale an agent to zero.
        if (!none && typed.length + filename.length === 0) {
          throw new KubetideError(
            'InvalidInput',
            `give at least one id${verb === 'set' ? ', or --none for zero' : ''}`,
          );
        }
        const message = { instances, timeout, settings: settingsFrom(flags), deleteVolumes, ...attributionFrom(flags) };
        parseChange(verb, message);
        const result = await withWorker((kubetide) =>
          explainingDelay(kubetide, target, kubetide.agents[verb]({ ...target, ...message, wait })).catch(
            (error: unknown) => keptAnyway(error, kubetide, target),
          ),
        );
        print(result, output, () => [printable(`${target.namespace}/${target.agent}: ${describe(result)}`)]);
        if (result.unmatched) warn(`the set did not have ${nameIds(result.unmatched)}`);
        if (result.outcome !== 'agreed') process.exitCode = EXIT.partlyDone;
      },
    );
  }
}

function settingsFrom({
  env,
  label,
  clearSettings,
}: {
  env?: string[];
  label?: string[];
  clearSettings?: true;
}): InstanceSettings | undefined {
  if ((env ?? label ?? clearSettings) === undefined) return undefined;
  return { env: env && pairsOf('--env', env), labels: label && pairsOf('--label', label) };
}

function pairsOf(flag: string, texts: readonly string[]): Record<string, string> {
  const pairs = texts.map((text) => {
    const [name = '', ...value] = text.split('=');
    if (value.length === 0)
      throw new KubetideError('InvalidInput', `${flag} ${truncate(text, 60)}: must be NAME=VALUE`);
    return [name, value.join('=')] as const;
  });
  return Object.fromEntries(pairs);
}

/** A blocked agent has taken the change, so the command is partly done, and has not failed. */
async function keptAnyway(error: unknown, kubetide: Kubetide, target: AgentRef): Promise<InstancesResult> {
  if (!(error instanceof KubetideError) || !error.message.endsWith(CHANGE_IS_KEPT)) throw error;
  return { outcome: 'pending', count: (await kubetide.agents.overview(target)).count, problem: error.message };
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
  return `the set of ${instances} is kept, but the cluster does not have it yet${problem ? `: ${problem}` : ''}`;
}
