import { expect, test } from 'vitest';
import { runCli } from '../../support/worker.ts';

const PLAN = ['plan', '-f', 'test/fixtures/policies/shop.yaml', '--offline', '--from', '2027-01-04'];
const AS_IF_ON_A_TERMINAL = `--import=data:text/javascript,${encodeURIComponent(
  `import tty from 'node:tty'; import module from 'node:module'; tty.isatty = () => true; module.syncBuiltinESMExports();`,
)}`;

test.each([
  ['a pipe in a pipeline', { CI: 'true' }, false],
  ['a pipe with FORCE_COLOR', { FORCE_COLOR: '1' }, false],
  ['a terminal', { FORCE_COLOR: '1', NODE_OPTIONS: AS_IF_ON_A_TERMINAL }, true],
  ['a terminal with NO_COLOR', { CI: 'true', NO_COLOR: '1', NODE_OPTIONS: AS_IF_ON_A_TERMINAL }, false],
])('colour on %s', async (_, env, isColoured) => {
  const { code, stdout } = await runCli({ NO_COLOR: '', ...env }, PLAN);
  expect(code).toBe(0);
  expect(stdout).toContain('lunch');
  expect(stdout.includes('\u001b[')).toBe(isColoured);
});
