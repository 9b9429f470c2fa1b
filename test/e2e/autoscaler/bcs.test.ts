import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createCertificateAuthority, writePrivate } from '../../../src/sandbox/certificates.ts';
import { kubeconfigFor } from '../../../src/sandbox/kubernetes/kubeconfig.ts';
import {
  blockOf,
  createNamespaces,
  kubeconfigThrough,
  loopHistory,
  QUICK,
  storedObject,
  eventually,
  storedStatus,
  useBcsCrds,
  type Named,
} from '../../support/autoscaler-cluster.ts';
import {
  autoscaler,
  bcsApplication,
  bcsDeployment,
  bcsTaskGroup,
  resourceMetric,
  wrapped,
} from '../../support/autoscalers.ts';
import { CLUSTER_ID, startCadvisor, startDriver, type DriverAnswer, type Load } from '../../support/bcs.ts';
import { useInstall } from '../../support/install.ts';
import { startProxy, type Fault } from '../../support/proxy.ts';
import { admin, newFolder, sandbox, uniqueName } from '../../support/sandbox.ts';

const namespace = uniqueName('bcs');
const loads = new Map<string, Load>();
/** What the driver answers for a target, before it accepts. */
const answers = new Map<string, DriverAnswer[]>();
const faults = new Map<string, (method: string) => Fault | undefined>();

const authority = await createCertificateAuthority('bcs');
const proxy = await startProxy(sandbox.cluster);
proxy.fault = ({ method, url }) => faults.get(/\/crds\/([-\w]+)/.exec(url!)?.[1] ?? '')?.(method!);
const cadvisor = await startCadvisor((container) => loads.get(container.split('.')[1]!));
const driver = await startDriver(
  async ({ kind, name, instances }) => {
    const answer = answers.get(name)?.shift() ?? 'accepted';
    if (answer !== 'accepted' && answer !== 'lost') return answer;
    // As the scheduler does: the size is defined at once, and reached later.
    const application = bcsApplication({ namespace, name: kind === 'deployment' ? `${name}-v1` : name }, instances);
    await admin.patch(application, { spec: { DefineInstances: instances, Status: 'Operating' } });
    setTimeout(() => void admin.patch(application, application), 300);
    return answer;
  },
  { ...(await authority.issueServer()), ca: authority.caPem, requestCert: true },
);
afterAll(() => [proxy, cadvisor, driver].forEach((server) => server.close()));

const kubeconfig = kubeconfigThrough(proxy);

useBcsCrds();
const install = useInstall(async () => {
  const [folder, client] = [newFolder(), await authority.issueClient('kubetide')];
  await createNamespaces(namespace, `autoscaler-${namespace}`);
  return {
    KUBECONFIG: kubeconfig,
    KUBETIDE_ALLOWED_NAMESPACES: namespace,
    KUBETIDE_CADVISOR_PORT: String(cadvisor.port),
    KUBETIDE_BCS_DRIVER: driver.url,
    KUBETIDE_BCS_CLUSTER_ID: CLUSTER_ID,
    KUBETIDE_BCS_CA_FILE: writePrivate(folder, 'ca', authority.caPem),
    KUBETIDE_BCS_CERT_FILE: writePrivate(folder, 'cert', client.cert),
    KUBETIDE_BCS_KEY_FILE: writePrivate(folder, 'key', client.key),
  };
});
beforeAll(() => install.client.autoscalers.start({ ...QUICK, scaleUpDelay: '1h', scaleDownDelay: '1h' }));

async function newApplication(name: string, instances: number, load?: Load) {
  const named = { namespace, name };
  if (load !== undefined) loads.set(name, load);
  await Promise.all(
    [bcsApplication(named, instances), bcsTaskGroup(named, 0), bcsTaskGroup(named, 1)].map((one) => admin.create(one)),
  );
  return named;
}

const create = (named: Named, spec?: object) => admin.create(wrapped(autoscaler(named, spec)));
const edit = (named: Named, spec: object) => admin.patch(wrapped({ metadata: named }), { spec: { spec } });
const scalesOf = ({ name }: Named) =>
  driver.scales.filter((scale) => scale.name === name).map(({ instances }) => instances);
