import { describe, expect, test } from 'vitest';
import { annotated, asksAt, imported, object, scaledObject, sleepInfo } from '../../support/imports.ts';

const uptime = 'Mon-Fri 07:30-20:30 Europe/Berlin';
const NIGHTS = { name: 'downtime', outside: 'Mon-Fri 07:30-20:30', atMost: 0 };
const named = (name: string, kind = 'Deployment') => ({ namespace: 'shop', kind, name });
const web = (values: Record<string, string>, rest?: object) => annotated('Deployment', 'web', values, rest);

describe('kube-downscaler', () => {
  test('a namespace is selected as a whole, and workloads with one calendar share a policy', () => {
    expect(imported([annotated('Namespace', 'shop', { uptime }), web({})])).toMatchObject({
      names: ['shop'],
      specs: [{ timeZone: 'Europe/Berlin', targets: [{ namespace: 'shop', kind: 'Deployment' }], windows: [NIGHTS] }],
      omitted: [],
    });
    const { specs } = imported([web({ uptime }), annotated('StatefulSet', 'db', { uptime })]);
    expect(specs).toMatchObject([{ targets: [named('web'), named('db', 'StatefulSet')] }]);
  });

  test('an excluded workload is never selected, and the price of that is named', () => {
    const objects = [
      annotated('Namespace', 'shop', { uptime }),
      web({ exclude: 'true' }),
      annotated('Deployment', 'api'),
    ];
    const { specs, omitted } = imported(objects);
    expect(specs.flatMap(({ targets }) => targets)).toEqual([named('api')]);
    expect(omitted).toEqual([expect.stringContaining('a new one will not follow')]);
  });

  test('the defaults cover every namespace but the system', () => {
    const objects = [annotated('Namespace', 'shop'), annotated('Namespace', 'kube-system')];
    expect(imported(objects, { defaultUptime: 'Mon-Fri 07:30-20:30', defaultTimeZone: 'UTC' }).names).toEqual(['shop']);
  });

  test.each([
    ['Deployment', { 'downtime-replicas': '2' }, { atMost: 2 }],
    ['Deployment', { 'downscale-replicas': '1' }, { atMost: 1 }],
    ['CronJob', { 'downtime-replicas': '2' }, { atMost: 0 }],
    ['HorizontalPodAutoscaler', { 'downtime-replicas': '1' }, { min: 1 }],
  ])('a %s with %o asks for %o', (kind, values, ask) => {
    const { specs } = imported([annotated(kind, 'web', { uptime, ...values })]);
    expect(specs[0]?.windows).toEqual([{ name: 'downtime', outside: NIGHTS.outside, ...ask }]);
  });

  test.each([
    { downtime: '2027-04-01T00:00:00+02:00-2027-04-06T08:00:00+02:00' },
    { downtime: '2027-03-31T22:00:00Z - 2027-04-06T06:00:00Z, 2020-01-01T00:00:00Z-2020-01-02T00:00:00Z' },
    {
      'downscale-period': '2027-04-01T00:00:00+02:00-2027-04-01T01:00:00+02:00',
      'upscale-period': '2027-04-06T08:00:00+02:00-2027-04-06T09:00:00+02:00',
    },
  ] as Array<Record<string, string>>)('%o is one window', (values) => {
    expect(imported([web(values)]).specs[0]?.windows).toEqual([
      { name: 'downtime-1', from: '2027-03-31T22:00:00Z', until: '2027-04-06T06:00:00Z', atMost: 0 },
    ]);
  });

  test("the downscaler's own size in downtime counts where no annotation gives one", () => {
    const objects = [web({ uptime }), annotated('StatefulSet', 'db', { uptime, 'downtime-replicas': '0' })];
    const { specs } = imported(objects, { downtimeReplicas: 1 });
    expect(specs).toMatchObject([{ windows: [{ atMost: 1 }] }, { windows: [{ atMost: 0 }] }]);
  });

  test('a span of a further zone is written in the first, and is no obstacle to an exclusion', () => {
    const coasts = 'Mon-Fri 08:00-18:00 America/New_York,Mon-Fri 08:00-18:00 America/Los_Angeles';
    expect(imported([web({ uptime: coasts })]).specs).toMatchObject([
      { timeZone: 'America/New_York', windows: [{ outside: 'Mon-Fri 08:00-21:00' }] },
    ]);
    const excluded = web({ uptime: `${uptime},Sat-Sat 08:00-12:00 Asia/Tokyo`, exclude: 'true' });
    expect(imported([excluded], { downscaler: 'go' })).toMatchObject({ specs: [], omitted: [] });
  });

  test('more targets than a policy holds are split', () => {
    const { names, specs } = imported(
      Array.from({ length: 501 }, (_, n) => annotated('Deployment', `w${n}`, { uptime })),
    );
    expect([names, specs.map(({ targets }) => targets.length)]).toEqual([
      ['shop', 'shop-2'],
      [500, 1],
    ]);
  });

  test('the downscaler stops before the policies start', () => {
    expect(imported([web({ uptime })]).steps.join('\n')).toMatch(
      /Stop the downscaler.*\n.*apply.*\n.*leave original-replicas/,
    );
  });
});

