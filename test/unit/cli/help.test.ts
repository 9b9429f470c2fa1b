import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { COMMANDS } from '../../../src/cli/commands.ts';
import { complete } from '../../../src/cli/complete.ts';
import { buildProgram } from '../../../src/cli/program.ts';

const CLI = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));

const withDescendants = (command) => [command, ...command.commands.flatMap(withDescendants)];
const pathOf = (command) => (command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name());

const programs = await Promise.all(COMMANDS.map(({ name }) => buildProgram([name])));
const commands = programs.flatMap((program, index) => withDescendants(program.commands[index]));

function examplesOf(command): string[] {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return (help.split('\nExamples:\n')[1] ?? '').split('\n').filter((line) => line.includes('kubetide '));
}

/** The words that each `kubetide` in a line of shell is given. */
function invocationsIn(line: string): string[][] {
  const invocations: string[][] = [];
  let current: string[] | undefined;
  for (const word of line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []) {
    if (word.startsWith('#')) break;
    if (/^[|<>&;]+$/.test(word)) current = undefined;
    else if (current) current.push(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
    else if (word === 'kubetide') invocations.push((current = []));
  }
  return invocations;
}

/** Parses as the command line does, and runs nothing. Returns the command that would have run. */
async function parse(words: string[]): Promise<string> {
  const program = await buildProgram(words);
  let reached = '';
  for (const command of withDescendants(program)) {
    command.configureOutput({ writeErr: () => undefined });
    if (command.commands.length === 0) command.action(() => void (reached = pathOf(command)));
  }
  await program.parseAsync(words, { from: 'user' });
  return reached;
}

describe('help', () => {
  test.each(commands.map((command) => [pathOf(command), command]))(
    '%s has examples that parse',
    async (path, command) => {
      const reached = await Promise.all(examplesOf(command).flatMap(invocationsIn).map(parse));
      expect(reached.filter((one) => one.startsWith(path))).not.toEqual([]);
    },
  );

  test('an example with a wrong flag would fail', async () => {
    await expect(parse(['plan', '-f', 'x', '--ofline'])).rejects.toThrow("unknown option '--ofline'");
  });
});

describe('completion', () => {
  test.each([
    ['re', ['resume', 'revert', 'restore']],
    ['help wa', ['wake', 'waker']],
    ['hpa de', ['describe', 'delete']],
    ['hpa resize web --mi', ['--min']],
    ['hpa find web -o ', ['json', 'yaml']],
    ['hpa find web --output=y', ['--output=yaml']],
    ['hpa find web --output = y', ['yaml']],
    ['hpa find web --output =', ['json', 'yaml']],
    ['completion ', ['bash', 'zsh', 'fish']],
    ['completion bash ', []],
    ['plan -f ', []],
    ['nonsense ', []],
  ])('"%s"', async (line, expected) => {
    expect((await complete(line.split(' '))).map(({ word }) => word)).toEqual(expected);
  });

  test('works in bash', () => {
    const script = `kubetide() { "$NODE" "$CLI" "$@"; }; eval "$(kubetide completion bash)"
      COMP_WORDS=(kubetide hpa de) COMP_CWORD=2; _kubetide; echo "\${COMPREPLY[*]}"`;
    const env = { ...process.env, NODE: process.execPath, CLI };
    expect(execFileSync('bash', ['-c', script], { env, encoding: 'utf8' })).toBe('describe delete\n');
  });
});
