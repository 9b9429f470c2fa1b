// Where kubectl connects, kubetide connects. Each row gives both the same kubeconfig, variables, proxies and plugins.
// A gate in front of the real API server notes who each says that it is, and then passes the request on as the admin.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { createCertificateAuthority, writePrivate } from '../../../src/sandbox/certificates.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { createChain } from '../../support/intermediate-ca.ts';
import { newFolder, newNamespace, sandbox } from '../../support/sandbox.ts';
import { startConnectProxy, startSocksProxy } from '../../support/tunnels.ts';
import { CLI } from '../../support/worker.ts';

const { kubectl } = await findPrograms(['kubectl']);
const namespace = await newNamespace();
const chain = await createChain();
const clients = await createCertificateAuthority('clients');
const alice = await clients.issueClient('alice');

const EXEC = 'client.authentication.k8s.io/v1';
const TOKEN = { authorization: 'Bearer secret' };
const jwt = (exp: number) =>
  ['{}', JSON.stringify({ exp }), 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
const FRESH_JWT = jwt(4_000_000_000);

async function startGate() {
  const identities = new Set<string>();
  const options = { ...chain.server, ca: clients.caPem, requestCert: true, rejectUnauthorized: false };
  const pass = ({ method, url, headers, socket }, response) => {
    const claimed = Object.entries(headers).filter(([name]) => /^(authorization|impersonate-)/.test(name));
    const certificate = socket.getPeerCertificate?.().subject?.CN;
    identities.add(
      JSON.stringify({ ...Object.fromEntries(claimed.toSorted(([a], [b]) => a.localeCompare(b))), certificate }),
    );
    const forwarded = { accept: headers.accept ?? '*/*', authorization: `Bearer ${sandbox.cluster.token}` };
    const target = sandbox.cluster.server + url.replace(/^\/prefix/, '');
    https
      .request(target, { method, headers: forwarded, ca: sandbox.cluster.caPem }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      )
      .end();
  };
  const servers = [https.createServer(options, pass), http.createServer(pass)];
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const [port, plainPort] = servers.map((server) => server.address().port);
  return {
    port,
    plainPort,
    identities,
    close: () => servers.forEach((server) => server.close().closeAllConnections()),
  };
}

/** A plugin that notes each run in the file `runs`, beside the kubeconfig. */
function plugin(folder: string, status: object, exec: object = {}) {
  const output = JSON.stringify({ apiVersion: EXEC, kind: 'ExecCredential', status });
  writePrivate(folder, 'credential', output);
  const script = `#!/bin/sh
printf '{"info":%s,"argument":"%s","variable":"%s"}\\n' "$(echo "$KUBERNETES_EXEC_INFO")" "$1" "$REALM" >> '${folder}/runs'
echo 'Please log in.' >&2
cat '${folder}/credential'`;
  chmodSync(writePrivate(folder, 'plugin', script), 0o700);
  const given = { args: ['one two'], env: [{ name: 'REALM', value: 'dev' }] };
  return { exec: { apiVersion: EXEC, command: './plugin', interactiveMode: 'IfAvailable', ...given, ...exec } };
}

/** Each gives what differs from a plain kubeconfig, and what the gate and the proxy should see. */
const CONNECTS = {
  'a token': () => ({}),
  'an intermediate authority': () => ({ cluster: { 'certificate-authority-data': btoa(chain.intermediate) } }),
  'no verification': () => ({ cluster: { 'certificate-authority-data': null, 'insecure-skip-tls-verify': true } }),
  'a server without a scheme': ({ plainPort }) => ({ cluster: { server: `localhost:${plainPort}` }, identity: {} }),
  'a server with a path': ({ port }) => ({ cluster: { server: `https://127.0.0.1:${port}/prefix/` } }),
  'files at relative paths': ({ folder }) => {
    const files = { ca: chain.root, cert: alice.cert, key: alice.key, token: 'secret\n' };
    for (const [name, content] of Object.entries(files)) writePrivate(folder, name, content);
    return {
      cluster: { 'certificate-authority-data': null, 'certificate-authority': 'ca' },
      user: { 'client-certificate': 'cert', 'client-key': './key', tokenFile: 'token' },
      identity: { ...TOKEN, certificate: 'alice' },
    };
  },
  'a password': () => ({ user: { username: 'zoë', password: 'p' }, identity: { authorization: 'Basic em/Dqzpw' } }),
  'a missing file, an empty one, and names that two files share': ({ folder }) => {
    const later = {
      users: [{ name: 'u', user: { token: 'other' } }],
      contexts: [{ name: 'x', context: { cluster: 'z' } }],
    };
    const files = [
      writePrivate(folder, 'empty', ''),
      join(folder, 'config'),
      writePrivate(folder, 'later', JSON.stringify(later)),
    ];
    return { env: { KUBECONFIG: [join(folder, 'none'), ...files].join(':') } };
  },
  'impersonation of a user, a uid, groups and extras': () => ({
    user: {
      token: 'secret',
      as: 'bob',
      'as-uid': '42',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'acme.com/scope': ['x', 'y'] },
    },
    identity: {
      ...TOKEN,
      'impersonate-user': 'bob',
      'impersonate-uid': '42',
      'impersonate-group': 'a, b',
      'impersonate-extra-acme.com%2fscope': 'x, y',
    },
  }),
  'an OIDC token': ({ port }) => {
    const config = { 'id-token': FRESH_JWT, 'client-id': 'c', 'idp-issuer-url': `https://127.0.0.1:${port}` };
    return { user: { 'auth-provider': { name: 'oidc', config } }, identity: { authorization: `Bearer ${FRESH_JWT}` } };
  },
  "a plugin's token": ({ folder }) => ({ user: plugin(folder, { token: 'secret' }), runs: 1 }),
  "a plugin's certificate": ({ folder }) => ({
    user: plugin(folder, { clientCertificateData: alice.cert, clientKeyData: alice.key }),
    identity: { certificate: 'alice' },
    runs: 1,
  }),
  'a plugin that asks about the cluster': ({ folder }) => ({
    cluster: {
      'tls-server-name': 'localhost',
      extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'dev' } }],
    },
    user: plugin(folder, { token: 'secret' }, { provideClusterInfo: true }),
    runs: 1,
  }),
  'a token beside a plugin': ({ folder }) => ({ user: { token: 'secret', ...plugin(folder, { token: 'other' }) } }),
  'proxy-url with a login': async ({ port }) => {
    const proxy = await startConnectProxy(port, { login: 'me:p@ss' });
    return { proxy, cluster: { 'proxy-url': `http://me:p%40ss@${proxy.address}` }, asked: ['127.0.0.1'] };
  },
  "an https:// proxy under the cluster's authority": async ({ port }) => {
    const proxy = await startConnectProxy(port, { tls: chain.server });
    return { proxy, cluster: { 'proxy-url': `https://${proxy.address}` }, asked: ['127.0.0.1'] };
  },
  'a socks5:// proxy, which is given the name': async ({ port }) => {
    const proxy = await startSocksProxy(port);
    const cluster = { server: `https://localhost:${port}`, 'proxy-url': `socks5://${proxy.address}` };
    return { proxy, cluster, asked: ['localhost'] };
  },
  'HTTPS_PROXY, which loopback does not use': async ({ port }) => {
    const proxy = await startConnectProxy(port);
    return { proxy, env: { HTTPS_PROXY: `http://${proxy.address}` } };
  },
  // 0.0.0.0 leads to this machine, and yet does not count as loopback.
  ...Object.fromEntries(
    [
      ['HTTPS_PROXY', 'NO_PROXY', '', ['0.0.0.0']],
      ['https_proxy', 'no_proxy', '.internal,10.0.0.0/8,0.0.0.0:1', ['0.0.0.0']],
      ['HTTPS_PROXY', 'NO_PROXY', '.internal, 0.0.0.0/8', []],
      ['HTTPS_PROXY', 'no_proxy', '*', []],
    ].map(([variable, exempting, exempt, asked]) => [
      `${String(variable)} with ${String(exempting)}="${String(exempt)}"`,
      async ({ port }) => {
        const proxy = await startConnectProxy(port);
        const cluster = { server: `https://0.0.0.0:${port}`, 'tls-server-name': 'localhost' };
        return { proxy, cluster, env: { [variable]: proxy.address, [exempting]: exempt }, asked };
      },
    ]),
  ),
};

