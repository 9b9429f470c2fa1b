// Leads, fit and missed deadlines, with the real quota controller, and the notifications that they cause.
import { createHmac } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, describe, test } from 'vitest';
import { shortTime } from '../../../src/domain/instant.ts';
import { SILENT } from '../../../src/domain/log.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { Clusters } from '../../../src/kube/client/clusters.ts';
import { policyOutlooks } from '../../../src/kube/readiness/outlook.ts';
import { writePrivate } from '../../../src/sandbox/certificates.ts';
import { freePort } from '../../../src/sandbox/process/ports.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { recordHistory } from '../../support/histories.ts';
import { inSeconds, NOT_YET, open, policy, readersOf } from '../../support/holds.ts';
import { useInstall } from '../../support/install.ts';
import { deployment, statefulSet } from '../../support/manifests.ts';
import { startReceiver } from '../../support/receiver.ts';
import { admin, newFolder, newNamespace, newServiceAccount, sandbox, uniqueName } from '../../support/sandbox.ts';
import { runCli } from '../../support/worker.ts';

const KEY = 'a key that nobody may see';
const [EVENTS, TEAM, FLAKY, SLOW, GONE] = ['events', 'team', 'flaky', 'slow', 'gone'].map((name) => `/secret-${name}`);
const receiver = await startReceiver((path, nth) => {
  if (path === FLAKY) return nth <= 2 ? 503 : 200;
  if (path === GONE) return 404;
  return path === SLOW ? undefined : 200;
});
afterAll(() => receiver.close());

const port = await freePort();
const install = useInstall(async () => {
  const channels = Object.entries({ team: TEAM, flaky: FLAKY, slow: SLOW, gone: GONE });
  const folder = newFolder();
  return {
    KUBETIDE_HTTP_PORT: String(port),
    KUBETIDE_UI_URL: 'https://temporal.example.com',
    KUBETIDE_NOTIFY_URL: receiver.url + EVENTS,
    KUBETIDE_NOTIFY_FORMAT: 'cloudevents',
    KUBETIDE_NOTIFY_KEY_FILE: writePrivate(folder, 'key', `${KEY}\n`),
    KUBETIDE_NOTIFY_CHANNELS: writePrivate(
      folder,
      'channels',
      channels.map(([name, path]) => `${name}: ${receiver.url}${path}`).join('\n'),
    ),
  };
});

const { replicas, events } = readersOf(admin);
const PATIENT = { timeout: 90_000, interval: 250 };
const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
const statusOf = (name: string) => () => install.client.policies.status(name);
const podsOf = (namespace: string, app: string) =>
  admin.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } }, { labelSelector: `app=${app}` });
const startingIn = (time: string) => ({ 'sandbox.kubetide.dev/ready': time });

async function createReady(...workloads) {
  await Promise.all(workloads.map((workload) => admin.create(workload)));
  for (const workload of workloads)
    await waitUntil(
      'its pods were Ready',
      async () => (await admin.get(workload)).status?.readyReplicas === workload.spec.replicas,
    );
}

async function createQuota(namespace: string, hard: object) {
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { namespace, name: 'compute' }, spec: { hard } };
  await admin.create(quota);
  await waitUntil('the quota was counted', async () => (await admin.get(quota)).status?.used !== undefined);
  return quota;
}

