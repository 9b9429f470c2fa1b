// Nothing serves custom metrics on the shared cluster, so its HPAs report sizes and never change them.
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, scalableCrd } from '../../support/manifests.ts';
import { startProxy } from '../../support/proxy.ts';
import {
  admin,
  installCrd,
  newFolder,
  newNamespace,
  newServiceAccount,
  sandbox,
  uniqueName,
} from '../../support/sandbox.ts';
import { entry, hpaFor, schedule, SCHEDULE_CRDS } from '../../support/schedules.ts';

/** The rights that the manual lists. */
const RULES = [
  { apiGroups: ['zalando.org'], resources: ['scalingschedules', 'clusterscalingschedules'], verbs: ['list', 'watch'] },
  {
    apiGroups: ['zalando.org'],
    resources: ['scalingschedules/status', 'clusterscalingschedules/status'],
    verbs: ['patch'],
  },
  { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: ['list', 'watch'] },
  { apiGroups: ['*'], resources: ['*/scale'], verbs: ['get', 'patch'] },
  { apiGroups: [''], resources: ['events'], verbs: ['create'] },
];
const ID = 'schedules/one';

const proxy = await startProxy(sandbox.cluster);
const protectedNamespace = await newNamespace();
const install = useInstall(async () => {
  const { token } = await newServiceAccount(RULES);
  const access = { ...sandbox.cluster, name: 'one', server: proxy.server, token };
  const KUBECONFIG = writePrivate(newFolder(), 'kubeconfig', kubeconfigFor(access));
  return { KUBECONFIG, KUBETIDE_PROTECTED_NAMESPACES: protectedNamespace, KUBETIDE_MAX_REPLICAS: '11' };
});
/** Holds need more rights than schedules do. */
const holder = useInstall();
beforeAll(() => Promise.all(SCHEDULE_CRDS.map((crd) => installCrd(crd))));
afterAll(() => proxy.close());

const sizeOf = async (target) => (await admin.get(target)).spec.replicas;
const isActive = async (object) => (await admin.get(object)).status?.active;
const writesTo = (text) => proxy.requests.filter(({ method, url }) => method === 'PATCH' && url.includes(text));
const problems = async () => JSON.stringify((await install.client.schedules.status()).overview.problems);

async function eventsOf({ metadata: { namespace = 'default', uid } }, reason) {
  const fieldSelector = `involvedObject.uid=${uid},reason=${reason}`;
  const events = await admin.list(`/api/v1/namespaces/${namespace}/events`, { fieldSelector });
  return events.map(({ type, message }) => [type, message].join(': '));
}

/** A Deployment under an HPA that has seen its size. */
async function scaled(source, { name = 'web', replicas = 10, namespace = source.metadata.namespace, ...options } = {}) {
  const target = await admin.create(deployment({ namespace, name, replicas }));
  const hpa = await admin.create(hpaFor(target, source, options));
  await waitUntil('the HPA had looked', async () => (await admin.get(hpa)).status.conditions !== undefined);
  return { target, hpa };
}

test('start names the cluster, and a wrong option or cluster starts nothing', async () => {
  expect(await install.cli('schedules', 'start', '--ramp-steps', '0')).toMatchObject({ code: 2 });
  await expect(install.client.schedules.start({ cluster: 'other' })).rejects.toMatchObject({ type: 'NotFound' });
  const direct = { type: 'scalingSchedules', id: 'direct', input: { rampSteps: 0 }, summary: 'No steps' };
  await expect(install.client.workflows.run(direct)).rejects.toThrow('rampSteps: must be a whole number from 1');
  expect(await install.client.workflows.isRunning(ID)).toBe(false);

  expect(await install.cli('schedules', 'start')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Following one'),
  });
});

