// On a control plane of its own, whose definitions and watches no other file disturbs. No controller runs there.
import { afterAll, describe, expect, test } from 'vitest';
import { formatLedger } from '../../../src/domain/holds/ledger-format.ts';
import { BUILT_IN_KINDS } from '../../../src/domain/kinds/built-in.ts';
import { PLAIN } from '../../../src/domain/kinds/shape.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { startControlPlane } from '../../../src/sandbox/control-plane.ts';
import { open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { definitions, sampleOf, SAMPLES, standInDefinition } from '../../support/kinds.ts';
import { installCrd, newFolder, newNamespace } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

const plane = await startControlPlane({ name: 'operators', controllers: false, kubelet: false });
afterAll(() => plane.stop());
const { admin } = plane;
const { traces } = readersOf(admin);

const ENTRIES = `
- kind: caches.example.com
  size: { path: /spec/pools/name=hot/members }
  sleep: { path: /spec/power/mode, value: "off" }
  ready: status.readyMembers == spec.pools[0].members
- kind: queues.example.com
  sleep: { path: /spec/stoped, value: true }
`;
const OWN_DEFINITIONS = [
  standInDefinition({ kind: 'Cache', name: 'caches.example.com' }),
  standInDefinition({
    kind: 'Queue',
    name: 'queues.example.com',
    spec: { type: 'object', properties: { stopped: { type: 'boolean' } } },
  }),
  standInDefinition({ kind: 'Widget', name: 'widgets.example.com', scale: '.spec.size' }),
];

const install = useInstall(async () => {
  await Promise.all([...definitions(), ...OWN_DEFINITIONS].map((crd) => installCrd(crd, admin)));
  return { KUBECONFIG: plane.kubeconfig, KUBETIDE_KINDS: writePrivate(newFolder(), 'kinds.yaml', ENTRIES) };
});

const NIGHT = open('night', { atMost: 0 });
const HELM = { fieldManager: 'helm' };
const own = (kind, namespace, name, spec) => ({
  apiVersion: 'example.com/v1',
  kind,
  metadata: { namespace, name },
  spec,
});
const cache = (namespace, name = 'a', pool = 'hot') =>
  own('Cache', namespace, name, {
    pools: [
      { name: 'cold', members: 1 },
      { name: pool, members: 3 },
    ],
  });
const specOf = (object) => async () => (await admin.get(object)).spec;

/** The API server itself counts the changes of a DaemonSet's template in an annotation. */
async function contentOf(object) {
  const { spec, metadata } = await admin.get(object);
  const { 'deprecated.daemonset.template.generation': _generation, ...annotations } = metadata.annotations ?? {};
  return { spec, labels: metadata.labels, annotations };
}

/** As `toMatchObject`, where a null is a key that is absent. */
function partOf(object, like) {
  if (like === null || typeof like !== 'object') return object ?? null;
  return Object.fromEntries(Object.keys(like).map((key) => [key, partOf(object?.[key], like[key])]));
}

async function scene(objectsIn: (namespace: string) => object[]) {
  const namespace = await newNamespace({}, admin);
  const objects = objectsIn(namespace);
  await Promise.all(objects.map((object) => admin.apply(object, HELM)));
  const apply = (targets: object[], ...windows: object[]) =>
    install.client.policies.apply(
      policy(
        namespace,
        targets.map((target) => ({ namespace, ...target })),
        windows,
      ),
    );
  const attention = async () => (await install.client.policies.status(namespace)).attention;
  return { namespace, objects, apply, attention, remove: () => install.client.policies.delete(namespace) };
}

test('a kind that no policy names costs no watch', async () => {
  const watched = async () =>
    [
      ...String(await admin.request('GET', '/metrics')).matchAll(
        /^apiserver_longrunning_requests\{.*group="(.*?)",resource="(\w+)".*verb="WATCH".*\} [1-9]/gm,
      ),
    ].map(([, group, resource]) => `${resource}.${group}`);
  await expect.poll(watched).toEqual(expect.arrayContaining(['deployments.apps', 'scaledobjects.keda.sh']));
  const alwaysWatched = ['Deployment', 'StatefulSet', 'HorizontalPodAutoscaler', 'CronJob', 'ScaledObject'];
  const others = Object.entries(BUILT_IN_KINDS).filter(([name]) => !alwaysWatched.includes(name));
  const described = ['caches.example.com', ...others.map(([, { kind }]) => kind)];
  expect((await watched()).filter((name) => described.includes(name))).toEqual([]);
});

describe.concurrent('with entries', () => {
  test('every built-in kind sleeps, and wakes as it was', async ({ expect }) => {
    const usable = Object.keys(BUILT_IN_KINDS).filter((kind) => !BUILT_IN_KINDS[kind].refused);
    const { objects, apply, remove } = await scene((namespace) => usable.map((kind) => sampleOf(kind, namespace)));
    const byKind = async (read) =>
      Object.fromEntries(await Promise.all(objects.map(async (object) => [object.kind, await read(object)])));
    const before = await byKind(contentOf);
    const slept = () => byKind(async (object) => partOf(await admin.get(object), SAMPLES[object.kind]!.slept));
    const asleep = await byKind(({ kind }) => SAMPLES[kind]!.slept);
    const notInStar = ['PodDisruptionBudget', 'MachineDeployment', 'CapacityBuffer'];
    const awake = await slept();

    await apply([{ kinds: ['*'] }], NIGHT);
    await expect
      .poll(slept)
      .toEqual({ ...asleep, ...Object.fromEntries(notInStar.map((kind) => [kind, awake[kind]])) });
    await apply([{ kinds: ['*', ...notInStar] }], NIGHT);
    await expect.poll(slept).toEqual(asleep);

    // A deploy goes through during the sleep, and is put to sleep again.
    await Promise.all(objects.map((object) => expect.poll(() => admin.apply(object, HELM)).toBeDefined()));
    await expect.poll(slept).toEqual(asleep);

    await remove();
    await expect.poll(() => byKind((object) => traces(object)())).toEqual(await byKind(() => []));
    expect(await byKind(contentOf)).toEqual(before);
  });

  test('what comes back is what was last deployed, in whichever field', async ({ expect }) => {
    const { objects, namespace, apply, remove } = await scene((namespace) => [
      sampleOf('VirtualMachine', namespace),
      sampleOf('PodDisruptionBudget', namespace),
      sampleOf('Kibana', namespace),
      sampleOf('DaemonSet', namespace, 'a', { template: SAMPLES.Deployment!.spec.template }),
    ]);
    const [machine, budget, kibana, agent] = objects;
    const nodeSelector = async () => (await specOf(agent)()).template.spec.nodeSelector;
    await apply([{ kinds: ['VirtualMachine', 'pdb', 'Kibana', 'ds'] }], NIGHT);
    await expect.poll(nodeSelector).toEqual({ 'kubetide.dev/asleep': 'true' });
    await expect.poll(specOf(kibana)).toEqual({ count: 0 });
    await expect.poll(specOf(machine)).toEqual({ runStrategy: 'Halted' });
    await expect.poll(specOf(budget)).toMatchObject({ maxUnavailable: '100%' });

    await admin.patch(machine, { spec: { runStrategy: 'Always' } }, HELM);
    await admin.patch(budget, { spec: { maxUnavailable: null, minAvailable: '50%' } }, HELM);
    // As when its operator updates it: Go leaves a zero out.
    await admin.patch(kibana, { spec: { count: null } }, { fieldManager: 'elastic-operator' });
    await expect.poll(specOf(machine)).toEqual({ runStrategy: 'Halted' });
    await expect.poll(specOf(budget)).toMatchObject({ minAvailable: 0 });
    const [explained] = await install.client.explain({ namespace, kind: 'VirtualMachine', name: 'a' });
    expect(explained).toMatchObject({ size: { asleep: true }, next: { size: { asleep: false } } });

    await remove();
    await expect
      .poll(() => Promise.all(objects.map((object) => specOf(object)())))
      .toMatchObject([{ runStrategy: 'Always' }, { minAvailable: '50%' }, { count: 2 }, {}]);
    await expect.poll(nodeSelector).toBeUndefined();
  });

  test('an unsafe change is refused for a named target too, and so are Kafka and Elasticsearch', async ({ expect }) => {
    const { namespace, objects } = await scene((namespace) => [sampleOf('Cluster', namespace)]);
    const scale = (kind, more = {}) =>
      install.client.changes.scaleTarget({ namespace, kind, name: 'a', replicas: 2, ...more });
    await expect(scale('Cluster')).rejects.toThrow(/deletes the volume.*allow: \[volume-loss\]/);
    await expect(scale('Kafka')).rejects.toThrow('Kafka is refused: Strimzi has no field');
    await expect(scale('Elasticsearch')).rejects.toThrow('Elasticsearch is refused: its operator demands');
    expect([await specOf(objects[0])(), await traces(objects[0])()]).toMatchObject([{ instances: 3 }, []]);
    await scale('Cluster', { allow: ['volume-loss'] });
    expect(await specOf(objects[0])()).toMatchObject({ instances: 2 });
  });

  test('an application waits for the pods that the operator of its database has made', async ({ expect }) => {
    const { objects, apply, remove, namespace } = await scene((namespace) => [
      sampleOf('postgresql', namespace),
      sampleOf('StatefulSet', namespace),
      sampleOf('Deployment', namespace),
    ]);
    const [database, pods, web] = objects;
    const report = (object, status) => admin.patch(object, { status }, { subresource: 'status' });
    // Zalando's operator says Running all night.
    await report(database, { PostgresClusterStatus: 'Running' });
    await apply(
      [
        { kind: 'postgresql', order: 1 },
        { kind: 'Deployment', order: 2 },
      ],
      NIGHT,
    );
    await expect.poll(specOf(database)).toMatchObject({ numberOfInstances: 0 });

    const wake = await install.client.changes.wake({ namespace, for: '1h' });
    expect(wake.targets.find(({ kind }) => kind === 'Deployment')).toMatchObject({ outcome: 'waiting' });
    expect(await specOf(database)()).toMatchObject({ numberOfInstances: 2 });
    await report(pods, { observedGeneration: 1, replicas: 3, readyReplicas: 3 });
    await expect.poll(specOf(web)).toMatchObject({ replicas: 3 });
    await remove();
  });

  test('an object that lacks a field is reported alone, and one that a kind lacks changes nothing', async ({
    expect,
  }) => {
    const { objects, apply, attention, remove } = await scene((namespace) => [
      cache(namespace),
      cache(namespace, 'other', 'warm'),
      own('Queue', namespace, 'a', {}),
    ]);
    await apply([{ kind: 'Cache' }], open('rush', { atLeast: 5 }));
    await expect.poll(specOf(objects[0])).toMatchObject({ pools: [{ members: 1 }, { members: 5 }] });
    const errors = async () =>
      (await attention()).flatMap(({ name, error }) => (error ? `${name}: ${error.message}` : []));
    await expect.poll(errors).toEqual([expect.stringContaining('other: it has no /spec/pools/name=hot/members')]);

    await apply([{ kind: 'Queue' }], NIGHT);
    await expect.poll(errors).toEqual(['a: Queue takes no /spec/stoped, which its entry sets']);
    expect([await traces(objects[2])(), await specOf(objects[0])()]).toEqual([[], objects[0].spec]);
    await remove();
  });

  test('a hold of the first release goes back to the shards, and the next one is on the replicas', async ({
    expect,
  }) => {
    const { namespace, objects, apply, remove } = await scene((namespace) => [
      sampleOf('Prometheus', namespace, 'a', { replicas: 2, shards: 0 }),
    ]);
    const [prometheus] = objects;
    const owner = { install: install.env.TEMPORAL_NAMESPACE, workflow: `policy/${namespace}` };
    const holds = [{ id: 'night', owner, ask: { atMost: 0 }, until: Date.parse(NIGHT.until) }];
    const old = { baseline: { replicas: 3 }, written: { replicas: 0 }, holds };
    const { label, annotation } = formatLedger({ kind: 'Prometheus', shape: PLAIN }, old);
    await admin.patch(prometheus, {
      metadata: { labels: { 'kubetide.dev/held': label }, annotations: { 'kubetide.dev/ledger': annotation } },
    });

    await apply([{ kind: 'Prometheus' }], { ...NIGHT, name: 'weekend' });
    await expect.poll(specOf(prometheus)).toMatchObject({ replicas: 0, shards: 3 });
    await remove();
    await expect.poll(specOf(prometheus)).toMatchObject({ replicas: 2, shards: 3 });
  });

  test('plan cautions against a kind that only has /scale, and a wrong entry stops a worker', async ({ expect }) => {
    const { namespace } = await scene((namespace) => [own('Widget', namespace, 'a', { size: 2 })]);
    const file = JSON.stringify(policy(namespace, [{ namespace, kind: 'Widget' }], [NIGHT]));
    const wrong = writePrivate(newFolder(), 'wrong.yaml', `${ENTRIES}  ready: status.ready ==\n`);
    const [plan, worker] = await Promise.all([
      runCli(install.env, ['plan', '-f', '-'], file),
      install.cli('worker', '--kinds', wrong),
    ]);
    expect(plan.stdout).toMatch(/what its \/scale means is unchecked.*copy kubetide's label/);
    expect(worker).toMatchObject({ code: 2, stderr: expect.stringContaining(`${wrong}:8: ready: does not compile`) });
  });
});

test('what is held when its entry is removed is restored by its policy, by the sweeper and by restore', async () => {
  const scenes = await Promise.all([1, 2, 3].map(() => scene((namespace) => [cache(namespace)])));
  const [byPolicy, bySweeper, byHand] = scenes;
  const specs = () => Promise.all(scenes.map(({ objects }) => specOf(objects[0])()));
  const before = await specs();
  await Promise.all([byPolicy, byHand].map(({ apply }) => apply([{ kind: 'Cache' }], NIGHT)));
  await bySweeper.apply([{ kind: 'Cache' }], NIGHT);
  await expect.poll(specs).toMatchObject(scenes.map(() => ({ power: { mode: 'off' } })));

  await install.crash(async () => {
    delete install.env.KUBETIDE_KINDS;
    await Promise.all(
      [bySweeper, byHand].map(({ namespace }) => install.client.workflows.terminate(`policy/${namespace}`, 'test')),
    );
    await endHolds(bySweeper.objects[0]);
  });
  const [restored] = await Promise.all([install.cli('restore', '-n', byHand.namespace, '--yes'), byPolicy.remove()]);

  expect(restored).toMatchObject({ code: 0, stdout: expect.stringContaining('asleep → 3') });
  await expect.poll(specs).toEqual(before);
  await expect.poll(() => Promise.all(scenes.map(({ objects }) => traces(objects[0])()))).toEqual([[], [], []]);
});

/** Moves the end of each hold into the past, which is quicker than waiting for it. */
async function endHolds(object) {
  const { annotations } = (await admin.get(object)).metadata;
  const { v: _version, stamp: _stamp, entry: record, ...ledger } = JSON.parse(annotations['kubetide.dev/ledger']);
  const holds = ledger.holds.map((hold) => ({ ...hold, until: Date.now() - 10_000 }));
  const shape = { paths: { replicas: '', asleep: '' } };
  const { label, annotation } = formatLedger({ kind: object.kind, shape, record }, { ...ledger, holds });
  await admin.patch(
    object,
    { metadata: { labels: { 'kubetide.dev/held': label }, annotations: { 'kubetide.dev/ledger': annotation } } },
    { fieldManager: 'kubetide' },
  );
}
