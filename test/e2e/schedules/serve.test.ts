// On a control plane of its own, since a cluster has one custom metrics API. No Temporal server is involved.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { createCertificateAuthority, writePrivate } from '../../../src/sandbox/certificates.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { startControllerManager } from '../../../src/sandbox/kubernetes/controller-manager.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { freePort } from '../../../src/sandbox/process/ports.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';
import { deployment } from '../../support/manifests.ts';
import { startProxy } from '../../support/proxy.ts';
import { installCrd, newFolder, newNamespace } from '../../support/sandbox.ts';
import { entry, hpaFor, schedule, SCHEDULE_CRDS, startServe } from '../../support/schedules.ts';
import { runCli } from '../../support/worker.ts';

const API = '/apis/custom.metrics.k8s.io';
const HOST = 'kubetide-metrics.default.svc';
const AUTHENTICATION = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';
const SECRET = '/api/v1/namespaces/default/secrets/kubetide-metrics-tls';
const apiService = (version) => `/apis/apiregistration.k8s.io/v1/apiservices/${version}.custom.metrics.k8s.io`;
const metricPath = (namespace, name, version = 'v1beta2') =>
  `${API}/${version}/namespaces/${namespace}/scalingschedules.zalando.org/${name}/${name}`;

const cluster = await startControlPlane({ controllers: false });
const { admin } = cluster;
const proxy = await startProxy(cluster);
const ports = [await freePort(), await freePort()];
const flagsFor = (port) => ['--port', `${port}`, '--external-name', 'localhost', '--service-port', `${ports[0]}`];
let kubeconfig: string;
let controllers;
let replicas: Array<Awaited<ReturnType<typeof startServe>>> = [];

afterAll(async () => {
  await Promise.all(replicas.map((replica) => replica.stop()));
  proxy.close();
  await controllers?.stop();
  await cluster.stop();
});

/** An account with the rights that the manual lists, and no others. */
beforeAll(async () => {
  await Promise.all(SCHEDULE_CRDS.map((crd) => installCrd(crd, admin)));
  // Controllers that start after the definitions know them at once, and not half a minute later.
  const programs = await findPrograms(['kube-controller-manager']);
  controllers = await startControllerManager(
    programs['kube-controller-manager'],
    newFolder(),
    cluster.kubeconfig,
    admin,
  );
  const manual = /```yaml\n(# The rights of "schedules serve".*?)```/s.exec(
    readFileSync('docs/schedules.md', 'utf8'),
  )![1];
  for (const document of parseAllDocuments(manual)) await admin.create(document.toJS());
  const path = '/api/v1/namespaces/default/serviceaccounts/kubetide-metrics/token';
  const { status } = await admin.request('POST', path, { spec: {} });
  const access = { ...cluster, server: proxy.server, token: status.token };
  kubeconfig = writePrivate(newFolder(), 'kubeconfig', kubeconfigFor(access));
});

const get = (path) => admin.request('GET', path);
const valueAt = async (path) => (await get(path)).items[0].value;

/** A request straight to a replica, as the API server makes it. */
function ask(port, path, { user = 'admin', groups = ['system:masters'], method = 'GET', headers = {}, ...tls }) {
  const identity = { ...(user && { 'X-Remote-User': user }), 'X-Remote-Group': groups, ...headers };
  const options = { host: '127.0.0.1', port, path, method, servername: HOST, headers: identity, agent: false, ...tls };
  return new Promise<{ code: number; body: string }>((resolve, reject) => {
    request(options, (response) => resolve(text(response).then((body) => ({ code: response.statusCode!, body }))))
      .on('error', reject)
      .end();
  });
}

const codeOf = async (...args: Parameters<typeof ask>) => (await ask(...args)).code;
const issued = async () => atob((await admin.get(SECRET)).data['ca.crt']);

/** Makes `ca` a front proxy beside the API server's own. The API server would undo a replacement. */
async function trust(ca: string, name: string) {
  const { data } = await admin.get(AUTHENTICATION);
  const names = [...JSON.parse(data['requestheader-allowed-names']), name];
  const wider = {
    'requestheader-client-ca-file': `${data['requestheader-client-ca-file'].trim()}\n${ca.trim()}\n`,
    'requestheader-allowed-names': JSON.stringify(names),
  };
  await admin.patch(AUTHENTICATION, { data: wider });
  return (...keys: string[]) =>
    admin.patch(AUTHENTICATION, { data: Object.fromEntries(keys.map((key) => [key, data[key]])) });
}

