// How long credentials are kept, and where they may come from. The server only echoes the token that it was sent.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HOUR } from '../../../src/domain/duration.ts';
import { SILENT } from '../../../src/domain/log.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { Clusters } from '../../../src/kube/client/clusters.ts';
import { serve } from '../../support/bcs.ts';
import { folderWith } from '../../support/policy-files.ts';

async function echoServer(refused: string[] = []) {
  const server = await serve(({ headers }, response) => {
    const token = headers.authorization?.replace('Bearer ', '') ?? '';
    response.writeHead(refused.includes(token) ? 401 : 200).end(JSON.stringify(token));
  });
  onTestFinished(() => server.close());
  return server.url;
}

function open(env, options = {}, log = SILENT) {
  const clusters = new Clusters(settingsSchema.parse({}), log, env, options);
  onTestFinished(() => clusters.close());
  return { clusters, tokenOf: (context = 'x') => clusters.get(context).api.request({ method: 'GET', path: '/' }) };
}

/** The script runs in a folder of its own. */
async function withPlugin(script: string, { refused = [], log = SILENT } = {}) {
  const work = folderWith({ runs: '' });
  const config = {
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server: await echoServer(refused) } }],
    users: [{ name: 'u', user: { exec: { command: 'sh', args: ['-c', `cd '${work}'; ${script}`] } } }],
  };
  return { work, ...open({ KUBECONFIG: join(folderWith({ config: JSON.stringify(config) }), 'config') }, {}, log) };
}

const counting = (more = '') => `echo >> runs; printf '{"status": {"token": "run-%d"${more}}}' $(wc -l < runs)`;

function skipAhead(time: number) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + time });
  onTestFinished(() => void vi.useRealTimers());
}

test("a plugin's credential without an expiry is kept until it is refused", async () => {
  const refused = [];
  const { tokenOf } = await withPlugin(counting(), { refused });
  expect(await Promise.all([tokenOf(), tokenOf()])).toEqual(['run-1', 'run-1']);
  skipAhead(HOUR);
  expect(await tokenOf()).toBe('run-1');
  refused.push('run-1');
  expect(await tokenOf()).toBe('run-2');
});

test('one with an expiry is kept until then', async () => {
  const expiry = new Date(Date.now() + 1.5 * HOUR).toISOString();
  const { tokenOf } = await withPlugin(counting(`, "expirationTimestamp": "${expiry}"`));
  await tokenOf();
  skipAhead(HOUR);
  expect(await tokenOf()).toBe('run-1');
  vi.setSystemTime(Date.now() + HOUR);
  expect(await tokenOf()).toBe('run-2');
});

test("a worker logs a plugin's prompt at once, and stops the plugin when it closes", async () => {
  const log = { ...SILENT, warn: vi.fn() };
  const { tokenOf, clusters, work } = await withPlugin('echo $$ > pid; echo Log in >&2; exec sleep 60', { log });
  const failure = tokenOf().catch((error) => error);
  await expect.poll(() => log.warn.mock.calls[0]?.[1], { timeout: 30_000 }).toEqual({ command: 'sh', line: 'Log in' });
  const pid = Number(readFileSync(join(work, 'pid'), 'utf8'));
  await clusters.close();
  expect(await failure).toMatchObject({ type: 'Unavailable' });
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), { timeout: 30_000 });
});

test('a plugin that fails is quoted without the addresses that it names', async () => {
  const { tokenOf } = await withPlugin('echo cannot reach https://sso.example.com/token >&2; exit 1');
  await expect(tokenOf()).rejects.toThrow('the credential plugin sh failed: cannot reach (address)');
});

test("a team's own KubeConfig gives the contexts and their credentials, and is followed but not changed", async () => {
  const kubeConfig = new KubeConfig();
  kubeConfig.addAuthenticator({
    isAuthProvider: (user) => user.authProvider?.name === 'vault',
    applyAuthentication: async (user, options) => void (options.headers.Authorization = `Bearer vault-${user.name}`),
  });
  kubeConfig.loadFromOptions({
    clusters: [{ name: 'c', server: await echoServer() }],
    users: [
      { name: 'ann', token: 'plain' },
      { name: 'bo', authProvider: { name: 'vault' } },
    ],
    contexts: [{ name: 'x', cluster: 'c', user: 'ann' }],
    currentContext: 'x',
  });
  const { tokenOf, clusters } = open({}, { kubeConfig });
  expect(await tokenOf()).toBe('plain');
  kubeConfig.addContext({ name: 'y', cluster: 'c', user: 'bo' });
  const before = kubeConfig.exportConfig();
  await expect.poll(() => clusters.directory().clusters, { timeout: 30_000 }).toHaveLength(2);
  expect(await tokenOf('y')).toBe('vault-bo');
  expect(kubeConfig.exportConfig()).toBe(before);
});
