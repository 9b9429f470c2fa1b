import { readFileSync } from 'node:fs';
import { afterAll, describe, test } from 'vitest';
import { recordHistory, recordLatest } from '../../support/histories.ts';
import { inSeconds, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, hpa } from '../../support/manifests.ts';
import { admin, newNamespace, temporalCli, uniqueName } from '../../support/sandbox.ts';

const install = useInstall({ KUBETIDE_MAX_REPLICAS: '100', KUBETIDE_PROTECTED_NAMESPACES: 'vault' });
const { replicas, bounds, traces, scale } = readersOf(admin);

/** An HPA of 3 to 10 whose workload does not exist, so that no pods are made. */
async function anHpa(more = {}) {
  const namespace = await newNamespace();
  const scaler = hpa({ namespace, name: 'web', min: 3, max: 10, ...more });
  await admin.create(scaler);
  return {
    namespace,
    scaler,
    resize: (input) => install.client.changes.resizeHpa({ namespace, name: scaler.metadata.name, ...input }),
  };
}

async function aDeployment(more = {}) {
  const namespace = await newNamespace();
  const web = deployment({ namespace, name: 'web', replicas: 2, ...more });
  await admin.create(web);
  return {
    namespace,
    web,
    scaleTo: (input) => install.client.changes.scaleTarget({ namespace, kind: 'Deployment', name: 'web', ...input }),
  };
}