describe('KEDA', () => {
  test('a cron trigger is a floor on the ScaledObject, and nothing puts it to sleep', () => {
    const { specs, steps } = imported([scaledObject([{ start: '0 8 ? * MON-FRI', end: '0 18 * * 1-5' }])]);
    expect(specs).toMatchObject([{ targets: [named('web', 'ScaledObject')] }]);
    expect(specs[0]?.windows).toEqual([{ name: 'cron-1', during: 'Mon-Fri 08:00-18:00', atLeast: 10 }]);
    expect(steps.join('\n')).toMatch(/apply.*\n.*remove its cron triggers$/);
  });

  test('with only cron triggers, the floor outlives the ScaledObject, and keeps to its maximum', () => {
    const { specs, steps } = imported([scaledObject([{}], { minReplicaCount: 2, maxReplicaCount: 6 }, [])]);
    expect(specs).toMatchObject([{ targets: [named('app')], windows: [{ atLeast: 6 }] }]);
    expect(steps.at(-1)).toContain('delete it, and give Deployment/app the replicas 2');
  });

  test('beside CPU alone, it also sleeps', () => {
    const [spec] = imported([scaledObject([{}], {}, ['cpu'])]).specs;
    expect(asksAt(spec!, '2027-03-22T12:00Z')).toMatchObject([{ atLeast: 10 }]);
    expect(asksAt(spec!, '2027-03-22T20:00Z')).toMatchObject([{ atMost: 0 }]);
  });

  test('dates stay cron, steps are spelt out, and each zone has its policy', () => {
    const triggers = [
      { start: '0 22 1 * *', end: '30 3 2 * *' },
      { start: '0 0/12 * * *', end: '0 1/12 * * *', timezone: 'Asia/Tokyo' },
    ];
    expect(imported([scaledObject(triggers)]).specs).toMatchObject([
      { timeZone: 'Europe/Berlin', windows: [{ cron: '0 22 1 * *', for: '330m' }] },
      { timeZone: 'Asia/Tokyo', windows: [{ during: ['Mon-Sun 00:00-01:00', 'Mon-Sun 12:00-13:00'] }] },
    ]);
  });
});

describe('kube-green', () => {
  test('labels become a selector, and weekends sleep', () => {
    const references = { includeRef: [{ matchLabels: { env: 'dev' } }], excludeRef: [{ matchLabels: { tier: 'db' } }] };
    const { specs, steps } = imported([
      sleepInfo({ ...references, suspendStatefulSets: false, suspendCronJobs: true }),
    ]);
    expect(specs).toEqual([
      {
        timeZone: 'UTC',
        targets: ['Deployment', 'CronJob'].map((kind) => ({ namespace: 'shop', kind, selector: 'env=dev,tier!=db' })),
        windows: [{ name: 'sleep', outside: 'Mon-Fri 08:00-20:00', atMost: 0 }],
      },
    ]);
    expect(steps.join('\n')).toMatch(/awake, delete shop\/SleepInfo\/web\n.*apply/);
  });

  test('a workload that is excluded by name is never selected', () => {
    const info = sleepInfo({ excludeRef: [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }] });
    const sets = { namespace: 'shop', kind: 'StatefulSet' };
    expect(imported([info, web({}), annotated('Deployment', 'api')]).specs[0]?.targets).toEqual([named('api'), sets]);
    expect(imported([info]).specs[0]?.targets).toEqual([sets]);
  });
});

