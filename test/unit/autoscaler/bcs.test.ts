import { mkdtempSync, rmSync } from 'node:fs';
import { createPrivateKey } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAutoscalerActivities } from '../../../src/activities/autoscaler/index.ts';
import { Cadvisor } from '../../../src/adapters/bcs/cadvisor.ts';
import { Driver } from '../../../src/adapters/bcs/driver.ts';
import { sampleTaskGroups } from '../../../src/adapters/bcs/task-group-sampler.ts';
import { driverRefusal, taskGroupSchema } from '../../../src/domain/autoscaler/bcs.ts';
import { decide } from '../../../src/domain/autoscaler/decision.ts';
import { rulesOf } from '../../../src/domain/autoscaler/options.ts';
import { specSchema } from '../../../src/domain/autoscaler/spec.ts';
import { INITIAL_STATUS } from '../../../src/domain/autoscaler/status.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { redact } from '../../../src/domain/redact.ts';
import { averageOfTaskGroups, taskGroupUtilization } from '../../../src/domain/autoscaler/usage.ts';
import { createCertificateAuthority, writePrivate } from '../../../src/sandbox/certificates.ts';
import { autoscaler, bcsTaskGroup } from '../../support/autoscalers.ts';
import { CLUSTER_ID, serve, startCadvisor, startDriver, type Load } from '../../support/bcs.ts';

const WEB = { kind: 'deployment', name: 'web' };

async function closing<T extends { close: () => void }>(starting: Promise<T>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

describe('the driver', () => {
  test.each([
    ['refused', 'the BCS driver refused with code 1405200: application is not running', false],
    ['unreachable', 'the BCS driver refused with code 1405009: Put (address) connection refused', true],
    ['empty', 'the BCS driver answered HTTP 200 without a result', true],
    ['lost', 'the BCS driver cannot be reached (ECONNRESET)', true],
  ] as const)('%s is a failure', async (answer, message, retryable) => {
    const { url } = await closing(startDriver(() => answer));
    const driver = new Driver({ bcsDriver: url, bcsClusterId: CLUSTER_ID });
    await expect(driver.scale('shop', WEB, 3)).rejects.toMatchObject({ message, retryable });
  });

  test('a wrong cluster id, or no setting, is final', async () => {
    const { url } = await closing(startDriver(() => 'accepted'));
    const wrong = new Driver({ bcsDriver: url, bcsClusterId: 'other' }).scale('shop', WEB, 3);
    await expect(wrong).rejects.toMatchObject({ message: expect.stringContaining('1405234'), retryable: false });
    await expect(new Driver({}).scale('shop', WEB, 3)).rejects.toThrow('the worker needs --bcs-driver');
  });

  test('takes a client certificate with an encrypted key, and checks the server', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'kubetide-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const authority = await createCertificateAuthority('bcs');
    const tls = { ...(await authority.issueServer()), ca: authority.caPem, requestCert: true };
    const { url, scales } = await closing(startDriver(() => 'accepted', tls));
    const { cert, key } = await authority.issueClient('kubetide');
    const encrypted = createPrivateKey(key).export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-256-cbc',
      passphrase: 'open',
    });
    const settings = {
      bcsDriver: `${url}/`,
      bcsClusterId: CLUSTER_ID,
      bcsCaFile: writePrivate(folder, 'ca', authority.caPem),
      bcsCertFile: writePrivate(folder, 'cert', cert),
      bcsKeyFile: writePrivate(folder, 'key', encrypted.toString()),
      bcsKeyPassphraseFile: writePrivate(folder, 'passphrase', 'open\n'),
    };
    const scale = (changes = {}) => new Driver({ ...settings, ...changes }).scale('shop', WEB, 3);

    const unreachable = /^the BCS driver cannot be reached \([A-Z_0-9]+\)$/;
    await expect(scale({ bcsCertFile: undefined, bcsKeyFile: undefined })).rejects.toThrow(unreachable);
    await expect(scale({ bcsCaFile: undefined })).rejects.toThrow(unreachable);
    await expect(scale({ bcsKeyFile: join(folder, 'none') })).rejects.toThrow(
      /^the key file for the BCS driver cannot be read \(ENOENT\)$/,
    );
    await scale();
    expect(scales).toEqual([{ namespace: 'shop', ...WEB, instances: 3 }]);
  });
});