/** What neither connects with, and what kubetide then says. */
const FAILS = {
  'another authority': () => ({
    cluster: { 'certificate-authority-data': btoa(clients.caPem) },
    says: 'UNABLE_TO_GET_ISSUER_CERT',
  }),
  'another name': () => ({ cluster: { 'tls-server-name': 'other' }, says: 'ERR_TLS_CERT_ALTNAME_INVALID' }),
  'a plugin that is not installed': ({ folder }) => ({
    user: plugin(folder, {}, { command: './none', installHint: 'Ask the platform team.' }),
    says: 'it is not installed. Ask the platform team.',
  }),
  'a plugin that needs a terminal': ({ folder }) => ({
    user: plugin(folder, { token: 'secret' }, { interactiveMode: 'Always' }),
    says: 'it needs a terminal',
  }),
  'a plugin that gives nothing': ({ folder }) => ({ user: plugin(folder, {}), says: 'no token and no certificate' }),
  'an expired OIDC token that cannot be refreshed': ({ port }) => {
    const config = { 'id-token': jwt(1), 'client-id': 'c', 'idp-issuer-url': `https://127.0.0.1:${port}` };
    return { user: { 'auth-provider': { name: 'oidc', config } }, says: 'use the exec plugin kubelogin' };
  },
};