describe.concurrent('getting Ready on time', () => {
  test('a sale that passes its quota is warned of, and then missed loudly, once', async ({ expect }) => {
    const namespace = await newNamespace();
    const web = deployment({ namespace, name: 'web', replicas: 2 });
    await createReady(web, deployment({ namespace, name: 'other', replicas: 1 }));
    const targets = [{ namespace, kind: 'Deployment', name: 'web' }];
    const saleIn = (seconds: number) =>
      policy(namespace, targets, [
        { name: 'sale', from: inSeconds(seconds), until: inSeconds(7200), atLeast: 8, lead: '3s' },
      ]);
    await install.client.policies.apply(saleIn(60), { by: 'alice', reason: 'spring sale' });
    const status = statusOf(namespace);

    // The quota comes after the policy was checked.
    const quota = await createQuota(namespace, { pods: '6', 'requests.cpu': '10' });
    const plan = runCli(install.env, ['plan', '--strict', '-f', '-'], JSON.stringify(saleIn(3600)));
    const shortfall = {
      kind: 'ResourceQuota',
      name: 'compute',
      resource: 'pods',
      needed: 9,
      allowed: 6,
      window: 'sale',
    };
    await expect.poll(status).toMatchObject({ open: [], willNotFit: [shortfall] });
    const excess = 'pods would reach 9, which is 3 more than the 6 that it allows';
    const heard = receiver.heard(EVENTS, namespace);
    await expect.poll(heard).toMatchObject([{ type: 'dev.kubetide.will-not-fit' }]);
    expect(heard()[0].data.objects[0].message).toContain(excess);
    await expect.poll(scrape).toMatch(/^kubetide_unfit_windows\{.*\} [1-9]/m);
    expect(await plan).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(`ResourceQuota/compute in ${namespace}: ${excess}`),
      stdout: expect.stringContaining('The window sale adds 6 pods, 0.6 cores, 0.6 GiB'),
    });

    await install.client.policies.apply(saleIn(6), { by: 'alice', reason: 'spring sale' });
    await expect.poll(status, PATIENT).toMatchObject({
      notReady: [{ name: 'web', cause: 'quota', ready: 5, wanted: 8, window: 'sale' }],
      clusters: [{ counts: { notReady: 1 } }],
    });
    const due = shortTime((await status()).notReady![0]!.dueAt);
    const cause = `5 of 8 pods are Ready (due ${due}, window sale): a quota keeps pods from being created`;
    const [shown, doctor] = await Promise.all([install.cli('status'), install.cli('doctor', '-o', 'json')]);
    expect(shown.stdout).toContain(`policy/${namespace}: Deployment/web: ${cause}`);
    expect(JSON.parse(doctor.stdout).checks).toContainEqual(
      expect.objectContaining({ check: 'ready', status: 'fail', message: expect.stringContaining(cause) }),
    );
    await expect.poll(events(namespace)).toContainEqual(expect.stringMatching(/^NotReadyInTime: .*a quota keeps/));
    expect(await events(namespace)()).toContainEqual(expect.stringMatching(/^WillNotFit: .*3 more than the 6/));
    await expect.poll(scrape).toMatch(/^kubetide_not_ready_targets\{.*cause="quota"\} [1-9]/m);

    await admin.patch(quota, { spec: { hard: { pods: '20' } } });
    // The ReplicaSet's controller has backed off, and tries again at once when the Deployment changes.
    await admin.patch(web, { spec: { minReadySeconds: 1 } });
    await expect.poll(async () => (await status()).notReady, PATIENT).toBeUndefined();
    const buckets = [
      ...(await scrape()).matchAll(/^kubetide_ready_lateness_seconds_bucket\{le="(0|\+Inf)".*\} (\d+)/gm),
    ];
    expect(Number(buckets[1]![2])).toBeGreaterThan(Number(buckets[0]![2]));

    const id = `policy/${namespace}`;
    expect(heard()).toMatchObject([
      { type: 'dev.kubetide.will-not-fit' },
      {
        specversion: '1.0',
        type: 'dev.kubetide.not-ready',
        subject: id,
        data: {
          by: 'alice',
          reason: 'spring sale',
          objects: [{ namespace, kind: 'Deployment', name: 'web' }],
          command: `kubetide status ${namespace}`,
          link: expect.stringContaining(`/workflows/${encodeURIComponent(id)}`),
        },
      },
    ]);
    const { headers, body } = receiver.about(EVENTS, namespace)[1]!;
    const signed = `${String(headers['webhook-id'])}.${String(headers['webhook-timestamp'])}.${body}`;
    expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', KEY).update(signed).digest('base64')}`);
    await recordHistory(install.client, 'policy-not-ready', id);
  });

  test('each namespace starts as early as its own pods need, first by their timestamps', async ({ expect }) => {
    const [slow, quick] = await Promise.all([newNamespace(), newNamespace()]);
    const [db, web, app] = [
      deployment({ namespace: slow, name: 'db', replicas: 1, podAnnotations: startingIn('4s') }),
      deployment({ namespace: slow, name: 'web', replicas: 1, podAnnotations: startingIn('4s') }),
      deployment({ namespace: quick, name: 'app', replicas: 1 }),
    ];
    await createReady(db, web, app);
    const targets = [
      { namespace: slow, kind: 'Deployment', name: 'db', order: 1 },
      { namespace: slow, kind: 'Deployment', name: 'web', order: 2 },
      { namespace: quick },
    ];
    const night = open('night', { atMost: 0, lead: 'auto' }, 40);
    const edge = Date.parse(night.until);
    await install.client.policies.apply(policy(slow, targets, [night], { maxLead: '20s' }));
    await expect.poll(() => Promise.all([db, web, app].map((one) => replicas(one)()))).toEqual([0, 0, 0]);

    const leadsOf = async () => Object.fromEntries((await statusOf(slow)()).leads!.map((one) => [one.namespace, one]));
    const first = await leadsOf();
    expect(first[slow]).toMatchObject({ window: 'night', rises: 0 });
    // Both orders, by timestamps that have whole seconds.
    expect(first[slow].takes).toBeGreaterThanOrEqual(8000);
    expect(first[quick].lead).toBeLessThan(first[slow].lead);
    const [explained] = await install.client.explain({ namespace: slow, kind: 'Deployment', name: 'db' });
    expect(explained).toMatchObject({
      leads: [first[slow]],
      next: { at: new Date(edge - first[slow].lead).toISOString() },
    });

    const wokeAt = async (workload) => {
      await expect.poll(replicas(workload), { timeout: 90_000, interval: 100 }).toBe(1);
      return Date.now();
    };
    await delay(edge - first[slow].lead - Date.now() - 1000);
    const [dbAt, webAt, appAt] = await Promise.all([db, web, app].map(wokeAt));
    expect(dbAt).toBeGreaterThanOrEqual(edge - first[slow].lead);
    expect(dbAt).toBeLessThan(edge);
    expect(webAt).toBeGreaterThan(dbAt! + 3000);
    expect(appAt).toBeGreaterThanOrEqual(edge - first[quick].lead);
    await expect.poll(leadsOf).toMatchObject({ [slow]: { rises: 1 }, [quick]: { rises: 1 } });
    await expect.poll(async () => (await leadsOf())[slow].takes).toBeGreaterThan(8000);
    await recordHistory(install.client, 'policy-auto-lead', `policy/${slow}`);
  });

  test('a floor opens early, by no more than maxLead, and a pause leaves it standing', async ({ expect }) => {
    const namespace = await newNamespace();
    const db = statefulSet({ namespace, name: 'db', replicas: 1, podAnnotations: startingIn('3s') });
    await createReady(db);
    // Its 9 more pods start one after another.
    const rush = { name: 'rush', from: inSeconds(25), until: inSeconds(3600), atLeast: 10, lead: 'auto' };
    await install.client.policies.apply(policy(namespace, [{ namespace }], [rush], { maxLead: '20s' }));
    await expect.poll(statusOf(namespace)).toMatchObject({ leads: [{ lead: 20_000, capped: true }] });
    await expect.poll(replicas(db)).toBe(10);
    expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(rush.from) - 20_000);
    expect(Date.now()).toBeLessThan(Date.parse(rush.from));

    await install.client.policies.pause(namespace);
    await expect.poll(statusOf(namespace)).toMatchObject({ state: 'paused', settled: true });
    expect(await replicas(db)()).toBe(10);
  });

  test("each cause is named, and a namespace's own channel hears of it", async ({ expect }) => {
    const namespace = await newNamespace({ annotations: { 'kubetide.dev/notify': 'team' } });
    const stuck = (name: string, time: string) =>
      deployment({ namespace, name, replicas: 1, podAnnotations: startingIn(time) });
    for (const workload of [
      stuck('crashing', '1h'),
      stuck('homeless', '1h'),
      stuck('imageless', 'never'),
      stuck('slow', '1h'),
    ])
      await admin.create(workload);
    const setStatus = async (app: string, status: object) => {
      await waitUntil(
        'its pod was started',
        async () => (await podsOf(namespace, app))[0]?.status.containerStatuses !== undefined,
      );
      const [{ metadata }] = await podsOf(namespace, app);
      await admin.patch({ apiVersion: 'v1', kind: 'Pod', metadata }, { status }, { subresource: 'status' });
    };
    const crashing = {
      name: 'app',
      image: 'x',
      imageID: '',
      ready: false,
      restartCount: 3,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
    };
    await setStatus('crashing', { phase: 'Running', containerStatuses: [crashing] });
    const unscheduled = {
      type: 'PodScheduled',
      status: 'False',
      reason: 'Unschedulable',
      message: '0/3 nodes are available',
    };
    await setStatus('homeless', { conditions: [unscheduled] });
    await waitUntil(
      'its pod was started',
      async () => (await podsOf(namespace, 'imageless'))[0]?.status.containerStatuses !== undefined,
    );
    await createQuota(namespace, { pods: '4' });
    // Its controller reports no failure.
    await admin.create(statefulSet({ namespace, name: 'unborn', replicas: 1 }));

    const rush = { name: 'rush', from: inSeconds(8), until: inSeconds(3600), atLeast: 1, lead: '1s' };
    await install.client.policies.apply(policy(namespace, [{ namespace }], [rush]));
    const causes = async () =>
      Object.fromEntries((await statusOf(namespace)()).notReady?.map(({ name, cause }) => [name, cause]) ?? []);
    await expect.poll(causes).toEqual({
      crashing: 'crashLoop',
      homeless: 'unschedulable',
      imageless: 'image',
      slow: 'starting',
      unborn: 'quota',
    });
    await expect.poll(receiver.heard(TEAM, namespace)).toHaveLength(1);
    expect(receiver.heard(TEAM, namespace)()[0].text).toMatch(
      /crash loop.*\n.*0\/3 nodes.*\n.*image.*\n.*starting.*\n.*quota/,
    );
    expect(receiver.about(EVENTS, namespace)).toEqual([]);
    const [explained] = await install.client.explain({ namespace, kind: 'Deployment', name: 'imageless' });
    expect(explained!.notReady).toEqual({ cause: 'image', detail: 'ImagePullBackOff in app' });
  });

  test('a dry run of a resize says what it passes, and what the nodes have free', async ({
    expect,
    onTestFinished,
  }) => {
    const namespace = await newNamespace();
    await createReady(deployment({ namespace, name: 'web', replicas: 2 }));
    const newNode = async (spec: object) => {
      const status = { allocatable: { cpu: '4', memory: '8Gi' }, conditions: [{ type: 'Ready', status: 'True' }] };
      const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: uniqueName('node') }, spec, status };
      await admin.create(node);
      onTestFinished(() => admin.delete(node));
      return node.metadata.name;
    };
    const [nodeName] = await Promise.all([newNode({}), newNode({ unschedulable: true })]);
    const containers = [{ name: 'app', image: 'x', resources: { requests: { cpu: '1500m', memory: '1Gi' } } }];
    await admin.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace: await newNamespace(), name: 'placed' },
      spec: { nodeName, containers },
    });
    await createQuota(namespace, { 'requests.memory': '500Mi' });
    const limits = [{ type: 'Container', min: { cpu: '250m' } }];
    await admin.create({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { namespace, name: 'sizes' },
      spec: { limits },
    });

    const resize = { namespace, kind: 'Deployment', name: 'web', for: '1h', dryRun: true };
    const id = `scale/${namespace}`;
    const [fit] = (await install.client.changes.scaleTarget({ ...resize, replicas: 7 }, { id })).fit!;
    expect(fit).toMatchObject({ adds: { pods: 5, cpu: 0.5 }, free: { nodes: 1, cpu: 2.5, memory: 7 * 2 ** 30 } });
    expect(fit!.shortfalls.map(({ message }) => message)).toEqual([
      'requests.memory would reach 700Mi, which is 200Mi more than the 500Mi that it allows',
      'it refuses the pods of Deployment/web: the container app has a cpu request of 0.1, which is 0.15 below the min of 0.25',
    ]);
    expect((await install.client.changes.scaleTarget({ ...resize, replicas: 1 })).fit).toBeUndefined();
    expect(receiver.about(EVENTS, namespace)).toEqual([]);
    await recordHistory(install.client, 'scale-dry-run-fit', id);
  });

  test('without the right to read quotas or nodes, the check says that it was skipped', async ({
    expect,
    onTestFinished,
  }) => {
    const namespace = await newNamespace();
    await admin.create(deployment({ namespace, name: 'web', replicas: 1 }));
    const rules = [{ apiGroups: ['apps', 'autoscaling'], resources: ['*'], verbs: ['get', 'list', 'watch'] }];
    const limits = settingsSchema.parse({});
    const clusters = new Clusters(limits, SILENT, {
      KUBECONFIG: (await newServiceAccount(rules, { namespace })).kubeconfig,
    });
    onTestFinished(() => clusters.close());
    const cluster = clusters.get(sandbox.cluster.name);
    const outlookOf = policyOutlooks({ cluster, install: 'test', limits, signal: new AbortController().signal });
    const spec = { timeZone: 'UTC', windows: [{ ...NOT_YET, atMost: undefined, atLeast: 5 }] };
    expect((await outlookOf({ workflow: 'policy/p', spec }, [{ namespace, kinds: ['Deployment'] }])).fit).toMatchObject(
      [
        {
          adds: { pods: 4 },
          skipped: {
            quotas: `the worker may not list and watch resourcequotas and limitranges in ${namespace}`,
            nodes: 'the worker may not list nodes, or all pods',
          },
        },
      ],
    );
  });
});

