import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freePort, retryIfPortTaken } from '../../../src/sandbox/process/ports.ts';
import { temporaryFolder } from '../../../src/sandbox/process/reaper.ts';
import { startServer } from '../../../src/sandbox/process/server.ts';
import { withTeardown } from '../../../src/sandbox/process/teardown.ts';

function newFolder() {
  const { path, remove } = temporaryFolder('process');
  onTestFinished(remove);
  return path;
}

const listenOn = (port) => `require('http')
  .createServer((_, response) => response.end(JSON.stringify(process.env)))
  .listen(${port}, '127.0.0.1', () => console.log('listening now'))`;

async function startScript(code) {
  const ready = (log) => /^listening now/m.test(log());
  const server = await startServer({ program: process.execPath, args: ['-e', code], folder: newFolder(), ready });
  onTestFinished(server.stop);
  return server;
}

test('a server that does not start is reported with the end of its log', async () => {
  const code = 'for (let line = 1; line <= 100; line++) console.log("line " + line + "."); process.exitCode = 3';
  const { message } = await startScript(code).catch((error) => error);
  expect(message).toMatch(/did not start: it ended with exit code 3\n {2}line 81\.\n.*line 100\.$/s);
});

test("a server sees none of the user's settings", async () => {
  vi.stubEnv('TEMPORAL_ADDRESS', 'production:7233');
  onTestFinished(() => void vi.unstubAllEnvs());
  const port = await freePort();
  await startScript(listenOn(port));
  const env = await (await fetch(`http://127.0.0.1:${port}`)).json();
  expect(Object.keys(env).filter((name) => /TEMPORAL|KUBE/.test(name))).toEqual([]);
  expect(env.HOME).toContain('kubetide-process-');
});

test('a port that was taken meanwhile is given up for another', async () => {
  const rival = createServer().listen(0, '127.0.0.1');
  await once(rival, 'listening');
  onTestFinished(() => void rival.close());
  const ports = [rival.address().port, await freePort()];
  await retryIfPortTaken(() => startScript(listenOn(ports.shift())));
  expect(ports).toEqual([]);
});

test('a failed start undoes what it had set up, last first', async () => {
  const undone = [];
  const starting = withTeardown(async (defer) => {
    defer(() => undone.push('folder'));
    defer(() => undone.push('etcd'));
    throw new Error('no API server');
  });
  await expect(starting).rejects.toThrow('no API server');
  expect(undone).toEqual(['etcd', 'folder']);
});

test('servers and folders go when their parent is killed', async () => {
  const port = await freePort();
  const source = (name) =>
    JSON.stringify(fileURLToPath(new URL(`../../../src/sandbox/process/${name}`, import.meta.url)));
  // Node 20 does not run TypeScript by itself.
  const code = `import { createViteServer } from 'vitest/node';
    const vite = await createViteServer({ configFile: false, logLevel: 'silent', server: { middlewareMode: true, ws: false, watch: null } });
    const { temporaryFolder } = await vite.ssrLoadModule(${source('reaper.ts')});
    const { startServer } = await vite.ssrLoadModule(${source('server.ts')});
    const folder = temporaryFolder('orphan').path;
    const args = ['-e', ${JSON.stringify(listenOn(port))}];
    await startServer({ program: process.execPath, args, folder, ready: (log) => log() !== '' });
    console.log(folder);`;
  const parent = spawn(process.execPath, ['--input-type=module', '-e', code], { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void parent.kill());
  const folder = String(await once(parent.stdout, 'data')).trim();
  const answers = () =>
    fetch(`http://127.0.0.1:${port}`).then(
      ({ ok }) => ok,
      () => false,
    );
  expect([existsSync(folder), await answers()]).toEqual([true, true]);

  parent.kill('SIGKILL');
  await expect.poll(() => existsSync(folder), { timeout: 30_000 }).toBe(false);
  expect(await answers()).toBe(false);
});