describe("the driver's cluster", () => {
  const bcsDriver = 'http://driver.invalid';
  const [a, b] = ['a', 'b'].map((name) => ({ context: name, name }));
  const remote = (cluster) => ({ ...cluster, taskQueue: 'other' });

  test.each([
    ['the only context', { bcsDriver }, [a], true],
    ['one of two', { bcsDriver }, [a, b], false],
    ['the only one that no other worker serves', { bcsDriver }, [a, remote(b)], true],
    ['one that another worker serves', { bcsDriver }, [remote(a), b], false],
    ['the one that the worker serves for others', { bcsDriver, serveCluster: 'a' }, [remote(a)], true],
    ['one of two, without a driver to mistake', {}, [a, b], true],
  ])('%s', (_name, settings, clusters, isAllowed) =>
    expect(driverRefusal(settings, { clusters }, 'a') === undefined).toBe(isAllowed),
  );

  test('is checked again when a decision is carried out', async () => {
    const current = vi.spyOn(Context, 'current');
    current.mockReturnValue({ info: {}, cancellationSignal: new AbortController().signal });
    onTestFinished(() => current.mockRestore());
    const { scaleAutoscalerTarget } = createAutoscalerActivities({
      settings: settingsSchema.parse({ bcsDriver, bcsClusterId: CLUSTER_ID }),
      clusters: { directory: () => ({ clusters: [a, b] }), get: () => ({ observe: (_signal, work) => work() }) },
    });
    const order = { namespace: 'shop', name: 'web', target: WEB, from: 2, to: 3 };
    await expect(scaleAutoscalerTarget({ context: 'b', order })).rejects.toMatchObject({
      type: 'Forbidden',
      message: expect.stringContaining('--contexts'),
    });
  });
});

describe('utilization', () => {
  const sample = (seconds: number, cpuSeconds: number, mebibytes = 0) => ({
    at: seconds * 1000,
    cpuNanoseconds: cpuSeconds * 1e9,
    memoryBytes: mebibytes * 2 ** 20,
  });
  const group = { cpus: 2, memoryMiB: 200 };

  test('sums the containers, and counts whole MiB', () => {
    const containers = [
      { before: sample(0, 5), after: sample(30, 20, 50.9) },
      { before: sample(1, 0), after: sample(31, 30, 30.9) },
    ];
    expect(taskGroupUtilization(group, containers)).toEqual({ cpu: 75, memory: 40 });
  });

  test.each([
    ['a first sample', undefined],
    ['the same sample again', sample(30, 20)],
    ['a restarted container', sample(0, 900)],
  ])('%s gives nothing', (_name, before) =>
    expect(taskGroupUtilization(group, [{ before, after: sample(30, 20) }])).toBeUndefined(),
  );

  test('the average leaves out zeros, and has two decimals', () => {
    expect(averageOfTaskGroups([10, 0, 10, 0.01])).toBe(6.67);
    expect(averageOfTaskGroups([0])).toBeUndefined();
  });
});