/** Runs kubectl and then kubetide, and returns what each did. */
async function compare(rowFor, onTestFinished) {
  const [folder, gate] = [newFolder(), await startGate()];
  const row = await rowFor({ folder, ...gate });
  onTestFinished(() => gate.close());
  onTestFinished(() => row.proxy?.close());
  const cluster = {
    server: `https://127.0.0.1:${gate.port}`,
    'certificate-authority-data': btoa(chain.root),
    ...row.cluster,
  };
  const config = {
    'current-context': 'x',
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u', namespace } }],
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user: row.user ?? { token: 'secret' } }],
  };
  const KUBECONFIG = writePrivate(folder, 'config', JSON.stringify(config));
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG, ...row.env };

  const run = async (command: string, ...args: string[]) => {
    const { error, output } = await new Promise((resolve) =>
      execFile(command, args, { env }, (error, stdout, stderr) =>
        resolve({ error, output: stdout + stderr }),
      ).stdin.end(),
    );
    const log = join(folder, 'runs');
    const seen = {
      connected: error === null,
      identities: [...gate.identities].map((identity) => JSON.parse(identity)),
      asked: [...new Set(row.proxy?.asked.splice(0))],
      runs: existsSync(log)
        ? readFileSync(log, 'utf8')
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line))
        : [],
      prompted: output.includes('Please log in.'),
    };
    gate.identities.clear();
    rmSync(log, { force: true });
    return { seen, output };
  };
  const theirs = await run(kubectl, 'get', 'deployments');
  const ours = await run(process.execPath, CLI, 'restore', '-n', namespace, '--dry-run');
  return { row, theirs, ours };
}

describe.concurrent('as kubectl does, kubetide', () => {
  test.for(Object.entries(CONNECTS))('connects with %s', async ([, rowFor], { expect, onTestFinished }) => {
    const { row, theirs, ours } = await compare(rowFor, onTestFinished);
    const { identity = TOKEN, asked = [], runs = 0 } = row;
    expect(theirs.seen, theirs.output).toMatchObject({
      connected: true,
      identities: [identity],
      asked,
      prompted: runs > 0,
    });
    expect(theirs.seen.runs).toHaveLength(runs);
    expect(ours.seen, ours.output).toEqual(theirs.seen);
  });

  test.for(Object.entries(FAILS))('does not connect with %s', async ([, rowFor], { expect, onTestFinished }) => {
    const { row, theirs, ours } = await compare(rowFor, onTestFinished);
    expect([theirs.seen, ours.seen]).toMatchObject([0, 1].map(() => ({ connected: false, identities: [] })));
    expect(ours.output).toContain(row.says);
  });
});
