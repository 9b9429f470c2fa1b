// The first release, built from this repository's history. It needs no package that today's source lacks.
import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { newFolder } from './sandbox.ts';
import { type Env, runCli, startWorker } from './worker.ts';

const COMMIT = '30311d2';

const run = promisify(execFile);

export async function buildFirstRelease() {
  const root = newFolder();
  const archive = join(newFolder(), 'source.tar');
  await run('git', ['archive', '--output', archive, COMMIT]).catch((cause) => {
    throw new Error(`Git does not have the commit ${COMMIT}. In a shallow clone, run "git fetch --unshallow".`, {
      cause,
    });
  });
  await run('tar', ['-xf', archive, '-C', root]);
  symlinkSync(resolve('node_modules'), join(root, 'node_modules'));
  await run(process.execPath, ['scripts/build.js'], { cwd: root });

  const cli = join(root, 'dist/cli/main.js');
  const { Kubetide } = await import(join(root, 'dist/index.js'));
  return {
    chart: join(root, 'dist/chart'),
    connect: (env: Env) => Kubetide.connect({ env }),
    startWorker: (env: Env) => startWorker(env, { cli }),
    runCli: (env: Env, args: string[], input = '') => runCli(env, args, input, cli),
  };
}
