// Users depend on every line of the fixture. A release may add lines, and must never change or remove one.
// To add them: npx vitest run test/unit/public-surface.test.ts --update
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { buildProgram } from '../../src/cli/program.ts';
import { FAILURE_TYPES } from '../../src/domain/errors.ts';
import * as workflows from '../../src/workflows.ts';
import * as bundled from '../../src/workflows/index.ts';

const declarations = (file: string) => readFileSync(new URL(`../../dist/${file}.d.ts`, import.meta.url), 'utf8');
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);

function exportsOf(entry: string) {
  const text = declarations(entry);
  expect(text).not.toContain('export *');
  const listed = matches(text, /^export (?:type )?\{([^}]*)\}/gm).flatMap((list) => matches(list, /(\w+)\s*(?:,|$)/g));
  const declared = matches(text, /^export (?:declare )?(?:const|function|class|interface|type) (\w+)/gm);
  return [...listed, ...declared].map((name) => `export ${entry} ${name}`);
}

/** The methods that the types show, also those of the parts such as `policies`. */
function methodsOf(file: string, prefix: string): string[] {
  const body = /^export declare class [^]*?^\}/m.exec(declarations(file))![0];
  return [
    ...matches(body, /^ {4}(?:static )?(\w+)[(<]/gm).map((name) => `${prefix}.${name}`),
    ...matches(body, /^ {4}readonly (\w+):/gm).flatMap((part) => methodsOf(`client/${part}`, `${prefix}.${part}`)),
  ];
}

function linesOf(command, parent: string): string[] {
  const path = `${parent} ${command.name()}`;
  const choices = ({ argChoices }) => (argChoices ? ` (${argChoices.join(', ')})` : '');
  const positional = command.registeredArguments.map(
    (one) => `${one.required ? ' <argument>' : ' [argument]'}${one.variadic ? '...' : ''}${choices(one)}`,
  );
  return [
    path + positional.join(''),
    ...command.options.map((one) => `${path} ${one.flags}${choices(one)}${one.envVar ? ` $${one.envVar}` : ''}`),
    ...command.commands.flatMap((child) => linesOf(child, path)),
  ];
}

test('the public surface is as it was released', async () => {
  const programs = await Promise.all(COMMANDS.map(({ name }) => buildProgram([name])));
  const lines = [
    ...['index', 'workflows', 'activities'].flatMap(exportsOf),
    ...methodsOf('client', 'client Kubetide'),
    ...Object.keys(bundled).map((name) => `workflow ${name}`),
    ...FAILURE_TYPES.map((type) => `failure ${type}`),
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
