// One story, in order: a namespace that follows the Fabric stand-in.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { agentId, agentPod, handleOf, hashesOf, podHashes, podTemplate, untilRetrying } from '../../support/agents.ts';
import { startFabric, type Fabric } from '../../support/fabric.ts';
import { newInstall, useInstall } from '../../support/install.ts';
import { startKudo, type Kudo } from '../../support/kudo.ts';
import { admin, newServiceAccount, sandbox } from '../../support/sandbox.ts';
import { startWorker } from '../../support/worker.ts';

let fabric: Fabric;
let kudo: Kudo;
let namespace: string;
let settings: Record<string, string>;

/** The rights that the first release asked for, which the worker has in its one namespace. */
const PERMISSIONS = [
  { apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch', 'create', 'delete'] },
  { apiGroups: [''], resources: ['podtemplates'], verbs: ['list', 'watch'] },
  { apiGroups: ['kudo.dev'], resources: ['instances'], verbs: ['list', 'watch', 'patch'] },
  { apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['create'] },
  { apiGroups: [''], resources: ['configmaps'], resourceNames: ['kubetide-fabric'], verbs: ['get', 'patch'] },
];

const install = useInstall(async () => {
  [fabric, kudo] = await Promise.all([startFabric(), startKudo()]);
  namespace = await kudo.newNamespace();
  const { kubeconfig } = await newServiceAccount(PERMISSIONS, { namespace });
  settings = { KUBECONFIG: kubeconfig, KUBETIDE_FABRIC_ADDRESS: fabric.address, KUBETIDE_MAX_AGENT_INSTANCES: '2' };
  return settings;
});

beforeAll(async () => {
  await Promise.all([
    ...['alpha', 'beta', 'by-cli'].map((agent) => kudo.create(namespace, agent, agent)),
    admin.create(podTemplate(namespace, 'plain')),
    kudo.create(namespace, 'root', 'root', { parameters: { instances: '["singleton"]' } }),
    admin.create(agentPod(namespace, 'root', 'singleton', { instance: 'root' })),
  ]);
  await install.client.agents.set({ namespace, agent: 'by-cli', instances: ['mine'] });
});
afterAll(async () => {
  fabric.close();
  await kudo.close();
});

const followerId = () => `fabric/${sandbox.cluster.name}/${namespace}`;
const status = () => install.client.workflows.query(followerId(), 'status');
const idsOf = (agent: string) => kudo.idsOf(namespace, agent);
const wanted = async (agent: string) => (await install.client.agents.overview({ namespace, agent })).count;
const recorded = async () =>
  Object.keys((await admin.get(`/api/v1/namespaces/${namespace}/configmaps/kubetide-fabric`)).data ?? {});

test('nothing is acted on before the end of the snapshot', async () => {
  fabric.mode = 'no-marker';
  fabric.start('alpha', 'a1', 'gone before the marker');
  const following = install.cli('agents', 'follow', '-n', namespace, '--by', 'alice');
  await expect.poll(fabric.openStreams).toBe(1);
  fabric.start('beta', 'b1', 'ü "<b2>"');
  fabric.start('plain', 'p1', '');
  fabric.start('no-instance', 'n1');
  fabric.start('not a label', 'x');
  fabric.start('', 'x');
  expect(await status()).toMatchObject({ state: 'connecting', started: { by: 'alice' } });
  expect(await install.client.workflows.isRunning(agentId(namespace, 'alpha'))).toBe(false);

  fabric.end('alpha', 'gone before the marker');
  fabric.sendMarker();
  expect(await following).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/following, 4 agents.*\nLeft out: .*"plain".*\nLeft out: .*"not a label".*\n$/),
  });
  await expect.poll(() => Promise.all([idsOf('alpha'), idsOf('beta')])).toEqual([['a1'], ['b1', 'ü "<b2>"']]);
  await expect.poll(() => podHashes(namespace, 'plain')).toEqual(hashesOf('p1'));
  expect(kudo.attempts(namespace, 'alpha')).toBe(1);
});

