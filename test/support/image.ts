// Builds the Dockerfile with buildah, and runs commands in the image as a container runtime would. Both need root.
// No registry of images is used: the base is a minimal Debian with this machine's Node, as node:slim is.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { reapOnExit } from '../../src/sandbox/process/reaper.ts';
import { onPath, runTool } from '../../src/sandbox/programs/tools.ts';
import { newFolder } from './sandbox.ts';

/** Debian's package for each program. */
const PACKAGES = { buildah: 'buildah', mmdebstrap: 'mmdebstrap', bwrap: 'bubblewrap' };

/** Mounted into the base and not copied, which saves each step of the build 100 MB. */
const NODE = {
  '/usr/local/bin/node': process.execPath,
  '/usr/local/lib/npm': dirname(dirname(realpathSync(onPath('npm')[0]!))),
};

async function installTools() {
  if (Object.keys(PACKAGES).every((program) => onPath(program).length > 0)) return;
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  await runTool('apt-get', ['update'], { env });
  const options = ['-y', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120'];
  await runTool('apt-get', ['install', ...options, ...Object.values(PACKAGES)], { env });
}

async function makeBase(root: string) {
  const release = (await runTool('sh', ['-c', '. /etc/os-release && printf %s "$VERSION_CODENAME"'])).trim();
  // Each step of a build copies every file, so the fewer the better.
  const unused = ['doc', 'info', 'locale', 'man', 'zoneinfo'].map(
    (name) => `--dpkgopt=path-exclude=/usr/share/${name}/*`,
  );
  const options = ['--variant=apt', '--dpkgopt=force-unsafe-io', ...unused];
  await runTool('mmdebstrap', [...options, release, root]);
  mkdirSync(join(root, 'usr/local/lib/npm'));
  writeFileSync(join(root, 'usr/local/bin/node'), '');
  symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
}

/** Flags that let npm in the build use this machine's cache, registry and certificate authorities. */
async function npmOfThisMachine() {
  const setting = async (name: string) => (await runTool('npm', ['config', 'get', name])).trim();
  const [cache, registry] = await Promise.all([setting('cache'), setting('registry')]);
  mkdirSync(cache, { recursive: true });
  const authorities = process.env.NODE_EXTRA_CA_CERTS;
  const env = [`npm_config_registry=${registry}`, 'npm_config_prefer_offline=true', 'npm_config_update_notifier=false'];
  if (authorities) env.push('npm_config_cafile=/run/authorities.pem');
  return {
    base: env.map((one) => `--env=${one}`),
    build: [
      `--volume=${cache}:/root/.npm`,
      ...(authorities ? [`--volume=${authorities}:/run/authorities.pem:ro`] : []),
    ],
  };
}

export interface Image {
  /** Its files. */
  root: string;
  config: { User: string; Env: string[]; Entrypoint: string[]; Cmd: string[]; WorkingDir: string };
}

export async function buildImage(): Promise<Image> {
  const [npm] = await Promise.all([npmOfThisMachine(), installTools()]);
  const folder = newFolder();
  const storage = ['--storage-driver=vfs', `--root=${folder}/images`, `--runroot=${folder}/run`];
  const buildah = async (...args: string[]) =>
    (await runTool('buildah', [...storage, ...args], { env: { ...process.env, TMPDIR: folder } })).trim();

  await buildah('from', '--name=base', 'scratch');
  await makeBase(await buildah('mount', 'base'));
  await buildah('config', '--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', ...npm.base, 'base');
  await buildah('commit', '--rm', 'base', 'localhost/node');

  const options = ['--isolation=chroot', '--pull=never', '--jobs=2', '--build-arg=NODE_IMAGE=localhost/node'];
  const node = Object.entries(NODE).map(([inside, outside]) => `--volume=${outside}:${inside}:ro`);
  await buildah('build', ...options, ...node, ...npm.build, '--tag=localhost/kubetide', '.');
  await buildah('from', '--pull=never', '--name=built', 'localhost/kubetide');
  const { config } = JSON.parse(await buildah('inspect', '--type=image', 'localhost/kubetide')).OCIv1;
  return { root: await buildah('mount', 'built'), config };
}

export interface Confinement {
  uid: number;
  gid: number;
  env: Record<string, string>;
  /** Paths of this machine, by their path in the container. */
  readOnly: Record<string, string>;
  writable: Record<string, string>;
}

/** Runs a command on the image's read-only files, with no capabilities. It shares this machine's network. */
export function spawnInImage({ root, config }: Image, confinement: Confinement, command: string[]) {
  const { uid, gid, env, readOnly, writable } = confinement;
  const mounts = (flag: string, paths: Record<string, string>) =>
    Object.entries(paths).flatMap(([inside, outside]) => ['--dir', dirname(inside), flag, outside, inside]);
  const args = [
    ['--die-with-parent', '--unshare-pid', '--bind', root, '/', '--proc', '/proc', '--dev', '/dev'],
    [...mounts('--ro-bind', { ...NODE, ...readOnly }), ...mounts('--bind', writable), '--remount-ro', '/'],
    // A runtime gives this home to a user whom the image does not know.
    ['--chdir', config.WorkingDir, '--clearenv', '--setenv', 'HOME', '/'],
    config.Env.flatMap((pair) => ['--setenv', ...pair.split(/=(.*)/s, 2)]),
    Object.entries(env).flatMap((pair) => ['--setenv', ...pair]),
    ['--cap-add', 'ALL', 'setpriv', `--reuid=${uid}`, `--regid=${gid}`, '--clear-groups', '--no-new-privs'],
    ['--inh-caps=-all', '--bounding-set=-all', '--', ...command],
  ];
  const child = spawn('bwrap', args.flat(), { stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'close').finally(reapOnExit(child.pid!));
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (log += text));
  return { child, exited, log: () => log };
}