describe.concurrent('resizeHpa', () => {
  test.for([
    [{}, [3, 10]],
    [{ min: 5, max: 20 }, [5, 20]],
    [{ min: 40, max: 0 }, [40, 40]],
    [{ min: 5 }, [5, 10]],
    [{ min: 15 }, [15, 15]],
    [{ max: 2 }, [2, 2]],
  ])('3 to 10, permanently with %j', async ([input, [min, max]], { expect }) => {
    const behavior = { scaleDown: { stabilizationWindowSeconds: 77 } };
    const { scaler, resize } = await anHpa({ spec: { behavior } });
    const { spec } = await admin.get(scaler);
    expect(await resize(input)).toMatchObject({
      holdId: null,
      until: null,
      truncated: false,
      targets: [{ cluster: 'sandbox', before: { min: 3, max: 10 }, after: { min, max } }],
    });
    expect((await admin.get(scaler)).spec).toEqual({ ...spec, minReplicas: min, maxReplicas: max });
    expect(await traces(scaler)()).toEqual([]);
  });

  test('reverts by itself', async ({ expect }) => {
    const { scaler, resize } = await anHpa();
    const { holdId, targets } = await resize({ min: 8, for: '6s', by: 'on-call' });
    expect(targets).toMatchObject([{ outcome: 'changed', after: { min: 8, max: 10 } }]);
    expect(await install.client.changes.ended(holdId)).toMatchObject({
      ended: { how: 'expired' },
      counts: { changed: 1 },
    });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[3, 10], []]);
    await recordHistory(install.client, 'resize-expired', holdId);
  });

  test('resizes compose with each other and a window, and end in any order', async ({ expect }) => {
    const { namespace, scaler, resize } = await anHpa();
    const { changes, policies } = install.client;
    const first = await resize({ min: 6, max: 30, for: '1h' });
    const second = await resize({ max: 40, until: inSeconds(3600) });
    await policies.apply(policy(namespace, [{ namespace, kind: 'hpa' }], [open('rush', { atLeast: 8 })]));
    await expect.poll(bounds(scaler)).toEqual([8, 40]);
    await changes.revert(first.holdId);
    expect(await bounds(scaler)()).toEqual([8, 40]);
    await policies.delete(namespace);
    expect(await bounds(scaler)()).toEqual([3, 40]);
    await install.client.workflows.cancel(second.holdId);
    await expect.poll(bounds(scaler)).toEqual([3, 10]);
  });

  test('is extended and kept, and the history says by whom', async ({ expect }) => {
    const { namespace, scaler, resize } = await anHpa();
    const { changes } = install.client;
    const { holdId, until } = await resize({ min: 8, for: '1h', by: 'first', reason: 'incident' });
    const extended = await changes.extend(holdId, { for: '30m', by: 'second' });
    expect(Date.parse(extended.until) - Date.parse(until)).toBe(1_800_000);
    expect((await install.client.hpas.describe({ namespace, name: 'web' })).holds).toMatchObject([
      { id: holdId, until: extended.until, by: 'first' },
    ]);
    await expect(changes.extend(holdId, { for: '100d' })).rejects.toMatchObject({ type: 'LimitExceeded' });

    expect(await changes.keep(holdId, { by: 'third' })).toMatchObject({ ended: { how: 'kept', by: 'third' } });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[8, 10], []]);
    await changes.ended(holdId);
    const story = async () =>
      (await install.client.history({ namespace, kind: 'hpa', name: 'web' })).map(
        ({ action, by }) => `${action} ${by}`,
      );
    await expect.poll(story, { interval: 1000 }).toEqual(['hold first', 'extend second', 'keep third']);
    await recordHistory(install.client, 'resize-extended-kept', holdId);
  });

  test('expect makes it a compare-and-set', async ({ expect }) => {
    const { scaler, resize } = await anHpa();
    await expect(resize({ min: 5, expect: { min: 2 } })).rejects.toMatchObject({
      type: 'Conflict',
      message: expect.stringContaining('3 to 10'),
    });
    const racers = await Promise.allSettled([5, 6, 7].map((min) => resize({ min, expect: { min: 3, max: 10 } })));
    const winners = racers.filter(({ status }) => status === 'fulfilled');
    expect(winners).toHaveLength(1);
    expect(await bounds(scaler)()).toEqual([winners[0].value.targets[0].after.min, 10]);
  });

  test('a dry run goes through the API server, and stores nothing', async ({ expect }) => {
    const { scaler, resize } = await anHpa();
    expect(await resize({ min: 5, for: '1h', dryRun: true })).toMatchObject({
      holdId: null,
      targets: [{ after: { min: 5 } }],
    });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[3, 10], []]);
  });

  test('takes a selector, and all namespaces only if the name is unique', async ({ expect }) => {
    const name = uniqueName('web');
    const [a, b] = await Promise.all([0, 1].map(() => anHpa({ name, labels: { group: name } })));
    await expect(a.resize({ namespace: '', min: 5 })).rejects.toMatchObject({
      type: 'Ambiguous',
      message: expect.stringContaining(b.namespace),
    });
    expect(await a.resize({ namespace: '', name: undefined, selector: `group=${name}`, min: 5 })).toMatchObject({
      counts: { changed: 2 },
    });
  });

  test.for([
    [{ min: 0 }, 'InvalidInput'],
    [{ min: 1.5 }, 'InvalidInput'],
    [{ min: 'NaN' }, 'InvalidInput'],
    [{ min: Number.NaN, max: 5 }, 'InvalidInput'],
    [{ max: 2 ** 31 }, 'InvalidInput'],
    [{ min: 5, for: 'a while' }, 'InvalidInput'],
    [{ min: 5, until: '2020-01-01T00:00:00Z' }, 'InvalidInput'],
    [{ min: 5, until: '2199-01-01T00:00' }, 'InvalidInput'],
    [{ min: 5, name: 'web,metadata.name!=x' }, 'InvalidInput'],
    [{ minn: 5 }, 'InvalidInput'],
    [{ max: 101 }, 'LimitExceeded'],
    [{ min: 5, namespace: 'vault' }, 'Forbidden'],
    [{ min: 5, name: 'missing' }, 'NotFound'],
    [{ min: 5, name: undefined, selector: 'no=such' }, 'NotFound'],
    [{ min: 5, cluster: 'mars' }, 'NotFound'],
  ])('%j is %s, and nothing is written', async ([input, type], { expect }) => {
    const { scaler, resize } = await anHpa();
    await expect(resize(input)).rejects.toMatchObject({ type });
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[3, 10], []]);
  });
});