describe('starting', () => {
  test('with no Service to lead here, nothing is registered', async () => {
    await expect(startServe(kubeconfig, ['--port', `${ports[0]}`])).rejects.toThrow(/exit 1.*there is no Service/);
    expect(await admin.tryGet(apiService('v1beta2'))).toBeUndefined();
  });

  test("another adapter's APIService is left alone, and is not outranked by a newer version", async () => {
    const before = await admin.create({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1beta1.custom.metrics.k8s.io' },
      spec: {
        group: 'custom.metrics.k8s.io',
        version: 'v1beta1',
        service: { namespace: 'kube-system', name: 'kube-metrics-adapter' },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    });
    await expect(startServe(kubeconfig, flagsFor(ports[0]))).rejects.toThrow(
      /exit 1.*belongs to Service kube-system\/kube-metrics-adapter.*--take-over/,
    );
    expect((await admin.get(before)).spec).toEqual(before.spec);
    expect(await admin.tryGet(apiService('v1beta2'))).toBeUndefined();
    expect(await admin.tryGet(SECRET)).toBeUndefined();
  });

  test('two replicas that start together take over when told to, with one certificate', async () => {
    replicas = await Promise.all(ports.map((port) => startServe(kubeconfig, [...flagsFor(port), '--take-over'])));
    for (const version of ['v1beta1', 'v1beta2']) {
      await waitUntil(`${version} was served`, () => get(`${API}/${version}`));
      const { spec } = await admin.get(apiService(version));
      expect(spec.insecureSkipTLSVerify).toBeUndefined();
      for (const port of ports) expect(await codeOf(port, '/readyz', { ca: atob(spec.caBundle) })).toBe(200);
    }
  });
});

describe.concurrent('through the API server', () => {
  test('the real HPA controller scales the example up', async ({ expect }) => {
    for (const file of ['schedule', 'storefront']) {
      const documents = parseAllDocuments(readFileSync(`examples/schedules/${file}.yaml`, 'utf8'));
      for (const document of documents) await admin.create(document.toJS());
    }
    const target = deployment({ namespace: 'default', name: 'storefront' });
    await expect
      .poll(async () => (await admin.get(target)).spec.replicas, { timeout: 90_000 })
      .toBeGreaterThanOrEqual(3);
  });

  test('it follows a ClusterScalingSchedule up and down again', async ({ expect }) => {
    const namespace = await newNamespace({}, admin);
    const sale = await admin.create(schedule(undefined, 'sale', [entry(40)]));
    const target = await admin.create(deployment({ namespace, name: 'web', replicas: 1 }));
    await admin.create(hpaFor(target, sale));
    const size = async () => (await admin.get(target)).spec.replicas;
    await expect.poll(size, { timeout: 90_000 }).toBe(4);
    await admin.patch(sale, { spec: { schedules: [entry(40, -60, 1)] } });
    await expect.poll(size).toBe(1);
    expect(await valueAt(`${API}/v1beta2/clusterscalingschedules.zalando.org/sale/sale`)).toBe('0');
  });

  test('each version has its own shape, and discovery names the metrics', async ({ expect }) => {
    const namespace = await newNamespace({}, admin);
    await admin.create(schedule(namespace, 'lunch', [entry(70)]));
    await expect.poll(() => valueAt(metricPath(namespace, 'lunch'))).toBe('70');
    const shapes = {
      v1beta1: { metricName: 'lunch', selector: null },
      v1beta2: { metric: { name: 'lunch', selector: null } },
    };
    for (const [version, shape] of Object.entries(shapes)) {
      const describedObject = { apiVersion: 'zalando.org/v1', kind: 'ScalingSchedule', namespace, name: 'lunch' };
      expect(await get(metricPath(namespace, 'lunch', version))).toEqual({
        kind: 'MetricValueList',
        apiVersion: `custom.metrics.k8s.io/${version}`,
        metadata: {},
        items: [{ describedObject, ...shape, timestamp: expect.stringMatching(/^[-\d]+T[:\d]+Z$/), value: '70' }],
      });
      const names = (await get(`${API}/${version}`)).resources.map(({ name }) => name);
      expect(names).toEqual(
        expect.arrayContaining(['scalingschedules.zalando.org/lunch', 'clusterscalingschedules.zalando.org/*']),
      );
    }
  });

  test('a broken or missing schedule is an error, never 0, and the others go on', async ({ expect }) => {
    const namespace = await newNamespace({}, admin);
    await admin.create(schedule(namespace, 'broken', [entry(5), { type: 'Repeating', value: 5 }]));
    await admin.create(schedule(namespace, 'plain', [entry(7)]));
    const good = await admin.create(schedule(namespace, 'good', [entry(9)]));
    await admin.patch(good, { metadata: { labels: { tier: 'web' } } });
    const all = `${API}/v1beta2/namespaces/${namespace}/scalingschedules.zalando.org/*/load`;
    const values = async (path) => (await get(path)).items.map(({ value }) => value).join();
    await expect.poll(() => values(`${all}?labelSelector=tier%3Dweb`)).toBe('9');
    expect(await values(all)).toBe('7,9');
    await expect(get(metricPath(namespace, 'broken'))).rejects.toThrow('spec.schedules[1].period: is required');
    for (const path of [metricPath(namespace, 'absent'), metricPath('default', 'good'), `${API}/v1beta2/nodes/a/b`]) {
      await expect(get(path)).rejects.toMatchObject({ status: 404 });
    }
  });

  test('list reads the cluster itself while Temporal is down', async ({ expect }) => {
    const namespace = await newNamespace({}, admin);
    await admin.create(schedule(namespace, 'alone', [entry(12)]));
    const env = { KUBECONFIG: cluster.kubeconfig, TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
    const { code, stdout, stderr } = await runCli(env, ['schedules', 'list', '-n', namespace]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/alone +12 +true/)]);
    expect(stderr).toContain('of your own kubeconfig');
  });
});

