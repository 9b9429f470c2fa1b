// Agents with KUDO Instances.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { agentId, agentPod, handleOf, hashesOf, podHashes, sha1, untilRetrying } from '../../support/agents.ts';
import { useInstall } from '../../support/install.ts';
import { instanceAt, startKudo, type Answer, type Kudo } from '../../support/kudo.ts';
import { admin } from '../../support/sandbox.ts';

const install = useInstall();
let kudo: Kudo;
beforeAll(async () => void (kudo = await startKudo()));
afterAll(() => kudo.close());

const agent = 'sample';
const name = 'main';

async function newAgent(spec?: Parameters<Kudo['create']>[3] | null) {
  const namespace = await kudo.newNamespace();
  if (spec !== null) await kudo.create(namespace, name, agent, spec);
  const target = { namespace, agent };
  return {
    namespace,
    target,
    handle: handleOf(install.client, agentId(namespace, agent)),
    set: (...instances: string[]) => install.client.agents.set({ ...target, instances }),
    status: () => install.client.agents.status(target),
    hashes: () => podHashes(namespace, agent),
    ids: () => kudo.idsOf(namespace, name),
    read: () => kudo.get(namespace, name),
    edit: (patch: object) => admin.patch(instanceAt(namespace, name), { spec: patch }),
    attempts: () => kudo.attempts(namespace, name),
  };
}

