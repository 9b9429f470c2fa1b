// One API server under three contexts: at its own address, behind a proxy, and as a user with rights in one namespace.
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, test } from 'vitest';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { startProxy } from '../../support/proxy.ts';
import { admin, newFolder, newNamespace, newServiceAccount, sandbox } from '../../support/sandbox.ts';

const { replicas, traces } = readersOf(admin);
const proxy = await startProxy(sandbox.cluster);
afterAll(() => proxy.close());

const tenantNamespace = await newNamespace();
const verbs = ['get', 'list', 'watch', 'patch', 'create'];
const tenant = await newServiceAccount([{ apiGroups: ['*'], resources: ['*'], verbs }], { namespace: tenantNamespace });
const contexts = kubeconfigFor(
  { ...sandbox.cluster, name: 'direct' },
  { ...sandbox.cluster, name: 'proxied', server: proxy.server },
  { ...sandbox.cluster, name: 'tenant', token: tenant.token },
);
const install = useInstall({ KUBECONFIG: writePrivate(newFolder(), 'kubeconfig', contexts) });

const NIGHT = [open('night', { atMost: 0 })];

async function workloads(namespace: string, ...names: string[]) {
  const objects = names.map((name) => deployment({ namespace, name, replicas: 2, labels: { tier: name } }));
  await Promise.all(objects.map((object) => admin.create(object)));
  return objects;
}

const sizesOf = (objects) => () => Promise.all(objects.map((object) => replicas(object)()));

/** Every size that was set from now on, in order, as the API server tells a watch. */
async function sizesSince(namespace: string) {
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const { resourceVersion } = (await admin.request('GET', path)).metadata;
  return async () => {
    const query = `watch=true&timeoutSeconds=2&resourceVersion=${resourceVersion}`;
    const headers = { Authorization: `Bearer ${sandbox.cluster.token}` };
    const events = await (await fetch(`${proxy.server}${path}?${query}`, { headers })).text();
    const sizes: Record<string, number[]> = {};
    for (const line of events.split('\n').filter(Boolean)) {
      const { metadata, spec } = JSON.parse(line).object;
      const seen = (sizes[metadata.name] ??= []);
      if ((seen.at(-1) ?? 2) !== spec.replicas) seen.push(spec.replicas);
    }
    return sizes;
  };
}

/** Returns when every context has had its pass. */
async function apply(name: string, targets: object[], windows: object[]) {
  const { policies } = install.client;
  await policies.apply(policy(name, targets, windows));
  await waitUntil(`${name} settled`, async () => (await policies.status(name)).settled);
}

test.concurrent.for(['proxied', 'tenant'])(
  'different selectors through direct and %s hold steady',
  async (other, { expect }) => {
    const namespace = other === 'tenant' ? tenantNamespace : await newNamespace();
    const objects = await workloads(namespace, 'web', 'db', 'both');
    const sizes = await sizesSince(namespace);
    const web = { cluster: 'direct', namespace, selector: 'tier in (web,both)' };
    const db = { cluster: other, namespace, selector: 'tier in (db,both)', order: 1 };

    await apply(other, [web], NIGHT);
    await apply(other, [web, db], NIGHT);
    await expect.poll(sizesOf(objects)).toEqual([0, 0, 0]);
    // The two give `both` different orders, and do not go on rewriting its ledger.
    const generation = async () => (await admin.get(objects[2])).metadata.generation;
    await expect.poll(async () => (await generation()) - (await delay(1000).then(generation))).toBe(0);

    await apply(other, [db], NIGHT);
    await expect.poll(sizesOf(objects)).toEqual([2, 0, 0]);
    await install.client.policies.delete(other);
    expect(await sizes()).toEqual({ web: [0, 2], db: [0, 2], both: [0, 2] });
    for (const object of objects) await expect.poll(traces(object)).toEqual([]);
  },
);

test.concurrent('one floor follows another with no dip, although the other context sees it end', async ({ expect }) => {
  const namespace = await newNamespace();
  const objects = await workloads(namespace, 'web', 'db');
  const sizes = await sizesSince(namespace);
  const targets = [
    { cluster: 'direct', namespace, selector: 'tier=web' },
    { cluster: 'proxied', namespace, selector: 'tier=db' },
  ];
  await apply('floors', targets, [open('early', { atLeast: 4 })]);
  const early = open('early', { atLeast: 4 }, 5);
  await apply('floors', targets, [early, { ...open('late', { atLeast: 3 }), from: early.until }]);
  await expect.poll(sizesOf(objects)).toEqual([3, 3]);
  await install.client.policies.delete('floors');
  expect(await sizes()).toEqual({ web: [4, 3, 2], db: [4, 3, 2] });
});

test.concurrent('a resize whose globs match two names of a cluster changes it once', async ({ expect }) => {
  const namespace = await newNamespace();
  const [web] = await workloads(namespace, 'web');
  const sizes = await sizesSince(namespace);
  const { changes } = install.client;
  const request = { clusters: ['d*', 'p*'], namespace, kind: 'deploy', name: 'web', replicas: 5, expect: 2, for: '1h' };
  const { holdId, counts } = await changes.scaleTarget(request);
  expect(counts.failed).toBe(0);
  await changes.revert(holdId);
  expect(await sizes()).toEqual({ web: [5, 2] });
  await expect.poll(traces(web)).toEqual([]);
});

test.concurrent('the sweepers of two names put a size back once', async ({ expect }) => {
  const namespace = await newNamespace();
  const [web] = await workloads(namespace, 'web');
  const sizes = await sizesSince(namespace);
  const targets = [{ clusters: ['direct', 'proxied'], namespace }];
  await apply('lost', targets, NIGHT);
  await apply('lost', targets, [open('night', { atMost: 0 }, 8)]);
  await install.client.workflows.temporal.workflow.getHandle('policy/lost').terminate();
  await expect.poll(traces(web), { timeout: 60_000 }).toEqual([]);
  expect(await sizes()).toEqual({ web: [0, 2] });
});
