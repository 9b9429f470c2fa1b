// Rights, secrets, floods and hostile text.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, hpa, scalableCrd } from '../../support/manifests.ts';
import { startProxy } from '../../support/proxy.ts';
import { admin, installCrd, newFolder, newNamespace, newServiceAccount, sandbox } from '../../support/sandbox.ts';

const GROUP = 'guards.example.com';
const [mine, theirs] = await Promise.all([newNamespace(), newNamespace()]);
await installCrd(scalableCrd({ group: GROUP, kind: 'Pool', specReplicasPath: '.spec.size' }));

// Rights in one namespace only, so the CRD cannot be read and only /scale can set a Pool's size.
const rules = [
  { apiGroups: ['apps', 'autoscaling', GROUP], resources: ['*'], verbs: ['get', 'list', 'watch', 'patch', 'delete'] },
  { apiGroups: [''], resources: ['events'], verbs: ['create'] },
];
const account = await newServiceAccount(rules, { namespace: mine });
const proxy = await startProxy(sandbox.cluster);
const KUBECONFIG = join(newFolder(), 'kubeconfig');
const rejected = { ...sandbox.cluster, name: 'expired', token: 'a-token-that-the-server-rejects' };
writeFileSync(KUBECONFIG, kubeconfigFor({ ...sandbox.cluster, server: proxy.server, token: account.token }, rejected));

const install = useInstall({ KUBECONFIG, KUBETIDE_LOG_LEVEL: 'debug' });
const { replicas, bounds, traces, events } = readersOf(admin);

describe.concurrent('with rights in one namespace', () => {
  test('a forbidden namespace names the missing permission, and delays no other', async ({ expect }) => {
    const web = deployment({ namespace: mine, name: 'web', replicas: 2 });
    await admin.create(web);
    const refusal = {
      type: 'Forbidden',
      message: expect.stringContaining('cannot get resource "horizontalpodautoscalers"'),
    };
    await expect(install.client.changes.resizeHpa({ namespace: theirs, name: 'web', min: 2 })).rejects.toMatchObject(
      refusal,
    );

    const targets = [theirs, mine].map((namespace) => ({ namespace, kind: 'Deployment', name: 'web' }));
    await install.client.policies.apply(policy('both', targets, [open('night', { atMost: 0 })]));
    await expect.poll(replicas(web)).toBe(0);
    const { clusters } = await install.client.policies.delete('both');
    expect([await replicas(web)(), clusters[0].problems[0].type]).toEqual([2, 'Forbidden']);
  });

  test('a kind whose size only /scale can set is held and restored', async ({ expect }) => {
    const pool = {
      apiVersion: `${GROUP}/v1`,
      kind: 'Pool',
      metadata: { namespace: mine, name: 'pool' },
      spec: { size: 4 },
    };
    await admin.create(pool);
    const size = async () => (await admin.get(pool)).spec.size ?? 0;
    await install.client.policies.apply(
      policy('pool', [{ namespace: mine, kind: 'Pool', apiVersion: `${GROUP}/v1` }], [open('night', { atMost: 0 })]),
    );
    await expect.poll(size).toBe(0);
    await install.client.policies.delete('pool');
    expect([await size(), await traces(pool)()]).toEqual([4, []]);
    expect(proxy.requests.some(({ method, url }) => method === 'PATCH' && url.includes('/pools/pool/scale'))).toBe(
      true,
    );
  });

  test('a write whose reply is lost counts once, and a delete is safe to retry', async ({ expect }) => {
    const scaler = hpa({ namespace: mine, name: 'lossy', min: 2, max: 10 });
    await admin.create(scaler);
    const lost = new Set<string>();
    proxy.fault = ({ method, url }) =>
      method !== 'GET' && url.includes('/lossy') && !lost.has(method) && lost.add(method) ? 'drop-reply' : undefined;
    const ref = { namespace: mine, name: 'lossy' };
    const { targets } = await install.client.changes.resizeHpa({ ...ref, min: 5, expect: { min: 2 } });
    expect([targets, await bounds(scaler)()]).toMatchObject([
      [{ outcome: 'changed', before: { min: 2 }, after: { min: 5 } }],
      [5, 10],
    ]);
    await install.client.hpas.delete(ref);
    expect([await admin.tryGet(scaler), [...lost]]).toEqual([undefined, ['PATCH', 'DELETE']]);
  });

  test('a reason with Markdown and terminal escapes stays text', async ({ expect }) => {
    await admin.create(hpa({ namespace: mine, name: 'loud', min: 2, max: 10 }));
    const reason = '\u001b[2J\u001b]0;title\u0007 `[link](https://example.com)\n# heading';
    await install.client.changes.resizeHpa({
      namespace: mine,
      name: 'loud',
      min: 3,
      for: '1h',
      reason,
      by: '\u202eevil',
    });
    await expect.poll(async () => (await events(mine)()).join()).toContain('\\u001b[2J');
    for (const command of [
      ['status'],
      ['explain', 'hpa/loud', '-n', mine],
      ['hpa', 'describe', 'loud', '-n', mine],
      ['history', 'hpa/loud'],
    ]) {
      const { stdout } = await install.cli(...command);
      expect(stdout).toContain('\\u001b[2J');
      expect(['\u001b', '\u0007', '\u202e'].filter((control) => stdout.includes(control))).toEqual([]);
    }
  });

  test('a flood of messages is refused, and the policy goes on', async ({ expect }) => {
    const { policies } = install.client;
    await policies.apply(policy('flooded', [{ namespace: mine, selector: 'none' }], [open('night', { atMost: 0 })]));
    const flood = async () => {
      for (let sent = 0; sent < 500; sent++) await policies.pause('flooded');
    };
    await expect(flood()).rejects.toMatchObject({
      type: 'LimitExceeded',
      message: 'more than 60 pause messages in 1m',
    });
    expect(await policies.resume('flooded')).toMatchObject({ state: 'running' });
  });
});

test("no history, log or error holds the kubeconfig's tokens or keys", async ({ expect, onTestFinished }) => {
  onTestFinished(() => proxy.close());
  const failure = await install.cli('hpa', 'describe', 'web', '-n', mine, '--context', 'expired');
  expect(failure).toMatchObject({ code: 1, stderr: expect.stringContaining('401') });

  const { temporal } = install.client.workflows;
  const texts = [install.worker.log(), failure.stderr];
  const withText = (_, value) => (value?.type === 'Buffer' ? Buffer.from(value.data).toString() : value);
  for await (const { workflowId, runId } of temporal.workflow.list()) {
    const handle = temporal.workflow.getHandle(workflowId, runId);
    const { events: history } = await handle.fetchHistory();
    const payloads = JSON.stringify([history, (await handle.describe()).raw], withText);
    texts.push(
      payloads,
      ...[...payloads.matchAll(/"data":"([\w+/=]+)"/g)].map(([, data]) => Buffer.from(data, 'base64').toString()),
    );
  }
  const all = texts.join('\n');
  // The search can find what is there.
  expect(all).toContain('"name":"lossy"');
  for (const secret of [account.token, rejected.token, btoa(sandbox.cluster.caPem).slice(0, 120)])
    expect(all.includes(secret)).toBe(false);
});
