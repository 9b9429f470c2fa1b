import { afterAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  createNamespaces,
  kubeconfigThrough,
  storedObject,
  eventually,
  storedStatus,
  useBcsCrds,
} from '../../support/autoscaler-cluster.ts';
import { autoscaler, bcsApplication, bcsDeployment, bcsTaskGroup, wrapped } from '../../support/autoscalers.ts';
import { useInstall } from '../../support/install.ts';
import { startProxy } from '../../support/proxy.ts';
import { admin, newNamespace, sandbox, uniqueName } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

const proxy = await startProxy(sandbox.cluster);
afterAll(() => proxy.close());
useBcsCrds();
const install = useInstall({
  KUBECONFIG: kubeconfigThrough(proxy),
  KUBETIDE_PROTECTED_NAMESPACES: 'vault-*',
  KUBETIDE_MAX_REPLICAS: '50',
});

const newName = () => ({ namespace: uniqueName('store'), name: 'web' });
const uuidOf = ({ namespace = '', name = '' }) => `${namespace}_${name}_-62135596800`;
const failure = (type: string, message: string) => ({ type, message: expect.stringContaining(message) });

describe.concurrent('the store', () => {
  test('creates the namespace and the record, which can be read at once', async () => {
    const { autoscalers } = install.client;
    const web = newName();
    expect(await autoscalers.exists(web)).toBe(false);
    expect(await autoscalers.store({ document: autoscaler(web) })).toMatchObject({ outcome: 'created' });

    expect((await storedObject(web)).spec).toEqual(autoscaler(web));
    expect(await autoscalers.exists(web)).toBe(true);
    expect(await autoscalers.fetch({ uuid: uuidOf(web) })).toMatchObject({ ...web, spec: { maxInstance: 10 } });
    expect(await autoscalers.store({ document: autoscaler(web) })).toMatchObject({ outcome: 'unchanged' });
    expect(await autoscalers.delete(web)).toEqual({ deleted: true });
    await expect(autoscalers.get(web)).rejects.toMatchObject({ type: 'NotFound' });
  });

  test('lists what the scheduler stored, bad records too, and nothing else', async () => {
    const { namespace } = newName();
    await createNamespaces(`autoscaler-${namespace}`, `my-autoscaler-${namespace}`);
    const named = (name: string) => autoscaler({ namespace, name });
    await Promise.all([
      admin.create(wrapped(named('good'))),
      admin.create({ ...wrapped(named('empty')), spec: undefined }),
      admin.create(wrapped({ ...named('other-kind'), kind: 'rule' })),
      admin.create(wrapped(named('elsewhere'), { namespace: `my-autoscaler-${namespace}` })),
    ]);
    const listed = async () =>
      (await install.client.autoscalers.list()).filter((one) => one.namespace.includes(namespace));
    await eventually(listed, [
      { name: 'empty', problem: 'spec: is required' },
      { name: 'good', status: { ScaleNumber: 0 } },
    ]);
    await expect(install.client.autoscalers.store({ document: named('other-kind') })).rejects.toMatchObject(
      failure('Conflict', 'another kind'),
    );
  });

  test('writers that race all succeed, and none undoes another', async () => {
    const { autoscalers } = install.client;
    const web = newName();
    const stored = await Promise.all(
      [3, 4, 5, 6].map((maxInstance) => autoscalers.store({ document: autoscaler(web, { maxInstance }) })),
    );
    expect(stored.map(({ outcome }) => outcome).toSorted()).toEqual([
      'configured',
      'configured',
      'configured',
      'created',
    ]);

    const changes = [
      { ScaleNumber: 3 },
      { CurrentInstance: 4 },
      { DesiredInstance: 5 },
      { TargetRefStatus: 'Running' },
    ];
    await Promise.all(changes.map((status) => autoscalers.update({ uuid: uuidOf(web), status })));
    expect(await storedStatus(web)).toMatchObject(Object.assign({}, ...changes));
  });

  test("a write keeps the user's spec, labels, annotations and finalizers", async () => {
    const { autoscalers } = install.client;
    const web = newName();
    const outer = { labels: { team: 'a' }, annotations: { note: 'b' }, finalizers: ['example.com/keep'] };
    const document = { ...autoscaler(web, { minInstance: 0, own: 'c' }), metadata: { ...web, labels: { inner: 'd' } } };
    await createNamespaces(`autoscaler-${web.namespace}`);
    await admin.create(wrapped({ ...document, Status: { scalenumber: 4 } }, outer));

    await autoscalers.update({ uuid: uuidOf(web), status: { CurrentInstance: 3 } });
    const status = expect.objectContaining({ ScaleNumber: 4, CurrentInstance: 3, LastScaleOPeratorType: 'none' });
    expect((await storedObject(web)).spec).toEqual({ ...document, status });

    await autoscalers.store({ document: autoscaler(web) });
    const after = await storedObject(web);
    expect(after.metadata).toMatchObject(outer);
    expect(after.spec).toEqual({ ...autoscaler(web), metadata: document.metadata, status });
  });

  test('an update reports its errors, and needs the same uuid', async () => {
    const { autoscalers } = install.client;
    const web = newName();
    await autoscalers.store({ document: autoscaler(web) });
    const update = (change: object) => autoscalers.update({ uuid: uuidOf(web), status: { ScaleNumber: 1 }, ...change });

    await expect(update({ uuid: `${web.namespace}_web_1700000000` })).rejects.toMatchObject({ type: 'NotFound' });
    await expect(update({ uuid: 'web' })).rejects.toMatchObject(failure('InvalidInput', 'is not a uuid'));
    await expect(update({ spec: autoscaler(web, { minInstance: 11 }).spec })).rejects.toMatchObject(
      failure('InvalidInput', 'spec.minInstance'),
    );
    await expect(update({ status: { ScaleNumber: -1 } })).rejects.toMatchObject(
      failure('InvalidInput', 'status.ScaleNumber'),
    );
    proxy.fault = ({ method, url }) => (method === 'PATCH' && url!.includes(web.namespace) ? 403 : undefined);
    await expect(update({})).rejects.toMatchObject({ type: 'Forbidden' });
    expect((await storedObject(web)).spec).toEqual(autoscaler(web));
  });

  test("enforces the worker's limits", async () => {
    const store = (document: object) => install.client.autoscalers.store({ document });
    await expect(store(autoscaler({ namespace: 'vault-1', name: 'web' }))).rejects.toMatchObject(
      failure('Forbidden', 'protected'),
    );
    await expect(store(autoscaler(newName(), { maxInstance: 51 }))).rejects.toMatchObject(
      failure('LimitExceeded', 'cap of 50'),
    );
  });

  test('reads deployments, applications and their task groups', async () => {
    const { autoscalers } = install.client;
    const namespace = await newNamespace();
    const [web, app, other, bare] = ['web', 'web-v1', 'other', 'bare'].map((name) => ({ namespace, name }));
    const objects = [bcsDeployment(web!, 'web-v1'), bcsDeployment(bare!, null), bcsApplication(app!, 2)];
    for (const object of [...objects, bcsTaskGroup(other!, 0), bcsTaskGroup(app!, 0), bcsTaskGroup(app!, 1)])
      await admin.create(object);

    await eventually(() => autoscalers.listTaskGroups({ ...web!, of: 'deployment' }), [{}, {}]);
    expect(await autoscalers.listTaskGroups({ ...other!, of: 'application' })).toEqual([
      {
        id: `0.other.${namespace}`,
        application: 'other',
        status: 'Running',
        cpus: 0.5,
        memoryMiB: 512,
        containers: [`${namespace}.other.0`],
      },
    ]);
    expect(await autoscalers.fetchDeployment(web!)).toEqual({ ...web, status: 'Running', application: 'web-v1' });
    expect(await autoscalers.fetchApplication(app!)).toMatchObject({ status: 'Running', instances: 2 });
    await expect(autoscalers.fetchApplication(web!)).rejects.toMatchObject({ type: 'NotFound' });
    await expect(autoscalers.listTaskGroups({ ...bare!, of: 'deployment' })).rejects.toMatchObject(
      failure('NotFound', 'has no application'),
    );
  });
});