describe.concurrent('an agent with KUDO', () => {
  test('gets its two parameters and nothing else; zero is [], not null', async ({ expect }) => {
    const spec = { operatorVersion: { name: 'perper-agent-0.1.11' }, parameters: { image: 'x' } };
    const { namespace, set, read, status, hashes } = await newAgent(spec);
    const before = await read();
    const odd = '"<ü>" $(X)';
    await set('singleton', odd);
    const after = await read();
    expect(after.spec).toEqual({
      ...spec,
      parameters: {
        image: 'x',
        instances: `["${sha1(odd)}","f6d0c46844289ca1bc231458a2cc4b38f45051bf"]`,
        origInstances: '["\\"<ü>\\" $(X)","singleton"]',
      },
      planExecution: { planName: 'deploy', uid: expect.any(String) },
    });
    expect(Object.keys(after.metadata)).toEqual(Object.keys(before.metadata));
    expect(after.metadata.labels).toEqual(before.metadata.labels);
    expect(await status()).toMatchObject({ counts: { missing: 2 }, backEnds: [{ name, plan: { status: 'PENDING' } }] });

    const outcome = { status: 'FATAL_ERROR', message: 'no such image' };
    await kudo.runPlan(namespace, name, outcome);
    await expect
      .poll(status)
      .toMatchObject({ counts: { running: 2 }, backEnds: [{ plan: { name: 'deploy', ...outcome } }] });
    await set();
    expect((await read()).spec.parameters).toEqual({ image: 'x', instances: '[]', origInstances: '[]' });
    expect(await hashes()).toEqual([]);
  });

  test('without an Instance is reported and waited for, and stops no other', async ({ expect }) => {
    const { namespace, set, status, ids } = await newAgent(null);
    const crowd = [];
    for (let index = 0; index < 12; index++) {
      crowd.push(set(`id-${index}`));
      await expect.poll(status).toMatchObject({ instances: [{ id: `id-${index}` }] });
    }
    await expect.poll(status).toMatchObject({ state: 'waiting', problem: { type: 'NotFound' } });
    await kudo.create(namespace, 'other', 'other');
    await install.client.agents.set({ namespace, agent: 'other', instances: ['x'] });
    expect(await kudo.idsOf(namespace, 'other')).toEqual(['x']);

    await kudo.create(namespace, name, agent);
    const outcomes = (await Promise.all(crowd)).map(({ outcome }) => outcome);
    expect([outcomes, await ids()]).toEqual([[...Array(11).fill('superseded'), 'agreed'], ['id-11']]);
  });

  test('writes nothing for the same set in another order or spelling', async ({ expect }) => {
    const parameters = { instances: `- ${sha1('b')}\n- ${sha1('007')}\n`, origInstances: '[b, 007]' };
    const { set, attempts } = await newAgent({ parameters });
    await set('007', 'b');
    await set('b', '007', 'b');
    expect(attempts()).toBe(0);
  });

  test('deletes no pod until the parameters have changed, and then finds pods by label', async ({ expect }) => {
    const { namespace, set, edit, status, hashes, handle } = await newAgent();
    await set('a', 'b');
    await kudo.runPlan(namespace, name);
    await admin.create(agentPod(namespace, 'neighbour', sha1('a')));
    await edit({ planExecution: { planName: 'backup' } });

    const change = set('b');
    await untilRetrying(install.client, handle.workflowId, /would trigger a different plan/);
    await admin.create(agentPod(namespace, agent, sha1('never listed')));
    await expect.poll(status).toMatchObject({ state: 'retrying', backEnds: [{ plan: { name: 'backup' } }] });
    expect(await hashes()).toEqual(hashesOf('a', 'b', 'never listed'));

    await edit({ planExecution: { planName: '' } });
    await change;
    expect([await hashes(), await podHashes(namespace, 'neighbour')]).toEqual([hashesOf('b'), hashesOf('a')]);
    // A plan that began with the old list makes the pod again.
    await admin.create(agentPod(namespace, agent, sha1('a'), { instance: name }));
    await expect.poll(hashes).toEqual(hashesOf('b'));
  });

  test('has every Instance and every pod looked after, and one refusal stops no other', async ({ expect }) => {
    const { namespace, set, hashes, ids } = await newAgent();
    await kudo.create(namespace, 'second', agent);
    await set('a', 'b');
    await Promise.all([kudo.runPlan(namespace, name), kudo.runPlan(namespace, 'second')]);
    await set('a');
    expect([await hashes(), await kudo.idsOf(namespace, 'second')]).toEqual([hashesOf('a', 'a'), ['a']]);

    kudo.answer(namespace, 'second', () => ({ code: 403, reason: 'parameter instances is immutable' }));
    await expect(set()).rejects.toMatchObject({ type: 'Forbidden' });
    expect([await hashes(), await ids()]).toEqual([hashesOf('a'), []]);
  });

  test.for<[Answer, RegExp]>([
    [{ code: 409, reason: 'the object has been modified' }, /has been modified/],
    [{ code: 500, reason: 'failed to get OperatorVersion' }, /OperatorVersion/],
    [{ code: 403, reason: 'denied by some policy' }, /some policy/],
    ['unreachable', /failed calling webhook/],
  ])('retries %j where Temporal shows it', async ([answer, shown], { expect }) => {
    const { namespace, set, ids, handle } = await newAgent();
    kudo.answer(namespace, name, () => answer);
    const change = set('a');
    await untilRetrying(install.client, handle.workflowId, shown);
    kudo.answer(namespace, name, () => undefined);
    expect([(await change).outcome, await ids()]).toEqual(['agreed', ['a']]);
  });

  test.for([
    "cancelling currently scheduled (or running) plan 'deploy' is not supported",
    'parameter update and/or upgrade is not allowed when an instance is being deleted',
    'failed to find parameter "origInstances"',
    'parameter instances is immutable',
    'failed to validate parameters',
    'triggering multiple plans: [a b]',
    'param instances defined trigger plan scale, but plan not defined in operatorversion',
    "couldn't find any plans that would be triggered by the update",
  ])('stops at "%s" until the Instance changes', async (reason, { expect }) => {
    const { namespace, set, ids, edit, status, attempts } = await newAgent();
    kudo.answer(namespace, name, () => ({ code: 403, reason }));
    await expect(set('a')).rejects.toMatchObject({ type: 'Forbidden', message: expect.stringContaining(reason) });
    await delay(1500);
    expect([attempts(), (await status()).state]).toEqual([1, 'blocked']);
    kudo.answer(namespace, name, () => undefined);
    await edit({ operatorVersion: { name: 'newer' } });
    await expect.poll(ids).toEqual(['a']);
  });

  test('repairs a garbled parameter and a lost pod with no message', async ({ expect }) => {
    const { namespace, set, ids, edit, read, status, hashes } = await newAgent();
    await set('a', 'b');
    await kudo.runPlan(namespace, name);
    const podOfA = agentPod(namespace, agent, sha1('a'), { instance: name });
    const { metadata } = await admin.get(podOfA);

    await edit({ parameters: { instances: '["oops', origInstances: '["a"]' } });
    await expect.poll(ids).toEqual(['a', 'b']);
    await expect
      .poll(status)
      .toMatchObject({ warnings: [{ message: expect.stringContaining('instances of Instance main') }] });
    await expect
      .poll(() => admin.list(`/api/v1/namespaces/${namespace}/events`, { fieldSelector: 'type=Warning' }))
      .toMatchObject([{ reason: 'UnreadableParameter' }]);
    expect((await admin.get(podOfA)).metadata.uid).toBe(metadata.uid);

    await kudo.runPlan(namespace, name);
    await admin.delete(podOfA);
    await expect.poll(async () => (await read()).spec.planExecution?.planName).toBe('deploy');
    await kudo.runPlan(namespace, name);
    expect([await hashes(), await ids()]).toEqual([hashesOf('a', 'b'), ['a', 'b']]);
  });

  test('is tried again when the OperatorVersion that refused it is mended', async ({ expect }) => {
    const { namespace, set, ids, status } = await newAgent({ operatorVersion: { name: 'perper-agent' } });
    const metadata = { namespace, name: 'perper-agent' };
    const version = await admin.create({ apiVersion: 'kudo.dev/v1beta1', kind: 'OperatorVersion', metadata, spec: {} });
    kudo.answer(namespace, name, () => ({ code: 403, reason: 'failed to find parameter "origInstances"' }));
    await expect(set('a')).rejects.toMatchObject({ type: 'Forbidden' });
    expect((await status()).state).toBe('blocked');
    kudo.answer(namespace, name, () => undefined);
    await admin.patch(version, { spec: { parameters: [{ name: 'origInstances' }] } });
    await expect.poll(ids).toEqual(['a']);
  });

  test('is blocked, and says which ids lack pods, after a fatal error or five fruitless runs', async ({ expect }) => {
    const { namespace, set, read, status } = await newAgent();
    await set('a');
    await kudo.runPlan(namespace, name, { status: 'FATAL_ERROR', message: 'bad template' }, { makesPods: false });
    const blockedBy = (text: string) => ({ state: 'blocked', problem: { message: expect.stringContaining(text) } });
    await expect.poll(status).toMatchObject(blockedBy('FATAL_ERROR (bad template), and made no pod for "a"'));

    await set('a', 'b');
    for (let run = 0; run < 6; run++) {
      await expect.poll(async () => (await read()).spec.planExecution?.planName).toBe('deploy');
      await kudo.runPlan(namespace, name, undefined, { makesPods: false });
    }
    await expect.poll(status).toMatchObject(blockedBy('run again 5 times, and made no pod for "a", "b"'));
  });

  test('collapses a burst to a few writes', async ({ expect }) => {
    const { set, ids, attempts, handle } = await newAgent();
    await set();
    await Promise.all(
      Array.from({ length: 150 }, (_, index) => handle.signal('setInstances', { instances: [`${index}`] })),
    );
    await handle.signal('setInstances', { instances: ['last'] });
    await expect.poll(ids).toEqual(['last']);
    expect(attempts()).toBeLessThan(30);
  });
});