describe('cAdvisor', () => {
  const groupOf = (index: number, status?: string) =>
    taskGroupSchema.parse(bcsTaskGroup({ namespace: 'shop', name: 'web' }, index, status));

  async function twoRounds(groups: Array<ReturnType<typeof groupOf>>, loads: Array<Load | undefined>) {
    const { port } = await closing(startCadvisor((id) => loads[Number(id.split('.')[2])]));
    const first = await sampleTaskGroups(new Cadvisor(port), groups, undefined);
    await delay(5);
    return { first, second: await sampleTaskGroups(new Cadvisor(port), groups, first.round) };
  }

  test('measures Running task groups from the second round on, without those that have a failing container', async () => {
    const groups = [
      groupOf(0),
      groupOf(1),
      groupOf(2, 'Starting'),
      { ...groupOf(3), containers: ['shop.web.3', 'shop.web.4'] },
    ];
    const { first, second } = await twoRounds(groups, [
      { cpu: 40, memory: 25 },
      { cpu: 80, memory: 50 },
      { cpu: 900 },
      { cpu: 900 },
    ]);
    expect(first.measure('cpu')).toBeUndefined();
    expect([second.measure('cpu')?.reading?.value, second.measure('memory')?.reading?.value]).toEqual([60, 37.5]);
    expect(second.measure('cpu')?.reading?.taskGroups).toBe(2);
  });

  test.each([
    ['are Lost', (index) => [groupOf(index, 'Lost')]],
    ['are not in the cache', () => []],
    ['have no container', (index) => [{ ...groupOf(index), containers: [] }]],
    ['have no LaunchResource', (index) => [{ ...groupOf(index), cpus: 0 }]],
  ])('a scale down keeps the instances whose task groups %s', async (_name, unmeasured) => {
    const groups = [groupOf(0), groupOf(1), ...[2, 3, 4, 5, 6, 7, 8, 9].flatMap(unmeasured)];
    const { second } = await twoRounds(groups, Array(10).fill({ cpu: 10 }));
    const decision = decide({
      spec: specSchema(true).parse(autoscaler({ namespace: 'shop', name: 'web' }).spec),
      status: INITIAL_STATUS,
      target: { id: 'web', status: 'Abnormal', size: 10, live: 10 },
      measurements: [second.measure('cpu')],
      rules: rulesOf({}),
      now: Date.now(),
    });
    expect(decision).toMatchObject({ from: 10, to: 9 });
  });

  test.each([
    [[], [], 'no task group is Running'],
    [[groupOf(0)], [], 'no task group can be sampled: cAdvisor answered HTTP 500'],
    [[groupOf(0)], [{ cpu: 5, memory: 5, frozen: true }], 'cAdvisor has no new samples'],
    [[groupOf(0)], [{ cpu: 0 }], 'every task group reads 0'],
    [[{ ...groupOf(0), memoryMiB: 0 }], [{ memory: 5 }], "no task group's LaunchResource has memory"],
    [
      [{ ...groupOf(0), agent: '127.0.0.1/x' }],
      [{}],
      'no task group can be sampled: its AgentIPAddress is not an IP address',
    ],
    [
      [{ ...groupOf(0), containers: ['../machine'] }],
      [{}],
      'no task group can be sampled: its StatusData names no container',
    ],
  ])('says why there is no reading: %#', async (groups, loads, problem) => {
    expect((await twoRounds(groups, loads)).second.measure('memory')).toEqual({ problem });
  });

  const stats = [{ timestamp: '2027-01-04T12:00:00Z', cpu: { usage: { total: 1 } }, memory: { usage: 1 } }];
  test.each([{}, { a: {} }, { a: { stats: [] } }, { a: { stats }, b: { stats } }, 'text'])(
    '%j is no sample',
    async (reply) => {
      const { port } = await closing(serve((_request, response) => response.end(JSON.stringify(reply))));
      await expect(new Cadvisor(port).sample('127.0.0.1', 'a')).rejects.toThrow('is not the stats of one container');
    },
  );
});

test.each([
  ['dial tcp 192.0.2.1:80: refused', 'dial tcp (address): refused'],
  ['Get "https://user:secret@example.com/a": EOF', 'Get "(address)": EOF'],
  ['dial [2001:db8::1]:443 and store.example:10901', 'dial (address) and (address)'],
  ['getaddrinfo ENOTFOUND api.example', 'getaddrinfo ENOTFOUND (address)'],
  ['1:10: parse error in job:requests:rate5m', '1:10: parse error in job:requests:rate5m'],
])('%j is kept without its addresses', (text, expected) => expect(redact(text)).toBe(expected));
