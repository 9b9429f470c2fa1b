import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { temporaryFolder } from './process/reaper.ts';
import { CATALOG, type ProgramName } from './programs/catalog.ts';

export interface ProgramSearch {
  /** Told what is being installed, since that can take minutes. */
  onProgress?: (message: string) => void;
}

/** The path of each program, installed first if need be. */
export async function findPrograms<Name extends ProgramName>(
  names: readonly Name[],
  search?: ProgramSearch,
): Promise<Record<Name, string>>;
export async function findPrograms(
  names: readonly ProgramName[],
  { onProgress }: ProgramSearch = {},
): Promise<Record<string, string>> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubetide');
  const found: Record<string, string> = {};
  for (const name of names) {
    const { name: packageName, version } = CATALOG[name];
    const home = join(cache, `${packageName}-${version}`);
    const folders = [process.env.KUBETIDE_SANDBOX_BIN, join(home, 'bin'), ...(process.env.PATH ?? '').split(delimiter)];
    const path = folders.flatMap((folder) => (folder ? [join(folder, name)] : [])).find(existsSync);
    found[name] = path ?? join(home, 'bin', name);
    if (path !== undefined) continue;
    onProgress?.(`Installing ${packageName} ${version} from conda-forge`);
    mkdirSync(cache, { recursive: true });
    const staging = temporaryFolder('install', cache);
    const prefix = join(staging.path, 'prefix');
    const args = [
      'create',
      '-y',
      '-p',
      prefix,
      '--override-channels',
      '-c',
      'conda-forge',
      `${packageName}=${version}`,
    ];
    await promisify(execFile)('micromamba', args);
    if (!existsSync(home)) renameSync(prefix, home);
    staging.remove();
  }
  return found;
}
