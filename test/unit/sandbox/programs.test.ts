import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { temporaryFolder } from '../../../src/sandbox/process/reaper.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { onPath } from '../../../src/sandbox/programs/tools.ts';

const SYSTEM_TOOLS = ['tar', 'gzip', 'mkdir', 'cp'].map((name) => [name, onPath(name)[0]]);
const KUBECTL = '/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubectl';
const TEMPORAL = '/github.com/temporalio/cli/releases/download/v1.7.0';

let root, mirror, published, requests;

const inRoot = (...parts) => join(root.path, ...parts);
const script = (body) => `#!/bin/sh\n${body}\n`;
const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const outputOf = (program) => execFileSync(program, { encoding: 'utf8' }).trim();
const cached = () => readdirSync(inRoot('cache', 'kubetide'));
const runOn = (platform) => vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);

function writeProgram(path, body) {
  mkdirSync(dirname(inRoot(path)), { recursive: true });
  writeFileSync(inRoot(path), script(body), { mode: 0o755 });
  return inRoot(path);
}

function publishKubectl() {
  published.set(KUBECTL, script('echo downloaded'));
  published.set(`${KUBECTL}.sha256`, sha256(script('echo downloaded')));
}

function publishArchive(path, member, checksumsPath) {
  writeProgram(join('archive', member), 'echo unpacked');
  const archive = execFileSync('tar', ['-czf', '-', '-C', inRoot('archive'), member]);
  published.set(path, archive);
  published.set(checksumsPath, `${sha256('')}  other.tar.gz\r\n${sha256(archive)}  ${path.split('/').at(-1)}\r\n`);
}

// A machine with an empty cache and next to nothing on PATH, whose downloads go to a mirror on loopback.
beforeEach(async () => {
  root = temporaryFolder('programs');
  [published, requests] = [new Map(), []];
  mirror = createServer(({ url }, response) => {
    requests.push(url);
    response.writeHead(published.has(url) ? 200 : 404).end(published.get(url));
  });
  await once(mirror.listen(0, '127.0.0.1'), 'listening');
  mkdirSync(inRoot('path'));
  for (const [name, path] of SYSTEM_TOOLS) symlinkSync(path, inRoot('path', name));
  vi.stubEnv('PATH', inRoot('path'));
  vi.stubEnv('XDG_CACHE_HOME', inRoot('cache'));
  vi.stubEnv('KUBETIDE_SANDBOX_MIRROR', `http://127.0.0.1:${mirror.address().port}/`);
  for (const name of ['KUBETIDE_SANDBOX_BIN', 'MAMBA_EXE', 'CONDA_EXE']) vi.stubEnv(name, undefined);
  vi.spyOn(process, 'arch', 'get').mockReturnValue('x64');
  runOn('linux');
});

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  mirror.close().closeAllConnections();
  root.remove();
});

describe('looking', () => {
  test('prefers the named folder to the cache, and the cache to PATH', async () => {
    const find = async () => (await findPrograms(['helm'])).helm;
    const fromPath = writeProgram('path/helm', 'echo v4.10.0+gabc');
    expect(await find()).toBe(fromPath);
    const fromCache = writeProgram('cache/kubetide/kubernetes-helm-4.2.0/bin/helm', '');
    expect(await find()).toBe(fromCache);
    const named = writeProgram('named/helm', '');
    vi.stubEnv('KUBETIDE_SANDBOX_BIN', inRoot('named'));
    expect(await find()).toBe(named);
    expect(requests).toEqual([]);
  });

  test.each(['echo Client Version: v1.9.11', 'exit 1'])('passes over a copy on PATH that does `%s`', async (body) => {
    writeProgram('path/kubectl', body);
    publishKubectl();
    expect(outputOf((await findPrograms(['kubectl'])).kubectl)).toBe('downloaded');
  });

  test.each(['KUBETIDE_SANDBOX_BIN', 'KUBETIDE_SANDBOX_MIRROR'])('refuses a mistyped %s', async (name) => {
    vi.stubEnv(name, inRoot('typo'));
    await expect(findPrograms(['etcd'])).rejects.toMatchObject({
      type: 'InvalidInput',
      message: expect.stringContaining(name),
    });
  });

  test('on macOS, points to --context for the control plane, and still gets Temporal', async () => {
    runOn('darwin');
    await expect(findPrograms(['temporal', 'kube-apiserver'])).rejects.toThrow('kubetide dev --context NAME');
    expect(requests).toEqual([]);
    publishArchive(`${TEMPORAL}/temporal_cli_1.7.0_darwin_amd64.tar.gz`, 'temporal', `${TEMPORAL}/checksums.txt`);
    expect(outputOf((await findPrograms(['temporal'])).temporal)).toBe('unpacked');
  });
});