test('the largest set fits every payload, is listed in pages, and outlives a continue-as-new', async () => {
  const { set, ids, status, handle } = await newAgent();
  const largest = Array.from({ length: 10_000 }, () => `${agent}-agent-${randomUUID()}`).toSorted();
  await set(...largest);
  const { runId } = await handle.describe();
  let size = largest.length;
  while ((await handle.describe()).runId === runId)
    expect((await set(...largest.slice(0, --size))).outcome).toBe('agreed');

  expect(await ids()).toEqual(largest.slice(0, size));
  expect((await status()).instances.map(({ id }) => id)).toEqual(largest.slice(0, size));
  expect(JSON.stringify(await handle.query('status')).length).toBeLessThan(600_000);
  const sizesIn = (value: unknown): number[] =>
    value instanceof Uint8Array
      ? [value.length]
      : typeof value === 'object'
        ? Object.values(value ?? {}).flatMap(sizesIn)
        : [];
  const { workflowService, options } = install.client.workflows.temporal;
  const request = {
    namespace: options.namespace,
    execution: { workflowId: handle.workflowId, runId },
    maximumPageSize: 2,
  };
  const sizes = [];
  for (let nextPageToken; nextPageToken?.length !== 0;) {
    const page = await workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
    sizes.push(...sizesIn(page.history));
    nextPageToken = page.nextPageToken;
  }
  expect(Math.max(...sizes)).toBeGreaterThan(500_000);
  expect(Math.max(...sizes)).toBeLessThan(600_000);
});

test('a worker that is killed in the middle of refusals is followed by one that reaches the newest set', async () => {
  const { namespace, target, set, ids, edit, hashes, handle } = await newAgent();
  await set('a', 'b');
  await kudo.runPlan(namespace, name);
  await edit({ planExecution: { planName: 'backup' } });
  await install.client.agents.signal({ ...target, instances: ['c'] });
  await untilRetrying(install.client, handle.workflowId, /different plan/);
  await install.crash(async () => {
    await install.client.agents.signal({ ...target, instances: ['b', 'd'] });
    await edit({ planExecution: { planName: '' } });
  });
  await expect.poll(async () => [await ids(), await hashes()]).toEqual([['b', 'd'], hashesOf('b')]);
});