describe('straight to a replica', () => {
  const path = metricPath('default', 'traffic');

  test('only a front proxy is answered, for as long as the cluster names it', async () => {
    const ca = await issued();
    const authority = await createCertificateAuthority('second-front-proxy');
    const agent = new Agent({ keepAlive: true });
    onTestFinished(() => agent.destroy());
    const second = { ca, agent, ...(await authority.issueClient('second')) };
    expect(await codeOf(ports[1], path, { ca })).toBe(401);
    expect(await codeOf(ports[1], path, { ca, ...(await cluster.ca.issueClient('front-proxy-client')) })).toBe(401);
    expect(await codeOf(ports[1], path, second)).toBe(401);

    const restore = await trust(authority.caPem, 'second');
    await expect.poll(() => codeOf(ports[1], path, second)).toBe(200);
    expect(await codeOf(ports[1], path, { ca, ...(await authority.issueClient('unlisted')) })).toBe(401);
    expect(await codeOf(ports[1], path, { ...second, user: '' })).toBe(401);
    expect(await codeOf(ports[1], path, { ...second, method: 'DELETE' })).toBe(405);

    // The name stays allowed, and the agent has an open connection and a session to resume.
    await restore('requestheader-client-ca-file');
    await expect.poll(() => codeOf(ports[1], path, second)).toBe(401);
  });

  test("the front proxy's authority may be an intermediate one", async () => {
    const make = async (name, ca, extensions) => {
      const made = await generate([{ name: 'commonName', value: name }], {
        keyType: 'ec',
        algorithm: 'sha256',
        ca,
        extensions,
      });
      return { cert: made.cert, key: made.private };
    };
    const signing = [{ name: 'basicConstraints', cA: true }];
    const intermediate = await make('intermediate', await make('root', undefined, signing), signing);
    const client = {
      ca: await issued(),
      ...(await make('third', intermediate, [{ name: 'extKeyUsage', clientAuth: true }])),
    };
    await trust(intermediate.cert, 'third');
    await expect.poll(() => codeOf(ports[1], path, client)).toBe(200);
  });

  test('the API server decides who may read, and is not asked for each read', async () => {
    const authority = await createCertificateAuthority('fourth-front-proxy');
    const client = { ca: await issued(), ...(await authority.issueClient('fourth')) };
    await trust(authority.caPem, 'fourth');
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { namespace: 'default', name: 'readers' } };
    const rule = { apiGroups: ['custom.metrics.k8s.io'], resources: ['*'], resourceNames: ['traffic'], verbs: ['get'] };
    await admin.create({ ...rbac, kind: 'Role', rules: [rule] });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'readers' };
    await admin.create({ ...rbac, kind: 'RoleBinding', roleRef, subjects: [{ kind: 'Group', name: 'Läden, Nord' }] });

    const reader = { ...client, user: 'reader', groups: ['other', Buffer.from('Läden, Nord').toString('latin1')] };
    await expect.poll(() => codeOf(ports[1], path, reader)).toBe(200);
    expect(await codeOf(ports[1], metricPath('default', 'another'), reader)).toBe(403);
    expect(await codeOf(ports[1], metricPath('kube-system', 'traffic'), reader)).toBe(403);
    expect(await codeOf(ports[1], path, { ...reader, groups: ['other'] })).toBe(403);

    expect(await codeOf(ports[1], API, { ...client, user: 'system:kube-aggregator', groups: [] })).toBe(200);
    expect(await codeOf(ports[1], API, { ...client, user: 'system:anonymous', groups: [] })).toBe(403);

    const before = proxy.requests.length;
    const names = Array.from({ length: 30 }, (_, index) => `absent-${index}`);
    const codes = await Promise.all(names.map((name) => codeOf(ports[1], metricPath('default', name), client)));
    expect(new Set(codes)).toEqual(new Set([404]));
    expect(proxy.requests.slice(before).filter(({ isWatch }) => !isWatch).length).toBeLessThan(10);

    proxy.fault = ({ url }) => (url.includes('subjectaccessreviews') ? 500 : undefined);
    onTestFinished(() => void (proxy.fault = undefined));
    expect(await codeOf(ports[1], path, { ...client, user: 'newcomer' })).toBe(503);
  });

  test('with its watch broken, it is not ready and gives no value', async () => {
    const ca = await issued();
    proxy.fault = ({ url }) => (url.includes('/scalingschedules') ? 403 : undefined);
    proxy.dropConnections();
    await expect.poll(() => codeOf(ports[0], '/readyz', { ca })).toBe(503);
    expect(await codeOf(ports[0], '/livez', { ca })).toBe(200);
    await expect(get(path)).rejects.toMatchObject({ status: 503 });
    proxy.fault = undefined;
    await expect.poll(async () => Number(await valueAt(path))).toBeGreaterThanOrEqual(300);
  });
});