describe.concurrent('kubetide autoscaler', () => {
  const apply = (input: string, ...flags: string[]) =>
    runCli(install.env, ['autoscaler', 'apply', '-f', '-', ...flags], input);

  test('applies, lists, gets and deletes', async () => {
    const web = newName();
    const cli = (...args: string[]) => install.cli('autoscaler', ...args, '-n', web.namespace);
    const document = stringify({ ...autoscaler(web), metadata: { name: 'web' } });
    expect((await apply(document, '-n', web.namespace, '--dry-run')).stdout).toBe(
      `autoscaler ${web.namespace}/web created (dry run)\n`,
    );
    expect(await admin.tryGet(`/api/v1/namespaces/autoscaler-${web.namespace}`)).toBeUndefined();
    expect(await apply(document, '-n', web.namespace)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('kubetide autoscaler start'),
    });

    const [listed, got] = await Promise.all([cli('list'), cli('get', 'web', '-o', 'yaml')]);
    expect(listed.stdout).toMatch(/web +application\/web +cpu: \?\/50% +2 +10 +- +Stopped/);
    expect((await apply(got.stdout)).stdout).toContain('unchanged');
    expect((await cli('delete', 'web')).code).toBe(0);
    expect(await cli('delete', 'web')).toMatchObject({ code: 1, stderr: expect.stringContaining('does not exist') });
  });

  test('stores nothing if one document is bad, and says when only some were stored', async () => {
    const web = newName();
    const beside = (other: object) => `${stringify(autoscaler(web))}---\n${stringify(other)}`;
    const bad = await apply(beside(autoscaler({ ...web, name: 'bad' }, { minInstance: 11 })));
    expect(bad).toMatchObject({ code: 2, stderr: expect.stringMatching(/:28: spec.minInstance: 11 is above/) });
    expect(await install.client.autoscalers.exists(web)).toBe(false);
    const partly = await apply(beside(autoscaler({ namespace: 'vault-1', name: 'web' })));
    expect(partly).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('web created'),
      stderr: expect.stringContaining('protected'),
    });
  });
});
