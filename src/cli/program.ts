import { Command, type CommandUnknownOpts } from '@commander-js/extra-typings';
import { VERSION } from '../version.ts';
import { COMMANDS } from './commands.ts';

/** Loads only the commands that `words` name, so that `--help` and offline commands start quickly. */
export async function buildProgram(words: readonly string[]): Promise<CommandUnknownOpts> {
  const program = new Command('kubetide')
    .description('Changes Kubernetes capacity on time, puts it back, and says who did what and why.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride();
  const named = words[0] === 'help' ? words[1] : words[0];
  for (const { name, group, summary, load } of COMMANDS) {
    const command = program.command(name).summary(summary).description(summary).helpGroup(`${group}:`);
    if (name === named) (await load()).define(command);
  }
  return program.commandsGroup('Running kubetide:').helpCommand('help [command]', 'Show the help of a command');
}