test.each([
  [web({ uptime: 'weekdays' }), 'downscaler/uptime: "weekdays" is not a span'],
  [web({ uptime: 'Mon-Fri 08:00-18:00' }), 'pass --default-time-zone'],
  [web({ uptime: 'Mon-Fri 08:00-18:00 Europe/Berln' }), 'not a time zone'],
  [web({ downtime: 'Mon-Fri 20:00-06:00 UTC' }), 'pass --downscaler py or go'],
  [web({ uptime: `${uptime},Sat-Sat 08:00-12:00 Asia/Tokyo` }), 'a policy has one time zone'],
  [web({ uptime: 'Mon-Sun 00:00-12:00 Europe/Berlin,Mon-Sun 12:00-24:00 Asia/Tokyo' }), 'one time zone'],
  [web({ uptime: `${uptime},Mon-Fri 08:00-18:00 America/New_York` }), 'one time zone'],
  [web({ uptime: 'Mon-Fri 08:00-18:00 America/New_York,Sun-Sun 00:30-08:00 America/Los_Angeles' }), 'one time zone'],
  [web({ downtime: 'always' }), 'stay down for good'],
  [web({ 'downscale-period': 'Mon-Fri 20:00-21:00 UTC' }), 'stay down for good'],
  [web({ uptime, 'downtime-replicas': '50%' }), 'only PodDisruptionBudgets'],
  [web({ uptime, 'downtime-replicas': 'two' }), 'not a whole number'],
  [web({ uptme: uptime }), 'Did you mean "uptime"?'],
  [web({ 'original-replicas': '3' }), 'no policy will bring it back'],
  [annotated('DaemonSet', 'web', { uptime }), 'cannot scale a DaemonSet'],
  [annotated('HorizontalPodAutoscaler', 'web', { uptime }), 'downtime-replicas of 1 or more'],
  [annotated('Pod', 'web', { 'force-uptime': 'true' }), 'a pod cannot force uptime'],
  [{ ...web({}), metadata: { ...web({ uptime }).metadata, namespace: undefined } }, 'pass -n'],
  [scaledObject([{}, { start: '0 0 25 * *', end: '0 0 2 * *' }]), 'differ in length'],
  [scaledObject([{ desiredReplicas: 'ten' }]), 'desiredReplicas: must be a whole number'],
  [scaledObject([{}], { idleReplicaCount: 0, minReplicaCount: 2 }), 'idleReplicaCount'],
  [scaledObject([{}], { advanced: { scalingModifiers: { formula: 'a + b' } } }), 'formula'],
  [object('keda.sh/v1alpha1', 'ScaledJob', {}, { spec: { triggers: [{ type: 'cron' }] } }), 'ScaledJob'],
  [sleepInfo({ wakeUpAt: undefined }), 'no wakeUpAt'],
])('case %# gives no policy, and says why', (source, cause) => {
  expect(imported([source])).toMatchObject({ specs: [], omitted: [expect.stringContaining(cause)] });
});

test.each([
  [web({ uptime, 'grace-period': '600' }), 'grace-period has no counterpart'],
  [web({ uptime, 'exclude-until': '2029-01-01' }), '--max-hold'],
  [web({ uptime, 'original-replicas': '3', 'downscale-replicas': '1' }, { spec: { replicas: 2 } }), 'bring it back'],
  [sleepInfo({ patches: [{ target: { kind: 'Kafka' } }] }), 'its patch of Kafka'],
  [sleepInfo({}, { operation: 'SLEEP' }), 'let it wake'],
])('case %# gives a policy, and says what it lacks', (source, cause) => {
  expect(imported([source])).toMatchObject({ specs: [{}], omitted: [expect.stringContaining(cause)] });
});

test('a kind counts in any letter case', () => {
  expect(imported([{ ...sleepInfo(), kind: 'sleepinfo' }])).toEqual(imported([sleepInfo()]));
});

test('what the downscaler holds above zero draws no warning, since the policy adopts it', () => {
  const held = web({ uptime, 'original-replicas': '3', 'downscale-replicas': '1' }, { spec: { replicas: 1 } });
  expect(imported([held])).toMatchObject({ specs: [{}], omitted: [] });
});