describe('with a scripted conda client', () => {
  test.each(['micromamba', 'mamba', 'conda'])('asks %s for pinned packages from conda-forge alone', async (client) => {
    const etcd = writeProgram('package/etcd', 'echo installed');
    writeProgram(`path/${client}`, `echo "$@" > ${inRoot('args')}; mkdir -p "$3/bin"; cp ${etcd} "$3/bin"`);
    expect(outputOf((await findPrograms(['etcd'])).etcd)).toBe('installed');
    expect(readFileSync(inRoot('args'), 'utf8')).toContain('--override-channels --channel conda-forge etcd=3.4.16');
    expect(cached()).toEqual(['etcd-3.4.16']);
  });

  test('keeps nothing of an install that fails half-way', async () => {
    const etcd = writeProgram('package/etcd', '');
    writeProgram('path/conda', `mkdir -p "$3/bin"; cp ${etcd} "$3/bin"; echo disk full >&2; exit 1`);
    await expect(findPrograms(['etcd'])).rejects.toThrow(/conda create .* failed:\n {2}disk full/);
    expect(cached()).toEqual([]);
  });

  test('downloads what conda-forge lacks for the platform', async () => {
    writeProgram('path/conda', 'echo PackagesNotFoundError >&2; exit 1');
    publishKubectl();
    expect(outputOf((await findPrograms(['kubectl'])).kubectl)).toBe('downloaded');
  });
});

describe('downloading', () => {
  test('unpacks a program from its archive, once', async () => {
    const release = '/github.com/etcd-io/etcd/releases/download/v3.4.16';
    const name = 'etcd-v3.4.16-linux-amd64';
    publishArchive(`${release}/${name}.tar.gz`, `${name}/etcd`, `${release}/SHA256SUMS`);
    await findPrograms(['etcd']);
    expect(outputOf((await findPrograms(['etcd'])).etcd)).toBe('unpacked');
    expect(requests).toHaveLength(2);
  });

  test('is safe side by side', async () => {
    publishKubectl();
    const results = await Promise.all([1, 2, 3].map(() => findPrograms(['kubectl'])));
    expect(results.map(({ kubectl }) => outputOf(kubectl))).toEqual(['downloaded', 'downloaded', 'downloaded']);
    expect(cached()).toEqual(['kubernetes-client-1.34.3']);
  });

  test.each([
    ['a changed file', () => published.set(KUBECTL, 'changed'), /has the SHA-256 checksum .* but should have/],
    ['a missing file', () => published.delete(KUBECTL), /could not download .*kubectl: the server answered 404/],
    ['a missing checksum', () => published.delete(`${KUBECTL}.sha256`), /could not download .*kubectl.sha256/],
    ['a page in place of a checksum', () => published.set(`${KUBECTL}.sha256`, '<html>'), /no checksum for kubectl/],
  ])('refuses %s and keeps nothing', async (_, spoil, message) => {
    publishKubectl();
    spoil();
    await expect(findPrograms(['kubectl'])).rejects.toThrow(message);
    expect(cached()).toEqual([]);
  });
});
