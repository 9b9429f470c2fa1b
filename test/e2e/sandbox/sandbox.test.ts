import { Client, Connection } from '@temporalio/client';
import { describe, expect, test } from 'vitest';
import { deployment, hpa, scalableCrd, statefulSet } from '../../support/manifests.ts';
import {
  admin,
  installCrd,
  kubectl,
  newNamespace,
  newServiceAccount,
  newTemporalNamespace,
  sandbox,
  uniqueName,
} from '../../support/sandbox.ts';

const READY = 'sandbox.kubetide.dev/ready';
const CPU = 'sandbox.kubetide.dev/cpu';
const MEMORY = 'sandbox.kubetide.dev/memory';

const pod = (namespace, name, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace, name, annotations, labels: { app: name } },
  spec: { containers: [{ name: 'app', image: 'example/app:1' }] },
});
const statusOf = async (object) => (await admin.get(object)).status;
const waitingReason = async (object) => (await statusOf(object)).containerStatuses?.[0].state.waiting?.reason;

describe.concurrent('the shared sandbox', () => {
  test('makes Deployments and StatefulSets Ready', async ({ expect }) => {
    const namespace = await newNamespace();
    for (const build of [deployment, statefulSet]) {
      const workload = await admin.create(build({ namespace, name: build.name.toLowerCase(), replicas: 3 }));
      await expect.poll(() => statusOf(workload)).toMatchObject({ readyReplicas: 3 });
    }
  });

  test('holds a pod back for as long as its annotation asks', async ({ expect }) => {
    const namespace = await newNamespace();
    const stuck = await admin.create(pod(namespace, 'stuck', { [READY]: 'never' }));
    const slow = await admin.create(pod(namespace, 'slow', { [READY]: '1h' }));
    const brief = await admin.create(pod(namespace, 'brief', { [READY]: '500ms' }));
    await expect.poll(() => statusOf(brief)).toMatchObject({ phase: 'Running' });
    await expect.poll(() => waitingReason(stuck)).toBe('ImagePullBackOff');
    await expect.poll(() => waitingReason(slow)).toBe('ContainerCreating');

    await admin.patch(slow, { status: { phase: 'Failed' } }, { subresource: 'status' });
    for (const held of [slow, stuck]) await admin.patch(held, { metadata: { annotations: { [READY]: null } } });
    await expect.poll(() => statusOf(stuck)).toMatchObject({ phase: 'Running' });
    expect(await statusOf(slow)).toMatchObject({ phase: 'Failed' });
  });

  test('reports the usage that a pod or else its namespace states', async ({ expect }) => {
    const namespace = await newNamespace();
    const metrics = `/apis/metrics.k8s.io/v1beta1/namespaces/${namespace}/pods`;
    const usage = async (query?) =>
      Object.fromEntries(
        (await admin.list(metrics, query)).map((item) => [item.metadata.name, item.containers[0].usage]),
      );
    for (const manifest of [pod(namespace, 'own', { [CPU]: '250m' }), pod(namespace, 'plain')]) {
      await admin.create(manifest);
      await expect.poll(() => statusOf(manifest)).toMatchObject({ phase: 'Running' });
    }
    expect(await usage()).toEqual({ own: { cpu: '250m' } });
    expect(await admin.tryGet(`${metrics}/plain`)).toBeUndefined();

    await kubectl('annotate', 'namespace', namespace, `${CPU}=10m`, `${MEMORY}=64Mi`);
    expect(await usage()).toEqual({ own: { cpu: '250m', memory: '64Mi' }, plain: { cpu: '10m', memory: '64Mi' } });
    expect(Object.keys(await usage({ labelSelector: 'app=plain' }))).toEqual(['plain']);
    expect(await kubectl('top', 'pod', 'own', '-n', namespace)).toMatch(/own\s+250m\s+64Mi/);
  });

  test('lets the real HPA controller scale up and down', async ({ expect }) => {
    const namespace = await newNamespace({ annotations: { [CPU]: '200m' } });
    const web = await admin.create(deployment({ namespace, name: 'web', replicas: 1 }));
    await admin.create(hpa({ namespace, name: 'web', min: 1, max: 4 }));
    await expect.poll(() => statusOf(web)).toMatchObject({ readyReplicas: 4 });

    await admin.patch(`/api/v1/namespaces/${namespace}`, { metadata: { annotations: { [CPU]: '1m' } } });
    await expect.poll(() => statusOf(web)).toMatchObject({ replicas: 1 });
  });

  test('serves /scale of a custom resource', async ({ expect }) => {
    const [namespace, group] = [await newNamespace(), `${uniqueName('sandbox')}.example.com`];
    await installCrd(scalableCrd({ group, kind: 'Pool', specReplicasPath: '.spec.size' }));
    const pool = { apiVersion: `${group}/v1`, kind: 'Pool', metadata: { namespace, name: 'a' }, spec: { size: 1 } };
    await admin.apply(pool, { fieldManager: 'git' });
    await admin.patch(pool, [{ op: 'replace', path: '/spec/replicas', value: 5 }], { subresource: 'scale' });
    expect((await admin.get(pool)).spec).toEqual({ size: 5 });
    await expect(admin.apply(pool, { fieldManager: 'git' })).rejects.toMatchObject({ status: 409 });
    await admin.delete(pool);
    expect(await admin.list(pool)).toEqual([]);
  });

  test('gives a service account its rules and no more', async ({ expect }) => {
    const namespace = await newNamespace();
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }];
    const { kubeconfig } = await newServiceAccount(rules, { namespace });
    const list = (...args) => kubectl('--kubeconfig', kubeconfig, 'get', ...args);
    await expect(list('pods', '-n', namespace)).resolves.toBe('');
    await expect(list('pods', '-n', 'default')).rejects.toThrow(/forbidden/);
    await expect(list('secrets', '-n', namespace)).rejects.toThrow(/forbidden/);
  });

  test('makes Temporal namespaces that are usable at once', async ({ expect, onTestFinished }) => {
    const connection = await Connection.connect({ address: sandbox.temporal.address });
    onTestFinished(() => connection.close());
    const client = new Client({ connection, namespace: await newTemporalNamespace() });
    const handle = await client.workflow.start('idle', { taskQueue: 'nobody', workflowId: 'first' });
    expect((await handle.describe()).status.name).toBe('RUNNING');
    await expect.poll(() => client.workflow.count()).toMatchObject({ count: 1 });
  });
});

test('the Temporal UI is served', async () => {
  expect(await (await fetch(sandbox.temporal.uiUrl)).text()).toMatch(/<html/);
});

test('a watch reports what exists although its kind has been quiet', async () => {
  await newNamespace();

  const events = admin.watch('/apis/scheduling.k8s.io/v1/priorityclasses', AbortSignal.timeout(30_000));
  const { value } = await events.next();
  await events.return(undefined);

  expect(value).toMatchObject({ type: 'ADDED', object: { kind: 'PriorityClass' } });
});