describe('certificates', () => {
  test('deleting the Secret renews the certificate in every replica and in the APIServices', async () => {
    const old = await issued();
    await admin.delete(SECRET);
    await expect.poll(issued).not.toBe(old);
    const ca = await issued();
    for (const port of ports) await expect.poll(() => codeOf(port, '/livez', { ca })).toBe(200);
    for (const version of ['v1beta1', 'v1beta2']) {
      await expect.poll(async () => atob((await admin.get(apiService(version))).spec.caBundle)).toBe(ca);
    }
  });

  test('files are read again when they change, and the last replica can unregister', async () => {
    expect(await Promise.all(replicas.splice(0).map((replica) => replica.stop()))).toEqual([0, 0]);
    const folder = newFolder();
    const write = async () => {
      const authority = await createCertificateAuthority('issuer');
      const files = { ...(await authority.issueServer(HOST)), ca: authority.caPem };
      const flags = Object.entries(files).flatMap(([name, pem]) => [
        `--tls-${name}-file`,
        writePrivate(folder, name, pem),
      ]);
      return { flags, ca: authority.caPem };
    };
    replicas = [
      await startServe(kubeconfig, [...flagsFor(ports[0]), ...(await write()).flags, '--unregister-on-exit']),
    ];
    const { ca } = await write();
    await expect.poll(() => codeOf(ports[0], '/livez', { ca })).toBe(200);
    await expect.poll(async () => atob((await admin.get(apiService('v1beta2'))).spec.caBundle)).toBe(ca);
    await waitUntil('a metric was served', () => get(metricPath('default', 'traffic')));

    expect(await replicas[0].stop()).toBe(0);
    for (const version of ['v1beta1', 'v1beta2']) expect(await admin.tryGet(apiService(version))).toBeUndefined();
  });

  test('--no-register serves, and writes no APIService', async () => {
    replicas = [await startServe(kubeconfig, ['--port', `${ports[1]}`, '--no-register'])];
    expect(await codeOf(ports[1], '/readyz', { ca: await issued() })).toBe(200);
    expect(await admin.tryGet(apiService('v1beta2'))).toBeUndefined();
  });
});