const expectBlock = (named: Named, code: string, reason = '') =>
  eventually(() => blockOf(install.client, named), { code, reason: expect.stringContaining(reason) });
const expectCount = (named: Named, ScaleNumber: number) => eventually(() => storedStatus(named), { ScaleNumber });

async function someSamples(rounds: number) {
  const enough = cadvisor.requests.count + rounds * 2 * loads.size;
  await expect.poll(() => cadvisor.requests.count).toBeGreaterThan(enough);
}

describe.concurrent('a BCS target', () => {
  test('scales up, waits out the delay, and scales down', async () => {
    const web = await newApplication('web', 2, { cpu: 100 });
    await create(web);
    await expectCount(web, 1);
    const up = (await storedStatus(web))!;
    expect(up).toMatchObject({ LastScaleOPeratorType: 'scaleUp', DesiredInstance: 4 });
    await expectBlock(web, 'Delayed', 'scaling up is delayed until');

    for (const index of [2, 3]) await admin.create(bcsTaskGroup(web, index));
    await eventually(() => install.client.autoscalers.explain(web), {
      decision: { votes: [{ reading: { taskGroups: 4 } }] },
    });
    loads.set('web', { cpu: 20 });
    await expectBlock(web, 'Delayed', 'scaling down is delayed until');
    await eventually(() => storedStatus(web), {
      ScaleNumber: 1,
      CurrentMetrics: [{ Current: { averageUtilization: 20 } }],
    });
    await edit(web, { behavior: { scaleDownDelay: '4s' } });
    await expectCount(web, 2);
    const down = (await storedStatus(web))!;
    expect(Date.parse(down.LastScaleTime) - Date.parse(up.LastScaleTime)).toBeGreaterThanOrEqual(4000);
    await eventually(() => storedStatus(web), {
      LastScaleOPeratorType: 'scaleDown',
      TargetRefStatus: 'Running',
      CurrentMetrics: [{ Type: 'Resource', Name: 'cpu', Current: { averageUtilization: 20 } }],
    });
    expect(scalesOf(web)).toEqual([4, 2]);
    expect((await storedObject(web)).spec.spec).toEqual(autoscaler(web, { behavior: { scaleDownDelay: '4s' } }).spec);
    expect((await loopHistory(install.client)).text).toContain(
      `Scale ${namespace}/web from 2 to 4: cpu: 100% against a target of 50%`,
    );
  });

  test('a deployment is scaled on memory, once it is Running', async () => {
    const shop = { namespace, name: 'shop' };
    await newApplication('shop-v1', 2, { memory: 75 });
    await admin.create(bcsDeployment(shop, 'shop-v1', 'Update'));
    await create(shop, {
      scaleTargetRef: { kind: 'Deployment', name: 'shop' },
      metrics: [resourceMetric('memory', 50)],
    });
    await eventually(() => storedStatus(shop), { TargetRefStatus: 'Update', CurrentInstance: 0 });
    await admin.patch(bcsDeployment(shop, null), { spec: { status: 'Running' } });
    await expectCount(shop, 1);
    expect(driver.scales).toContainEqual({ ...shop, kind: 'deployment', instances: 3 });
  });

  test('an edit takes effect, and is not written over', async () => {
    const edited = await newApplication('edited', 4, { cpu: 50 });
    await create(edited);
    await eventually(() => storedStatus(edited), { CurrentMetrics: [{ Current: { averageUtilization: 50 } }] });
    await edit(edited, { metrics: [resourceMetric('cpu', 25)] });
    await expectCount(edited, 1);
    expect(scalesOf(edited)).toEqual([8]);
    expect((await storedObject(edited)).spec.spec).toMatchObject({ metrics: [resourceMetric('cpu', 25)] });
  });

  test('a refusal or an empty answer is not counted, and the scale is tried again', async () => {
    const refused = await newApplication('refused', 2, { cpu: 100 });
    for (const [answer, reason] of [
      ['refused', '1405200'],
      ['empty', 'without a result'],
      ['unreachable', '1405009'],
    ] as const) {
      answers.set('refused', Array(999).fill(answer));
      await (answer === 'refused' ? create(refused) : edit(refused, { maxInstance: reason.length }));
      await expectBlock(refused, 'ScaleFailed', reason);
    }
    await eventually(() => storedStatus(refused), { ScaleNumber: 0, LastScaleOPeratorType: 'none' });
    answers.delete('refused');
    await expectCount(refused, 1);
    const entries = await install.client.history({ kind: 'autoscaler', name: 'refused' });
    expect(entries.map(({ action }) => action)).toEqual(['configure', 'autoscale']);
  });

  test('a scale whose answers are lost is made once and counted once', async () => {
    const lost = await newApplication('lost', 4, { cpu: 50 });
    await create(lost);
    await eventually(() => storedStatus(lost), { CurrentMetrics: [{ Current: { averageUtilization: 50 } }] });
    answers.set('lost', ['lost']);
    let toDrop = 2;
    faults.set('lost', (method) =>
      method === 'PATCH' && scalesOf(lost).length > 0 && toDrop-- > 0 ? 'drop-reply' : undefined,
    );
    await edit(lost, { metrics: [resourceMetric('cpu', 25)] });
    await expectBlock(lost, 'Delayed');
    await eventually(
      async () => (await install.client.autoscalers.explain(lost)).loop?.recent,
      [{ outcome: 'scaled' }],
    );
    expect([scalesOf(lost), (await storedStatus(lost))?.ScaleNumber]).toEqual([[8], 1]);
  });

  test('a bad record says why, and is left alone', async () => {
    const cases = {
      'min-above-max': [{ minInstance: 5, maxInstance: undefined }, 'Invalid', '5 is above maxInstance'],
      'zero-target': [{ metrics: [resourceMetric('cpu', 0)] }, 'Invalid', 'must be above zero'],
      'unknown-kind': [
        { metrics: [{ ...resourceMetric('cpu', 50), type: 'Pods' }] },
        'Invalid',
        '"Pods" is not one of',
      ],
      'null-application': [{ scaleTargetRef: { kind: 'Deployment', name: 'bare' } }, 'NoTarget', 'has no application'],
      'no-target': [{ scaleTargetRef: { kind: 'Application', name: 'none' } }, 'NoTarget', 'does not exist'],
      'over-the-cap': [{ maxInstance: 1001 }, 'Refused', '--max-replicas'],
      'no-metrics': [{ metrics: [] }, 'NoMetrics', 'lists no metrics'],
      'no-samples': [{}, 'NoMetrics', 'cAdvisor answered HTTP 500'],
    } as const;
    await admin.create(bcsDeployment({ namespace, name: 'bare' }, null));
    const checks = Object.entries(cases).map(async ([name, [spec, code, reason]]) => {
      const named = await newApplication(name, 8);
      await create(named, spec);
      await expectBlock(named, code, reason);
      expect(scalesOf(named)).toEqual([]);
      if (code !== 'NoMetrics') expect(await storedStatus(named)).toBeUndefined();
    });
    await Promise.all(checks);
    const events = () =>
      admin.list(`/api/v1/namespaces/autoscaler-${namespace}/events`, {
        fieldSelector: 'involvedObject.name=zero-target',
      });
    await eventually(events, [{ type: 'Warning', reason: 'Invalid' }]);
  });

  test('an autoscaler made again under the same uuid gets fresh metrics', async () => {
    const again = await newApplication('again', 4, { cpu: 50 });
    await create(again);
    await eventually(() => storedStatus(again), { CurrentMetrics: [{ Current: { averageUtilization: 50 } }] });
    await admin.delete(wrapped({ metadata: again }));
    loads.set('again', { cpu: 75 });
    await create(again);
    await eventually(() => scalesOf(again), [6]);
  });

  test('of two autoscalers for one target, only the first scales', async () => {
    const first = await newApplication('rival-a', 4, { cpu: 50 });
    const second = { namespace, name: 'rival-b' };
    await create(first);
    await create(second, { scaleTargetRef: { kind: 'Application', name: 'rival-a' }, minInstance: 9 });
    await expectBlock(second, 'OtherScaler', `autoscaler ${namespace}/rival-a`);
    expect(scalesOf(first)).toEqual([]);
  });
});

