// The examples compile against the built package, which they import by its own name as a user's project would.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const ONLY_HOLDS_HAVE_IDS = `
  import { Kubetide } from 'kubetide';
  const { changes } = await Kubetide.connect();
  const web = { namespace: 'shop', kind: 'Deployment', name: 'web', replicas: 3 };
  export const id: string = (await changes.scaleTarget({ ...web, until: '2027-01-04T18:00Z' })).holdId;
  // @ts-expect-error
  await changes.revert((await changes.scaleTarget(web)).holdId);
  // @ts-expect-error
  await changes.revert((await changes.scaleTarget({ ...web, for: '1h', dryRun: true })).holdId);`;

test('every example in the docs and in examples/ compiles under --strict', () => {
  const project = mkdtempSync(join(tmpdir(), 'kubetide-examples-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  writeFileSync(join(project, 'package.json'), '{"type": "module"}');
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(ROOT, join(project, 'node_modules/kubetide'));
  for (const scope of ['@temporalio', '@types'])
    symlinkSync(join(ROOT, 'node_modules', scope), join(project, 'node_modules', scope));

  const pages = [
    'README.md',
    ...readdirSync(join(ROOT, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const blocks = pages.flatMap((page) =>
    [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^ *```(?:[jt]s|javascript|typescript)\n([^]*?)^ *```/gm)].map(
      ([, code], index) => [`${page.replace(/\W/g, '-')}-${index}.ts`, `${code}export {};`],
    ),
  );
  expect(blocks.length).toBeGreaterThan(3);
  for (const [name, code] of [...blocks, ['ids.ts', ONLY_HOLDS_HAVE_IDS]]) writeFileSync(join(project, name), code);
  cpSync(join(ROOT, 'examples'), join(project, 'examples'), { recursive: true });

  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    types: ['node'],
    skipLibCheck: true,
    checkJs: true,
    allowImportingTsExtensions: true,
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const { stdout, status } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), { cwd: project, encoding: 'utf8' });
  expect([stdout, status]).toEqual(['', 0]);
});
