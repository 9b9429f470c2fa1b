import { mkdirSync, realpathSync, renameSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { SECOND } from '../../domain/duration.ts';
import { KubetideError } from '../../domain/errors.ts';
import { temporaryFolder } from '../process/reaper.ts';
import { isolatedEnv } from '../process/server.ts';
import { CATALOG, fileName, type ProgramName } from './catalog.ts';
import { fromCondaForge } from './conda.ts';
import { fromDebian } from './debian.ts';
import { fromMakers } from './download.ts';
import { isExecutable, onPath, runTool } from './tools.ts';

export interface ProgramSearch {
  /** Told what is being installed, since that can take minutes. */
  onProgress?: (message: string) => void;
}

/**
 * The path of each program: in the folder that `KUBETIDE_SANDBOX_BIN` names, the cache, or on PATH.
 * What is missing is first installed into the cache.
 */
export async function findPrograms<Name extends ProgramName>(
  names: readonly Name[],
  search?: ProgramSearch,
): Promise<Record<Name, string>>;
export async function findPrograms(
  names: readonly ProgramName[],
  { onProgress = () => {} }: ProgramSearch = {},
): Promise<Record<string, string>> {
  const found = await Promise.all(names.map(locate));
  const missing = names.filter((_, index) => found[index] === undefined);
  refuseUnbuilt(missing);
  await install(missing, onProgress);
  return Object.fromEntries(names.map((name, index) => [name, found[index] ?? cachedPath(name)]));
}

async function locate(name: ProgramName): Promise<string | undefined> {
  const trusted = [...namedFolder().map((folder) => join(folder, fileName(name))), cachedPath(name)].find(isExecutable);
  if (trusted !== undefined) return trusted;
  for (const path of onPath(name)) {
    if (await isRecent(name, path)) return path;
  }
  return undefined;
}

function namedFolder(): string[] {
  const folder = process.env.KUBETIDE_SANDBOX_BIN;
  if (!folder) return [];
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [resolve(folder)];
  throw new KubetideError('InvalidInput', `KUBETIDE_SANDBOX_BIN names ${folder}, which is not a folder`);
}

/** Asked in the environment in which it would run, so that a version manager's shim that fails there is passed over. */
async function isRecent(name: ProgramName, path: string): Promise<boolean> {
  const { versionArgs, oldest } = CATALOG[name];
  const home = temporaryFolder('probe');
  const options = { cwd: home.path, env: isolatedEnv(home.path), timeout: 30 * SECOND };
  const output = await runTool(path, versionArgs, options).catch(() => '');
  home.remove();
  const version = /\d+\.\d+\.\d+/.exec(output)?.[0];
  return version !== undefined && version.localeCompare(oldest, 'en', { numeric: true }) >= 0;
}

function refuseUnbuilt(missing: ProgramName[]): void {
  const unbuilt = missing.filter((name) => CATALOG[name].linuxOnly && process.platform !== 'linux');
  if (unbuilt.length === 0) return;
  throw new KubetideError(
    'NotFound',
    `the sandbox has no build of ${unbuilt.join(', ')} for ${process.platform}. ` +
      'Run "kubetide dev --context NAME" to use a cluster of your own, such as one from kind or minikube.',
  );
}

/** Each program enters the cache in one rename, so an install that is cut short or runs beside another does no harm. */
async function install(names: ProgramName[], report: (message: string) => void): Promise<void> {
  for (const source of [fromCondaForge, fromDebian, fromMakers]) {
    const missing = names.filter((name) => !isExecutable(cachedPath(name)));
    if (missing.length === 0) return;
    mkdirSync(cacheFolder(), { recursive: true });
    const staging = temporaryFolder('install', cacheFolder());
    await source(missing, { folder: staging.path, report, keep }).finally(staging.remove);
  }
}

function keep(name: ProgramName, path: string): void {
  mkdirSync(dirname(cachedPath(name)), { recursive: true });
  renameSync(realpathSync(path), cachedPath(name));
}

function cachedPath(name: ProgramName): string {
  const { conda = name, version } = CATALOG[name];
  return join(cacheFolder(), `${conda}-${version}`, 'bin', fileName(name));
}

function cacheFolder(): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubetide');
}