describe.concurrent('a selector skips what an operator controls, unless `allow` names that hazard', () => {
  test.for([
    ['resizeHpa', (where) => hpa({ ...where, min: 1, max: 10 }), { min: 2 }, 'minReplicas'],
    ['scaleTarget', (where) => deployment({ ...where, replicas: 1 }), { kind: 'deploy', replicas: 2 }, 'replicas'],
  ] as const)('%s', async ([type, manifestOf, input, field], { expect }) => {
    const namespace = await newNamespace();
    const operator = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'main' } });
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'main', uid: operator.metadata.uid, controller: true };
    const labels = { tier: 'web' };
    const objects = [
      await admin.create(manifestOf({ namespace, name: 'free', labels })),
      await admin.create(manifestOf({ namespace, name: 'owned', labels, ownerReferences: [owner] })),
    ];
    const sizes = () => Promise.all(objects.map(async (object) => (await admin.get(object)).spec[field]));
    const change = (more) => install.client.changes[type]({ namespace, selector: 'tier=web', ...input, ...more });

    await expect(change({ allow: ['everything'] })).rejects.toMatchObject({ type: 'InvalidInput' });
    expect(await sizes()).toEqual([1, 1]);

    const skipped = { name: 'owned', outcome: 'skipped', note: expect.stringContaining('allow: [owned]') };
    for (const allow of [undefined, ['system-namespaces', 'volume-loss']]) {
      expect((await change({ allow })).targets).toContainEqual(expect.objectContaining(skipped));
      expect(await sizes()).toEqual([2, 1]);
    }

    const { holdId, counts } = await change({ allow: ['owned'], for: '1h' });
    expect([counts.skipped, await sizes()]).toEqual([0, [2, 2]]);
    await install.client.changes.revert(holdId);
    expect([await sizes(), await traces(objects[1])()]).toEqual([[2, 1], []]);
  });
});

describe.concurrent('scaleTarget', () => {
  test('re-asserts against drift correction, and gives way to a new size', async ({ expect }) => {
    const { web, scaleTo } = await aDeployment();
    const { holdId } = await scaleTo({ replicas: 4, for: '1h' });
    await admin.apply(web, { fieldManager: 'flux', force: true });
    await expect.poll(replicas(web)).toBe(4);
    await scale(web, 3);
    expect(await install.client.changes.ended(holdId)).toMatchObject({ ended: { how: 'overridden' } });
    expect([await replicas(web)(), await traces(web)()]).toEqual([3, []]);
    await recordHistory(install.client, 'scale-overridden', holdId);
  });

  test('under an HPA, says what will really happen', async ({ expect }) => {
    const { namespace, web, scaleTo } = await aDeployment();
    const scaler = hpa({ namespace, name: 'web', min: 1, max: 6 });
    await admin.create(scaler);
    expect((await scaleTo({ replicas: 3 })).targets).toMatchObject([
      { after: { replicas: 3, min: 1, max: 6 }, note: expect.stringContaining('will change this size again') },
    ]);

    const byHpa = { kind: undefined, name: undefined, targetOfHpa: 'web' };
    const { holdId, targets } = await scaleTo({ ...byHpa, replicas: 4, for: '1h', wait: '60s' });
    expect(targets).toMatchObject([
      { kind: 'Deployment', outcome: 'changed', note: expect.stringContaining('both of its bounds are held at 4') },
    ]);
    expect((await admin.get(web)).status.readyReplicas).toBe(4);

    // With the HPA gone, the workload's own ledger is still found and removed.
    await admin.delete(scaler);
    await install.client.changes.revert(holdId);
    expect(await traces(web)()).toEqual([]);
  });

  test('wait says how many pods are Ready, and why the rest are not', async ({ expect }) => {
    const { web, scaleTo } = await aDeployment({ podAnnotations: { 'sandbox.kubetide.dev/ready': 'never' } });
    const pods = async () =>
      (await admin.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: web.metadata.namespace } })).filter(
        ({ status }) => status.containerStatuses,
      ).length;
    await expect.poll(pods).toBe(2);
    const { targets, counts } = await scaleTo({ replicas: 2, wait: '1s' });
    expect([counts.notReady, targets[0].error.message]).toEqual([1, '0 of 2 pods are Ready: 2 ImagePullBackOff']);
  });

  test('NaN, which JSON turns into null, never scales to zero', async ({ expect }) => {
    const { web, scaleTo } = await aDeployment();
    await expect(scaleTo({ replicas: Number.NaN })).rejects.toMatchObject({ type: 'InvalidInput' });
    expect(await replicas(web)()).toBe(2);
  });

  test.for(['resizeHpa', 'scaleTarget'])(
    "%s works as a Schedule's action, run after run",
    async (workflowType, { expect }) => {
      const { namespace, web } = await aDeployment();
      const scaler = hpa({ namespace, name: 'other', min: 3, max: 10 });
      await admin.create(scaler);
      const input =
        workflowType === 'resizeHpa' ? { name: 'other', min: 5 } : { kind: 'Deployment', name: 'web', replicas: 3 };
      const action = {
        type: 'startWorkflow',
        workflowType,
        taskQueue: 'kubetide',
        args: [{ namespace, ...input, for: '4s' }],
      };
      const schedule = await install.client.workflows.temporal.schedule.create({
        scheduleId: namespace,
        spec: { intervals: [{ every: '2s' }] },
        action,
        state: { remainingActions: 2 },
      });
      const story = async () => (await install.client.history({ namespace })).map((entry) => entry.action);
      await expect.poll(story, { timeout: 60_000, interval: 2000 }).toEqual(['hold', 'release', 'hold', 'release']);
      expect([await replicas(web)(), await bounds(scaler)()]).toEqual([2, [3, 10]]);
      await schedule.delete();
    },
  );
});

