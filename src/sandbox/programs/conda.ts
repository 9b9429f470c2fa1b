import { basename, join } from 'node:path';
import { CATALOG, fileName } from './catalog.ts';
import type { Source } from './source.ts';
import { isExecutable, onPath, runTool, ToolFailure } from './tools.ts';

// How micromamba, mamba and conda say that a package has no build for the platform.
const NO_SUCH_PACKAGE = /does not exist \(perhaps|nothing provides|PackagesNotFoundError/;

/** conda-forge, through whichever of its clients is installed. */
export const fromCondaForge: Source = async (names, { folder, report, keep }) => {
  // Where a client is a shell function, these variables name its program.
  const { MAMBA_EXE = '', CONDA_EXE = '' } = process.env;
  const client = [...['micromamba', 'mamba', 'conda'].flatMap(onPath), MAMBA_EXE, CONDA_EXE].find(isExecutable);
  const wanted = names.filter((name) => CATALOG[name].conda !== undefined);
  if (client === undefined || wanted.length === 0) return;

  const packages = [...new Set(wanted.map((name) => `${CATALOG[name].conda}=${CATALOG[name].version}`))];
  report(`Installing ${packages.join(', ')} from conda-forge with ${basename(client)}`);
  const prefix = join(folder, 'prefix');
  // The programs are self-contained. With a package cache of its own, an install can neither meet another nor spoil it.
  const flags = ['--yes', '--no-deps', '--override-channels', '--channel', 'conda-forge'];
  const env = { ...process.env, CONDA_PKGS_DIRS: join(folder, 'packages'), CONDA_REGISTER_ENVS: 'false' };
  try {
    await runTool(client, ['create', '--prefix', prefix, ...flags, ...packages], { env });
  } catch (error) {
    if (error instanceof ToolFailure && NO_SUCH_PACKAGE.test(error.output)) return;
    throw error;
  }
  for (const name of wanted) {
    const path = ['bin', 'Library/bin'].map((bin) => join(prefix, bin, fileName(name))).find(isExecutable);
    if (path !== undefined) keep(name, path);
  }
};