test('an agent whose set the worker may not record runs all the same, and says so', async () => {
  expect(await install.client.agents.overview({ namespace, agent: 'by-cli' })).toMatchObject({
    state: 'agreed',
    notices: [expect.stringContaining('The set is only in Temporal')],
  });
});

test('an agent whose last instance ends goes to zero, and no other is written to', async () => {
  await kudo.runPlan(namespace, 'alpha');
  fabric.end('alpha', 'a1');
  await expect.poll(() => Promise.all([idsOf('alpha'), podHashes(namespace, 'alpha')])).toEqual([[], []]);
  await expect.poll(recorded).toEqual(['beta', 'no-instance', 'plain']);
  fabric.start('alpha', 'a2');
  await expect.poll(() => idsOf('alpha')).toEqual(['a2']);
  expect(kudo.attempts(namespace, 'beta')).toBe(1);
});

test("a set above the worker's cap is reported, and a terminated workflow is started again", async () => {
  await handleOf(install.client, agentId(namespace, 'plain')).terminate();
  fabric.start('large', '1', '2', '3');
  await expect
    .poll(status)
    .toMatchObject({ refused: expect.arrayContaining([expect.stringMatching(/large.*cap of 2/)]) });
  fabric.end('large', '1', '2', '3');
  await expect.poll(() => wanted('plain')).toBe(1);
});

test('a broken or half-delivered stream scales nothing down, and the next is read from nothing', async () => {
  fabric.mode = 'half';
  fabric.endStreams();
  fabric.end('beta', 'b1');
  await untilRetrying(install.client, followerId(), /failed: UNAVAILABLE/);
  expect(await status()).toMatchObject({ state: 'retrying' });
  expect(await Promise.all(['alpha', 'beta', 'plain'].map(wanted))).toEqual([1, 2, 1]);

  fabric.mode = 'healthy';
  await expect.poll(() => idsOf('beta')).toEqual(['ü "<b2>"']);
  await expect.poll(status).toMatchObject({ state: 'following' });
});

test("Fabric's address is nowhere in Temporal", async () => {
  const handle = handleOf(install.client, followerId());
  const textOf = (value: unknown): string => {
    if (typeof value === 'string' || Buffer.isBuffer(value)) return value.toString();
    return Object.values(value ?? {})
      .map(textOf)
      .join();
  };
  const everything = textOf([await handle.fetchHistory(), (await handle.describe()).raw]);
  expect(everything).toContain('failed: UNAVAILABLE');
  expect(everything).not.toContain(fabric.address);
});

test('a worker without the address does not end the follower', async () => {
  await install.worker.stop();
  install.worker = await startWorker({ ...install.env, KUBETIDE_FABRIC_ADDRESS: '' });
  await expect.poll(status).toMatchObject({ state: 'retrying', problem: expect.stringContaining('no address') });
});

test('an agent goes to zero if it ended while no worker ran', async () => {
  await install.crash(async () => fabric.end('alpha', 'a2'));
  await expect.poll(() => idsOf('alpha')).toEqual([]);
});

test("and if Temporal's state was lost as well, while what Fabric never named is left alone", async () => {
  await install.crash(async () => {
    fabric.end('beta', 'ü "<b2>"');
    fabric.end('plain', 'p1');
    await install.client.close();
    install.env = await newInstall(settings);
    install.client = await Kubetide.connect({ env: install.env });
  });
  await install.client.agents.follow({ namespace });
  await expect.poll(() => Promise.all([idsOf('beta'), podHashes(namespace, 'plain')])).toEqual([[], []]);
  await expect.poll(recorded).toEqual(['no-instance']);

  expect([kudo.attempts(namespace, 'root'), await podHashes(namespace, 'root')]).toEqual([0, ['singleton']]);
  expect(await idsOf('by-cli')).toEqual(['mine']);
});

test('stopping the follower closes the stream, and leaves the agents running', async () => {
  expect((await install.cli('agents', 'stop', '--fabric', '-n', namespace)).code).toBe(0);
  await expect.poll(fabric.openStreams).toBe(0);
  expect(await wanted('no-instance')).toBe(1);
});