describe.concurrent('a running controller', () => {
  test('status.active follows the clock for both kinds, with one write for each change', async ({ expect }) => {
    const namespace = await newNamespace();
    const name = uniqueName('clock');
    const idle = await admin.create(schedule(namespace, `${name}-idle`, [entry(5, 3600, 7200)]));
    const both = await Promise.all(
      [namespace, undefined].map((scope) => admin.create(schedule(scope, name, [entry(5, 2, 3600)]))),
    );
    for (const object of both) await expect.poll(() => isActive(object)).toBe(true);
    for (const object of both) await admin.patch(object, { spec: { schedules: [entry(5, -60, 2)] } });
    for (const object of both) await expect.poll(() => isActive(object)).toBe(false);
    expect(await isActive(idle)).toBeUndefined();
    expect(writesTo(`/${name}`)).toHaveLength(4);
  });

  test('a gap of exactly the tolerance is closed; a wide one, a sleeper and a capped HPA are left', async ({
    expect,
  }) => {
    const namespace = await newNamespace();
    const source = schedule(namespace, 'lunch', [entry(110)]);
    const [narrow, ...others] = await Promise.all([
      scaled(source),
      scaled(source, { name: 'wide', replicas: 2 }),
      scaled(source, { name: 'asleep', replicas: 0 }),
      scaled(source, { name: 'capped', max: 10 }),
      scaled(source, { name: 'frozen', spec: { behavior: { scaleUp: { selectPolicy: 'Disabled' } } } }),
    ]);
    await admin.create(source);
    await expect
      .poll(() => eventsOf(narrow.hpa, 'ScalingAdjusted'))
      .toEqual([`Normal: Scaling schedule 'lunch' adjusted replicas 10 -> 11 based on metric: ${namespace}/lunch`]);
    expect(await Promise.all([narrow, ...others].map(({ target }) => sizeOf(target)))).toEqual([11, 2, 0, 10, 10]);
    expect(writesTo(`${namespace}/deployments`)).toHaveLength(1);
    const adjustments = async () =>
      (await install.client.history({ namespace, kind: 'hpa', name: 'web' })).filter(({ target }) => target);
    await expect.poll(adjustments).toMatchObject([
      {
        action: 'adjust',
        by: 'ScalingSchedule/lunch',
        target: { kind: 'Deployment' },
        before: { replicas: 10 },
        after: { replicas: 11 },
      },
    ]);
  });

  test('explain and list say what a schedule asks of an HPA, and warn of a target of the type Value', async ({
    expect,
  }) => {
    const namespace = await newNamespace();
    const source = await admin.create(schedule(namespace, 'lunch', [entry(30)]));
    await scaled(source, { replicas: 1 });
    const runaway = hpaFor(deployment({ namespace, name: 'worker' }), source);
    runaway.spec.metrics[0].object.target = { type: 'Value', value: '10' };
    await admin.create(runaway);

    const explained = await holder.cli('explain', 'deploy/web', '-n', namespace);
    expect(explained.stdout).toMatch(
      /Schedule: +ScalingSchedule \S+\/lunch is at 30, which asks for 3 replicas until /,
    );
    expect(explained.stdout).toMatch(/Next: +ScalingSchedule \S+\/lunch asks for 0 replicas at /);
    const { stdout } = await install.cli('schedules', 'list', '-n', namespace);
    expect(stdout).toMatch(/lunch +30 .* 3, \? +web, worker\n/);
    expect(stdout).toMatch(/warning: HPA \S+\/worker has a target of the type Value.* maximum of 50/);
  });

  test('a custom kind is scaled from a cluster schedule, when its HPA reports the gap', async ({ expect }) => {
    const namespace = await newNamespace();
    const group = `${uniqueName('schedules')}.example.com`;
    await installCrd(scalableCrd({ group, kind: 'Pool' }));
    const source = await admin.create(schedule(undefined, uniqueName('pools'), [entry(105)]));
    const metadata = { namespace, name: 'pool' };
    const target = await admin.create({ apiVersion: `${group}/v1`, kind: 'Pool', metadata, spec: { replicas: 10 } });
    const hpa = await admin.create(hpaFor(target, source));
    // The HPA controller learns of a new kind only after half a minute.
    await admin.patch(hpa, { status: { currentReplicas: 10, desiredReplicas: 10 } }, { subresource: 'status' });
    await expect.poll(() => sizeOf(target), { timeout: 60_000 }).toBe(11);
  });

  test('an adjustment is no foreign change to a policy or a resize, and comes back after a sleep', async ({
    expect,
  }) => {
    const { policies, changes } = holder.client;
    const namespace = await newNamespace();
    const source = schedule(namespace, 'lunch', [entry(110)]);
    const { target, hpa } = await scaled(source);
    const bounds = async () => {
      const { minReplicas, maxReplicas } = (await admin.get(hpa)).spec;
      return [minReplicas, maxReplicas];
    };
    const policy = (ask) => ({
      apiVersion: 'kubetide.dev/v1',
      kind: 'ScalingPolicy',
      metadata: { name: 'shop' },
      spec: {
        timeZone: 'UTC',
        targets: [{ namespace, kind: 'Deployment', name: 'web' }],
        windows: [{ name: 'now', from: entry(0).date, until: entry(0).endDate, ...ask }],
      },
    });
    await policies.apply(policy({ atLeast: 3 }));
    const { holdId } = await changes.resizeHpa({ namespace, name: 'web', max: 40, for: '1h' });
    await expect.poll(bounds).toEqual([3, 40]);

    await admin.create(source);
    await expect.poll(async () => (await admin.get(hpa)).status.currentReplicas).toBe(11);
    expect([await bounds(), (await changes.status(holdId)).state]).toEqual([[3, 40], 'holding']);
    expect((await changes.revert(holdId)).ended.how).toBe('reverted');

    await policies.apply(policy({ atMost: 0 }));
    await expect.poll(() => sizeOf(target)).toBe(0);
    await policies.delete('shop');
    expect([await bounds(), await sizeOf(target)]).toEqual([[1, 50], 11]);
    expect(writesTo(`${namespace}/deployments`)).toHaveLength(1);
    for (const object of [target, hpa]) expect(await eventsOf(object, 'Contested')).toEqual([]);
  });

  test("the worker's cap and protected namespaces hold", async ({ expect }) => {
    const guarded = await admin.create(schedule(protectedNamespace, 'lunch', [entry(110)]));
    const inProtected = await scaled(guarded);
    const large = await scaled(await admin.create(schedule(await newNamespace(), 'lunch', [entry(120)])), {
      replicas: 11,
    });
    await expect
      .poll(() => eventsOf(large.hpa, 'FailedScalingAdjustment'))
      .toEqual([expect.stringContaining('--max-replicas')]);
    expect([await sizeOf(large.target), await sizeOf(inProtected.target), await isActive(guarded)]).toEqual([
      11,
      10,
      undefined,
    ]);
    await admin.delete(large.hpa);
  });

  test('a schedule that makes no sense fails alone, with an Event and a line in list', async ({ expect }) => {
    const namespace = await newNamespace();
    const period = { days: ['Mon'], startTime: '10:00', endTime: '11:00', timezone: 'UTC' };
    const repeating = (changes) => [{ type: 'Repeating', value: 5, period: { ...period, ...changes } }];
    const mistakes = [
      [schedule(namespace, 'no-date', [entry(5), { type: 'OneTime', value: 5 }]), 'schedules[1].date: is required'],
      [schedule(namespace, 'no-period', [{ type: 'Repeating', value: 5 }]), 'schedules[0].period: is required'],
      [schedule(namespace, 'window', [], { scalingWindowDurationMinutes: -1 }), 'must not be negative'],
      [schedule(namespace, 'time', repeating({ endTime: 'x11:00:30' })), 'period.endTime: "x11:00:30" is not a time'],
    ];
    for (const [manifest, cause] of mistakes) {
      const object = await admin.create(manifest);
      await expect.poll(() => eventsOf(object, 'InvalidSchedule')).toEqual([expect.stringContaining(cause)]);
    }
    const zone = await admin.create(schedule(namespace, 'zone', repeating({ timezone: 'Europe/Berlim' })));
    await expect
      .poll(() => eventsOf(zone, 'QuestionableSchedule'))
      .toEqual([expect.stringMatching(/^Warning.*Berlim/)]);
    const good = await admin.create(schedule(namespace, 'good', [entry(30)]));
    await Promise.all([
      scaled(good, { replicas: 1 }),
      scaled(schedule(namespace, 'typo', []), { name: 'api', replicas: 1 }),
    ]);
    await expect.poll(() => isActive(good)).toBe(true);

    const { code, stdout } = await install.cli('schedules', 'list', '-n', namespace);
    expect(code).toBe(0);
    expect(stdout).toMatch(/good +30 +true +to 0 at \w{3} \d{4}-.* \(in (1h|5\dm).* web\n/);
    expect(stdout).toMatch(/no-date +error /);
    expect(stdout).toContain(`ScalingSchedule ${namespace}/typo: does not exist`);
    for (const [, cause] of mistakes) expect(stdout).toContain(cause);
  });

  test('a refused write is reported, delays no other, and is tried again', async ({ expect }) => {
    const [refused, other] = await Promise.all([newNamespace(), newNamespace()]);
    proxy.fault = ({ url, method }) => (method === 'PATCH' && url.includes(`${refused}/deployments`) ? 403 : undefined);
    const { target } = await scaled(await admin.create(schedule(refused, 'lunch', [entry(110)])));
    await expect.poll(problems).toContain('injected 403');
    const unaffected = await admin.create(schedule(other, 'lunch', [entry(110)]));
    await expect.poll(() => isActive(unaffected)).toBe(true);
    proxy.fault = undefined;
    await expect.poll(() => sizeOf(target), { timeout: 90_000 }).toBe(11);
    await expect.poll(problems).not.toContain('injected 403');
  });
});

test('a write that hangs delays no other', async () => {
  const [stuck, other] = await Promise.all([newNamespace(), newNamespace()]);
  const hanging = [];
  proxy.fault = (request) =>
    request.url.includes(`${stuck}/scalingschedules`) && hanging.push(request) ? 'silence' : undefined;
  const late = await admin.create(schedule(stuck, 'lunch', [entry(5)]));
  await expect.poll(() => hanging.length).toBe(1);
  const prompt = await admin.create(schedule(other, 'lunch', [entry(5)]));
  await expect.poll(() => isActive(prompt)).toBe(true);
  expect(hanging.map(({ socket }) => socket.destroyed)).toEqual([false]);
  proxy.fault = undefined;
  proxy.dropConnections();
  await expect.poll(() => isActive(late)).toBe(true);
});

test('a kind that cannot be read is reported, and the other goes on', async () => {
  proxy.fault = ({ url }) => (url.includes('/clusterscalingschedules') ? 403 : undefined);
  proxy.dropConnections();
  await expect.poll(problems).toContain('clusterscalingschedules.zalando.org');
  const namespaced = await admin.create(schedule(await newNamespace(), 'lunch', [entry(5)]));
  await expect.poll(() => isActive(namespaced)).toBe(true);
  expect((await install.client.schedules.status()).overview.partial).toBe(true);
  expect((await install.client.schedules.list()).unread).toHaveLength(1);
  proxy.fault = undefined;
  await expect.poll(problems).not.toContain('clusterscalingschedules.zalando.org');
});

test('while nothing changes there is no request but watches, and no history', async () => {
  const handle = install.client.workflows.temporal.workflow.getHandle(ID);
  const historyLength = async () => (await handle.describe()).historyLength;
  const activityInAWhile = async () => {
    const [events, requests] = [await historyLength(), proxy.requests.length];
    await delay(3000);
    // The worker's sweeper has no rights here, and keeps asking for other kinds.
    const ours = /zalando\.org|horizontalpodautoscalers|\/scale|\/events/;
    const others = proxy.requests.slice(requests).filter(({ url, isWatch }) => !isWatch && ours.test(url));
    return { events: (await historyLength()) - events, requests: others.map(({ url }) => url) };
  };
  await expect.poll(activityInAWhile).toEqual({ events: 0, requests: [] });
});

test('starting again replaces the options, which list then uses', async () => {
  const { schedules } = install.client;
  const namespace = await newNamespace();
  const ramping = await admin.create(
    schedule(namespace, 'ramp', [entry(100, 1500, 3600)], { scalingWindowDurationMinutes: null }),
  );
  expect(await schedules.start({ defaultWindow: '1h', rampSteps: 4, by: 'alice' })).toMatchObject({
    options: { rampSteps: 4 },
    configured: { by: 'alice' },
  });
  await expect.poll(() => isActive(ramping)).toBe(true);
  const listed = async (options) => (await schedules.list({ namespace, ...options })).schedules.at(-1);
  expect(await listed({})).toMatchObject({ name: 'ramp', value: 50, nextChange: { value: 75 } });
  expect(await listed({ defaultWindow: '0' })).toMatchObject({ value: 0, active: false });
  await expect(install.client.workflows.update(ID, 'configure', { tolerance: 2 })).rejects.toMatchObject({
    type: 'InvalidInput',
  });
});

test('another worker carries on, until stop', async () => {
  const missed = schedule(await newNamespace(), 'missed', [entry(5)]);
  await install.worker.stop();
  await install.crash(() => admin.create(missed));
  await expect.poll(() => isActive(missed)).toBe(true);

  expect(await install.cli('schedules', 'stop')).toMatchObject({ code: 0 });
  expect(await install.client.workflows.isRunning(ID)).toBe(false);
  await expect(install.client.schedules.stop()).rejects.toMatchObject({ type: 'NotFound' });
});
