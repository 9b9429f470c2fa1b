import type { CommandUnknownOpts, Option } from '@commander-js/extra-typings';
import { buildProgram } from './program.ts';

interface Candidate {
  word: string;
  description: string;
}

/** What may stand in place of the last of `words`. None leaves the shell to offer files. */
export async function complete(words: readonly string[]): Promise<Candidate[]> {
  const typed = words.at(-1) ?? '';
  // Bash splits `--output=json` at the equals sign.
  const before = words.slice(0, -1).filter((word) => word !== '=');
  const place = walk(await buildProgram(before), before);
  const prefix = typed === '=' ? '' : typed;
  return candidatesAt(place, prefix).filter(({ word }) => word.startsWith(prefix));
}

interface Place {
  command: CommandUnknownOpts;
  /** The flag whose value comes next. */
  awaiting?: Option;
  argumentsGiven: number;
}

function walk(program: CommandUnknownOpts, words: readonly string[]): Place {
  return words.reduce<Place>(
    ({ command, awaiting, argumentsGiven }, word) => {
      if (awaiting !== undefined) return { command, argumentsGiven };
      if (word.startsWith('-')) return { command, argumentsGiven, awaiting: flagWithValue(command, word) };
      if (word === 'help' && command.commands.length > 0) return { command, argumentsGiven };
      const child = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
      return child ? { command: child, argumentsGiven: 0 } : { command, argumentsGiven: argumentsGiven + 1 };
    },
    { command: program, argumentsGiven: 0 },
  );
}

function candidatesAt({ command, awaiting, argumentsGiven }: Place, typed: string): Candidate[] {
  if (awaiting !== undefined) return choices(awaiting.argChoices);
  const help = command.createHelp();
  const joined = /^(--[^=]+)=/.exec(typed)?.[1];
  if (joined !== undefined) return choices(flagWithValue(command, joined)?.argChoices, `${joined}=`);
  if (typed.startsWith('-')) {
    return help
      .visibleOptions(command)
      .map(({ long, short, description }) => ({ word: long ?? short ?? '', description }));
  }
  if (command.commands.length === 0) return choices(command.registeredArguments[argumentsGiven]?.argChoices);
  if (argumentsGiven > 0) return [];
  return help
    .visibleCommands(command)
    .map((child) => ({ word: child.name(), description: help.subcommandDescription(child) }));
}

function flagWithValue(command: CommandUnknownOpts, word: string): Option | undefined {
  return command.options.find(({ long, short, required }) => required && (word === long || word === short));
}

function choices(values: readonly string[] = [], prefix = ''): Candidate[] {
  return values.map((value) => ({ word: prefix + value, description: '' }));
}