describe('the loop', () => {
  const busy = { namespace, name: 'busy' };

  test('registers the kind with the driver, and keeps every address out of its history', async () => {
    expect(driver.registered).toEqual([{ apiVersion: 'v4', kind: 'crr', spec: { names: { kind: 'autoscaler' } } }]);
    expect((await loopHistory(install.client)).text).not.toMatch(/127\.0\.0\.1|BCS-MESOS|PRIVATE KEY/);
  });

  test('explain shows the readings, the votes and the delay', async () => {
    await newApplication('busy', 2, { cpu: 100, memory: 25 });
    await create(busy, { metrics: [resourceMetric('cpu', 50), resourceMetric('memory', 50)] });
    await expectBlock(busy, 'Delayed');
    const { stdout } = await install.cli('autoscaler', 'explain', 'busy', '-n', namespace);
    expect(stdout).toMatch(/Delays: +no scale up for \w+ \(until .*\); no scale down for/);
    expect(stdout).toMatch(/Decision: +scale to 8 when the delay ends/);
    expect(stdout).toMatch(/cpu +up +\w+ +100% against a target of 50%, which needs 8\nmemory +down +\w+ +25% /);
  });

  test('keeps its delays through a crash and a new start', async () => {
    await install.crash();
    expect((await install.cli('autoscaler', 'stop')).stdout).toContain('have stopped');
    await expect(install.client.autoscalers.status()).rejects.toMatchObject({ type: 'NotFound' });
    const others = (await install.client.autoscalers.list()).filter(({ name }) => name !== 'busy');
    await Promise.all(others.map(({ name }) => admin.delete(wrapped({ metadata: { namespace, name } }))));
    for (const name of loads.keys()) if (name !== 'busy') loads.delete(name);

    const flags = ['--interval=200ms', '--sample-interval=400ms', '--save-interval=1h', '--scale-up-delay=1h'];
    expect((await install.cli('autoscaler', 'start', ...flags)).stdout).toContain('are running');
    await expectBlock(busy, 'Delayed');
    expect(scalesOf(busy)).toEqual([4]);
  });

  test('asks nothing of the API server and adds no history while only the readings change', async () => {
    const activity = async () => ({
      events: (await loopHistory(install.client)).events.length,
      // Not the sweeper's, which looks for new kinds whenever another test file installs a CRD.
      requests: proxy.requests.filter(({ isWatch, url }) => !isWatch && /bkbcs|\/namespaces\/[^/]+(\?|$)/.test(url))
        .length,
    });
    await someSamples(2);
    const before = await activity();
    for (const cpu of [110, 120]) {
      loads.set('busy', { cpu, memory: 25 });
      await someSamples(2);
    }
    expect(await activity()).toEqual(before);
  });

  test('takes new options while it runs, and refuses bad ones', async () => {
    const { handle } = await loopHistory(install.client);
    await expect(handle.executeUpdate('configure', { args: [{ tolerance: 2 }] })).rejects.toMatchObject({
      cause: { type: 'InvalidInput' },
    });
    await edit(busy, { maxInstance: 6 });
    expect(await install.client.autoscalers.start({ ...QUICK, scaleUpDelay: '0', by: 'alice' })).toMatchObject({
      options: { scaleUpDelay: '0', scaleDownDelay: '300s' },
      configured: { by: 'alice' },
    });
    await eventually(() => scalesOf(busy), [4, 6]);
  });

  test("leaves BCS targets alone while the driver could be another context's", async () => {
    const alone = readFileSync(kubeconfig);
    const own = { ...sandbox.cluster, server: proxy.server };
    writeFileSync(kubeconfig, kubeconfigFor(own, { ...own, name: 'other' }));
    await expectBlock(busy, 'Refused', 'BCS driver may belong to another context');
    await edit(busy, { maxInstance: 7 });
    writeFileSync(kubeconfig, alone);
    await eventually(() => scalesOf(busy), [4, 6, 7]);
  });
});
