// Runs a script in a network namespace that has only loopback, so that no packet can leave it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { reapOnExit } from '../../../src/sandbox/process/reaper.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { onPath } from '../../../src/sandbox/programs/tools.ts';

/** Resolves with the lines that the script printed. If it fails, the error has all that it said. */
export async function runInOwnNetwork(script: URL): Promise<string[]> {
  process.env.PATH += ':/usr/sbin:/sbin';
  installTools();
  // Nothing can be downloaded from inside.
  await findPrograms([
    'etcd',
    'kube-apiserver',
    'kube-controller-manager',
    'kube-proxy',
    'kubectl',
    'temporal',
    'traefik',
    'helm',
  ]);
  const command = ['--map-root-user', '--net', process.execPath, '--import', 'tsx', fileURLToPath(script)];
  const child = spawn('unshare', command, { stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(child, 'close').finally(reapOnExit(child.pid!));
  const lines: string[] = [];
  let errors = '';
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(line));
  child.stderr.setEncoding('utf8').on('data', (text) => (errors += text));
  const [code] = await closed;
  if (code !== 0) throw new Error(`${fileURLToPath(script)} failed:\n${lines.join('\n')}\n${errors}`);
  return lines;
}

function installTools() {
  if (['nft', 'ip'].every((tool) => onPath(tool).length > 0)) return;
  const asRoot = process.getuid?.() === 0 ? [] : ['sudo', '-n'];
  for (const args of [['update'], ['install', '-y', '--no-install-recommends', 'nftables', 'iproute2']]) {
    const [program, ...rest] = [...asRoot, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', ...args];
    execFileSync(program, rest, { stdio: ['ignore', 'ignore', 'inherit'] });
  }
}

/** Inside: makes 192.0.2.0/24, for pods and wakers, and the range of the cluster IPs local. */
export function setUpAddresses() {
  if (Object.keys(networkInterfaces()).length > 0) throw new Error('this must run in a new network namespace');
  execFileSync('ip', ['link', 'set', 'lo', 'up']);
  for (const range of ['192.0.2.254/24', '10.96.255.254/16'])
    execFileSync('ip', ['address', 'add', range, 'dev', 'lo']);
}