describe.concurrent('notifications', () => {
  async function resizeIn(channel: string, more: object = {}) {
    const namespace = await newNamespace({ annotations: { 'kubetide.dev/notify': channel } });
    const web = deployment({ namespace, name: 'web', replicas: 1 });
    await admin.create(web);
    const id = `scale/${namespace}`;
    const input = { namespace, kind: 'Deployment', name: 'web', replicas: 2, by: 'bob', ...more };
    await install.client.changes.scaleTarget(input, { id });
    return { namespace, web, id };
  }

  async function noticeOf(id: string) {
    const { workflow } = install.client.workflows.temporal;
    const childOf = async () =>
      (await workflow.getHandle(id).fetchHistory()).events!.find(
        (event) => event.childWorkflowExecutionStartedEventAttributes,
      );
    await waitUntil('its notice was started', async () => (await childOf()) !== undefined);
    return workflow.getHandle(
      (await childOf())!.childWorkflowExecutionStartedEventAttributes!.workflowExecution!.workflowId!,
    );
  }

  test('a resize tells that it began and that it will revert, with its reason as text', async ({ expect }) => {
    const reason = '<!channel> *now* <https://evil.example|here>';
    const { namespace, id } = await resizeIn('team', { for: '15m8s', reason });
    const heard = receiver.heard(TEAM, namespace);
    await expect.poll(heard).toHaveLength(2);
    const [began, reminder] = heard().map(({ blocks }) => blocks.map(({ text }) => text.text));
    expect(began).toEqual([
      expect.stringContaining('a resize to 2 replicas began, until '),
      `• Deployment/web in ${namespace}: 1 → 2`,
      'Who: bob',
      'Why: &lt;!channel&gt; *now* &lt;https://evil.example|here&gt;',
      `To act: kubetide revert ${id}`,
      expect.stringMatching(/^<https:\/\/temporal\.example\.com\/namespaces\/.*\|Open it in Temporal>$/),
    ]);
    expect(reminder).toContain(`To act: kubetide extend ${id} --for 1h`);
    await install.client.changes.revert(id);
    await recordHistory(install.client, 'scale-with-notices', id);
  });

  test('a receiver that hangs delays nothing, and one that fails is tried again with the same message', async ({
    expect,
  }) => {
    const [slow, flaky] = await Promise.all([resizeIn('slow'), resizeIn('flaky')]);
    await expect.poll(receiver.heard(SLOW, slow.namespace)).not.toHaveLength(0);
    await install.client.workflows.result(slow.id);
    const waiting = await noticeOf(slow.id);
    expect([await replicas(slow.web)(), (await waiting.describe()).status.name]).toEqual([2, 'RUNNING']);
    const [{ activityOptions }] = (await waiting.describe()).raw.pendingActivities!;
    expect(Number(activityOptions!.scheduleToCloseTimeout!.seconds)).toBe(3600);

    const notice = await noticeOf(flaky.id);
    await notice.result();
    const bodies = receiver.about(FLAKY, flaky.namespace).map(({ body }) => body);
    expect(bodies).toEqual([bodies[0], bodies[0], bodies[0]]);
    await recordHistory(install.client, 'notify', notice.workflowId);
  });

  test('a receiver that refuses is given up, and no history or log has an address or the key', async ({ expect }) => {
    const { id } = await resizeIn('gone');
    const notice = await noticeOf(id);
    await expect(notice.result()).rejects.toMatchObject({
      cause: { message: 'given up: the channel gone answered 404' },
    });
    const { workflow } = install.client.workflows.temporal;
    const histories = await Promise.all([notice.fetchHistory(), workflow.getHandle(id).fetchHistory()]);
    const decoded = (key: string, value) =>
      key === 'data' && typeof value === 'string' ? Buffer.from(value, 'base64').toString() : value;
    const everything = JSON.stringify(histories, decoded) + install.worker.log();
    expect(everything).toContain('a resize to 2 replicas began');
    expect(everything).toContain('A notification was not delivered');
    for (const secret of ['secret-', new URL(receiver.url).host, KEY]) expect(everything).not.toContain(secret);
  });

  test("a pass's failures are one message in the policy's channel, and are not repeated", async ({ expect }) => {
    const namespace = await newNamespace();
    const web = deployment({ namespace, name: 'web', replicas: 1 });
    await admin.create(web);
    const targets = ['web', 'lost', 'missing'].map((name) => ({ namespace, kind: 'Deployment', name }));
    const apply = (atLeast: number, notify = 'team') =>
      install.client.policies.apply(policy(namespace, targets, [open('rush', { atLeast })], { notify }));
    await expect(apply(2, 'nobody')).rejects.toThrow('spec.notify: the worker has no channel named nobody');
    await apply(2);
    const heard = receiver.heard(TEAM, namespace);
    await expect
      .poll(heard)
      .toMatchObject([{ text: expect.stringMatching(/a change failed.*\n.*lost.*not found.*\n.*missing/) }]);

    await apply(3);
    await expect.poll(async () => [await replicas(web)(), (await statusOf(namespace)()).settled]).toEqual([3, true]);
    const { events } = await install.client.workflows.temporal.workflow.getHandle(`policy/${namespace}`).fetchHistory();
    expect(events!.filter((event) => event.startChildWorkflowExecutionInitiatedEventAttributes)).toHaveLength(1);
  });
});
