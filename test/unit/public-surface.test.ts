// Users depend on every line of the fixture. A release may add lines, and must never change or remove one.
// A new field of an input must be optional. test/e2e/messages.test.ts pins each workflow's messages.
// To add lines: npm run build && npx vitest run test/unit/public-surface.test.ts --update
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { buildProgram } from '../../src/cli/program.ts';
import * as workflows from '../../src/exports/workflows.ts';
import * as bundled from '../../src/workflows/index.ts';
import { publicTypeLines } from '../support/public-types.ts';

function linesOf(command, parent: string): string[] {
  const path = `${parent} ${command.name()}`;
  const choices = ({ argChoices }) => (argChoices ? ` (${argChoices.join(', ')})` : '');
  const positional = command.registeredArguments.map(
    (one) => `${one.required ? ' <argument>' : ' [argument]'}${one.variadic ? '...' : ''}${choices(one)}`,
  );
  return [
    // Whoever passed one argument can still do so once the command takes several.
    ...new Set([path + positional.join(''), path + positional.join('').replaceAll('...', '')]),
    ...command.options.map((one) => `${path} ${one.flags}${choices(one)}${one.envVar ? ` $${one.envVar}` : ''}`),
    ...command.commands.flatMap((child) => linesOf(child, path)),
  ];
}

test('the public surface is as it was released', async () => {
  const programs = await Promise.all(COMMANDS.map(({ name }) => buildProgram([name])));
  const lines = [
    ...publicTypeLines(),
    ...Object.keys(bundled).map((name) => `workflow ${name}`),
    ...programs.flatMap((program, index) => linesOf(program.commands[index], 'kubetide')),
  ];
  await expect(`${lines.toSorted().join('\n')}\n`).toMatchFileSnapshot('../fixtures/public-surface.txt');
});

test("a team's own bundle gets every workflow, under the name that starts it as a child", () => {
  const names = Object.entries(workflows).map(([key, { name }]) => `${key} ${name}`);
  expect(names.toSorted()).toEqual(
    Object.keys(bundled)
      .map((key) => `${key} ${key}`)
      .toSorted(),
  );
});