test("the manual's Schedule runs", async ({ expect }) => {
  const { namespace, scaler } = await anHpa({ name: 'search' });
  const manual = readFileSync(new URL('../../../docs/resizes.md', import.meta.url), 'utf8');
  const command = /^temporal (schedule create[^`]+)/m.exec(manual)[1].replace('"shop"', `"${namespace}"`);
  const words = [...command.matchAll(/'([^']*)'|"([^"]*)"|([^\s\\]+)/g)].map(
    (match) => match[1] ?? match[2] ?? match[3],
  );
  const inNamespace = ['--namespace', install.env.TEMPORAL_NAMESPACE];
  await temporalCli(...words, ...inNamespace);
  await temporalCli('schedule', 'trigger', '--schedule-id', 'nightly-batch', ...inNamespace);
  await expect.poll(bounds(scaler)).toEqual([6, 10]);
});

describe.concurrent('describing, finding and deleting HPAs', () => {
  test('a name is enough if it is unique, and the label names the cluster for the next call', async ({ expect }) => {
    const [name, alias] = [uniqueName('proxy'), uniqueName('production')];
    const { hpas, changes } = install.client;
    await expect(hpas.describe({ namespace: '', name })).rejects.toMatchObject({ type: 'NotFound' });
    const { namespace, scaler } = await anHpa({
      name,
      labels: { 'cluster.clutch.sh/name': alias },
      annotations: { team: 'a' },
    });
    const sizing = { minReplicas: 3, maxReplicas: 10, currentReplicas: 0, desiredReplicas: 0 };
    expect(await hpas.describe({ namespace: '', name })).toMatchObject({
      cluster: alias,
      namespace,
      name,
      sizing,
      annotations: { team: 'a' },
      holds: [],
    });
    await changes.resizeHpa({ cluster: alias, namespace, name, min: 4 });
    await changes.resizeHpa({ cluster: alias, clientset: 'sandbox', namespace, name, max: 9 });
    expect(await bounds(scaler)()).toEqual([4, 9]);

    const twin = await anHpa({ name, labels: { 'cluster.clutch.sh/name': '' } });
    await expect(hpas.describe({ namespace: '', name })).rejects.toMatchObject({
      type: 'Ambiguous',
      message: expect.stringContaining(`${twin.namespace}/${name}`),
    });
    const found = async (query, limit?) =>
      (await hpas.find({ query, limit })).results.map(({ cluster }) => cluster).toSorted();
    expect([await found(name), await found(`${alias}/${namespace}/${name}`), (await found(name, 1)).length]).toEqual([
      [alias, 'sandbox'],
      [alias],
      1,
    ]);
    await expect(found(`mars/${namespace}/${name}`)).rejects.toMatchObject({ type: 'NotFound' });
  });

  test('a delete returns a manifest that brings the HPA back at its own size', async ({ expect }) => {
    const { namespace, scaler, resize } = await anHpa();
    const { hpas } = install.client;
    const { holdId } = await resize({ min: 8, for: '1h' });
    await hpas.delete({ namespace, name: 'web', dryRun: true });
    const { manifest } = await hpas.delete({ namespace, name: 'web' });
    await expect(hpas.delete({ namespace, name: 'web' })).rejects.toMatchObject({ type: 'NotFound' });
    expect(await install.client.changes.ended(holdId)).toMatchObject({ ended: { how: 'overridden' } });
    await admin.create(manifest);
    expect([await bounds(scaler)(), await traces(scaler)()]).toEqual([[3, 10], []]);
  });
});

afterAll(async () => {
  for (const type of ['describeHpa', 'findHpas', 'deleteHpa']) await recordLatest(install.client, type);
});
