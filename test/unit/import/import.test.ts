import { describe, expect, test } from 'vitest';
import { annotated, asksAt, heldAt, imported, object, scaledObject, sleepInfo } from '../../support/imports.ts';

const uptime = 'Mon-Fri 07:30-20:30 Europe/Berlin';
const NIGHTS = { name: 'downtime', outside: 'Mon-Fri 07:30-20:30', atMost: 0 };
const named = (name: string, kind = 'Deployment') => ({ namespace: 'shop', kind, name });
const web = (values: Record<string, string>, rest?: object) => annotated('Deployment', 'web', values, rest);
const patched = (group: string, kind: string, path: string, value: unknown, spec: object = {}) =>
  sleepInfo({
    patches: [{ target: { group, kind }, patch: `- ${JSON.stringify({ op: 'add', path, value })}` }],
    ...spec,
  });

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

  test('a workload with rules of its own is left out by name, so that new ones still follow the namespace', () => {
    const objects = [
      annotated('Namespace', 'shop', { uptime }),
      web({ exclude: 'true' }),
      annotated('Deployment', 'api'),
      annotated('Deployment', 'cache', { 'downtime-replicas': '1' }),
    ];
    expect(imported(objects)).toMatchObject({
      specs: [{ targets: [{ kind: 'Deployment', exclude: ['web', 'cache'] }] }, { targets: [named('cache')] }],
      omitted: [],
    });
  });

  test('with more such workloads than a target can leave out, each of the others is named', () => {
    const spared = Array.from({ length: 201 }, (_, n) => annotated('Deployment', `w${n}`, { exclude: 'true' }));
    const { specs, omitted } = imported([annotated('Namespace', 'shop', { uptime }), web({}), ...spared]);
    expect(specs.flatMap(({ targets }) => targets)).toEqual([named('web')]);
    expect(omitted).toEqual([expect.stringContaining('a new one will not follow')]);
  });

  test('further kinds follow their namespace, under names that no namesake has', () => {
    const kinds = ['DaemonSet', 'Job', 'Prometheus'];
    const { specs, omitted } = imported([annotated('Namespace', 'shop', { uptime })], { kinds });
    expect(specs[0]?.targets.map(({ kind }) => kind)).toEqual(['DaemonSet', 'Job', 'Prometheus.monitoring.coreos.com']);
    expect(omitted).toEqual([]);
  });

  test('a span without days has those of DEFAULT_WEEKFRAME', () => {
    const { specs } = imported([web({ uptime: '07:30-20:30 Europe/Berlin' })], { defaultWeekFrame: 'Mon-Fri' });
    expect(specs[0]?.windows).toEqual([NIGHTS]);
  });

  test.each([
    [{ 'downscale-period': 'Mon-Thu 18:00-18:15 UTC' }, [{ during: 'Mon-Thu 18:00-18:15', untilWoken: true }]],
    [{ downtime: 'always' }, [{ from: '2027-03-20T00:00:00Z', until: '2027-04-19T00:00:00Z', untilWoken: true }]],
    [
      { uptime: '2027-04-01T00:00:00Z-2027-04-03T00:00:00Z' },
      [{ until: '2027-04-01T00:00:00Z' }, { from: '2027-04-03T00:00:00Z', untilWoken: true }],
    ],
  ] as Array<[Record<string, string>, object[]]>)(
    '%o, which never scales up, sleeps until it is woken',
    (values, windows) => {
      const { specs, omitted } = imported([web(values)]);
      expect(specs[0]?.windows).toMatchObject(windows.map((window) => ({ ...window, atMost: 0 })));
      expect([specs[0]?.windows.filter(({ untilWoken }) => untilWoken).length, omitted]).toEqual([1, []]);
    },
  );

  test('a span that Python never matches is named, although the rest is carried over', () => {
    const source = web({ uptime: 'Mon-Sun 00:00-09:00 UTC,Mon-Sun 10:00-00:00 UTC' });
    expect(imported([source], { downscaler: 'py' }).omitted).toEqual([
      expect.stringContaining('downscaler/uptime: "Mon-Sun 10:00-00:00 UTC" never matches'),
    ]);
    expect(imported([source], { downscaler: 'go' }).omitted).toEqual([]);
  });

  test('the defaults cover every namespace but the system', () => {
    const objects = [annotated('Namespace', 'shop'), annotated('Namespace', 'kube-system')];
    expect(imported(objects, { defaultUptime: 'Mon-Fri 07:30-20:30', defaultTimeZone: 'UTC' }).names).toEqual(['shop']);
  });

  test.each([
    ['Deployment', { 'downtime-replicas': '2' }, { atMost: 2 }],
    ['Deployment', { 'downscale-replicas': '1' }, { atMost: 1 }],
    ['CronJob', { 'downtime-replicas': '2' }, { atMost: 0 }],
    ['DaemonSet', {}, { atMost: 0 }],
    ['PodDisruptionBudget', { 'downtime-replicas': '50%' }, { atMost: 0 }],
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

  test('a season is one window each year, whatever the length of its February', () => {
    const { specs, omitted } = imported([scaledObject([{ start: '0 0 1 12 *', end: '0 0 15 3 *' }])]);
    const instants = [
      '2027-11-30T22:59Z',
      '2027-11-30T23:00Z',
      '2028-03-14T22:59Z',
      '2028-03-14T23:00Z',
      '2029-03-14T23:00Z',
    ];
    expect(heldAt(specs[0], instants.map(Date.parse))).toEqual([false, true, true, false, false]);
    expect(omitted).toEqual([expect.stringContaining('--max-hold')]);
  });

  test('a trigger that asks for 0 is no floor', () => {
    const { specs, omitted } = imported([
      scaledObject([{}, { start: '0 18 * * *', end: '0 8 * * *', desiredReplicas: 0 }]),
    ]);
    expect(specs[0]?.windows).toMatchObject([{ name: 'cron-1' }]);
    expect(omitted).toEqual([expect.stringContaining('cron-2 asks for 0 replicas')]);
  });

  test('a ScaledJob that rolls out gradually gets the floor', () => {
    const job = {
      ...scaledObject([{}], { scaleTargetRef: undefined, rollout: { strategy: 'gradual' } }),
      kind: 'ScaledJob',
    };
    expect(imported([job])).toMatchObject({ specs: [{ targets: [named('web', 'ScaledJob')] }], omitted: [] });
  });

  test('dates stay cron, steps are spelt out, and each zone has its policy', () => {
    const triggers = [
      { start: '0 22 1 * *', end: '30 3 2 * *' },
      { start: '0 0/12 * * *', end: '0 1/12 * * *', timezone: 'Asia/Tokyo' },
    ];
    expect(imported([scaledObject(triggers)]).specs).toMatchObject([
      { timeZone: 'Europe/Berlin', windows: [{ cron: '0 22 1 * *', untilCron: '30 3 2 * *' }] },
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

  test('a name is left out of its own kind, and new workloads follow', () => {
    const info = sleepInfo({ excludeRef: [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }] });
    const { specs, omitted } = imported([info]);
    expect(specs[0]?.targets).toEqual([
      { namespace: 'shop', kind: 'Deployment', exclude: ['web'] },
      { namespace: 'shop', kind: 'StatefulSet' },
    ]);
    expect(omitted).toEqual([]);
  });

  test('with no wakeUpAt, it sleeps until it is woken', () => {
    expect(imported([sleepInfo({ wakeUpAt: undefined })]).specs[0]?.windows).toEqual([
      { name: 'sleep', during: 'Mon-Fri 20:00-20:10', atMost: 0, untilWoken: true },
    ]);
  });

  test.each([
    ['apps', 'StatefulSet', '/spec/replicas', 0, []],
    ['argoproj.io', 'Rollout', '/spec/replicas', 0, ['Rollout.argoproj.io']],
    ['example.com', 'Cluster', '/spec/replicas', 0, ['Cluster.example.com']],
    ['keda.sh', 'ScaledObject', '/metadata/annotations/autoscaling.keda.sh~1paused-replicas', '0', ['ScaledObject']],
    [
      'postgresql.cnpg.io',
      'Cluster',
      '/metadata/annotations',
      { 'cnpg.io/hibernation': 'on' },
      ['Cluster.postgresql.cnpg.io'],
    ],
    ['apps', 'DaemonSet', '/spec/template/spec/nodeSelector', { nowhere: 'true' }, ['DaemonSet']],
    ['batch', 'Job', '/spec/suspend', true, ['Job']],
  ])('a patch of %s %s at %s is its sleep', (group, kind, path, value, added) => {
    const { specs, omitted } = imported([patched(group, kind, path, value)]);
    expect([specs[0]?.targets.map((target) => target.kind), omitted]).toEqual([
      ['Deployment', 'StatefulSet', ...added],
      [],
    ]);
  });
});

// Wednesday 24 March is the holiday. Each source has its workloads up at noon on other weekdays.
test.each([
  ['a daily trigger', scaledObject([{ start: '0 6 * * *', end: '0 23 * * *', timezone: 'UTC' }]), []],
  ['a trigger for the working week', scaledObject([{ start: '0 0 * * 1', end: '0 0 * * 6', timezone: 'UTC' }]), []],
  ['a daily SleepInfo', sleepInfo({ weekdays: '*' }), [{ atMost: 0 }]],
  ['downtime at weekends', web({ downtime: 'Sat-Sun 00:00-24:00 UTC' }), [{ atMost: 0 }]],
  ['downtime in the early morning', web({ downtime: 'Mon-Sun 01:00-05:00 UTC' }), [{ atMost: 0 }]],
])('a holiday takes that day from %s, and no other', (_, source, onHoliday) => {
  const [plain] = imported([source]).specs;
  const spec = { ...plain!, except: { dates: ['2027-03-24'] } };
  for (const time of ['03:00', '12:00', '23:30']) expect(asksAt(spec, `2027-03-24T${time}Z`)).toEqual(onHoliday);
  for (const day of ['23', '25', '26'].map((one) => `2027-03-${one}T12:00Z`))
    expect(asksAt(spec, day)).toEqual(asksAt(plain!, day));
});

test.each([
  ['EST', 'Etc/GMT+5', 1],
  ['mst', 'Etc/GMT+7', 1],
  ['EST5EDT', 'America/New_York', 0],
  ['Japan', 'Asia/Tokyo', 0],
  ['GB', 'Europe/London', 0],
  ['CET', 'CET', 0],
])('the zone %s of any scaler is %s', (zone, timeZone, warnings) => {
  const sources = [
    web({ uptime: `Mon-Fri 08:00-18:00 ${zone}` }),
    scaledObject([{ timezone: zone }]),
    sleepInfo({ timeZone: zone }),
  ];
  const omitted = Array.from({ length: warnings }, () => expect.stringContaining('has no summer time'));
  for (const source of sources) expect(imported([source])).toMatchObject({ specs: [{ timeZone }], omitted });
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
  [web({ downtime: 'always', 'downtime-replicas': '1' }), 'stay scaled down for good'],
  [web({ downtime: 'Fri-Fri 03:00-03:00 UTC' }), '"Fri-Fri 03:00-03:00 UTC" never matches, since its ends are equal'],
  [web({ downtime: '2027-05-02T00:00:00Z-2027-05-01T00:00:00Z' }), 'never matches'],
  [web({ uptime: '08:00-18:00 UTC' }), 'pass --default-week-frame'],
  [web({ uptime: 'Mon-Fri 08:00-18:00 BST' }), 'not a time zone'],
  [web({ uptime, 'downtime-replicas': '50%' }), 'only PodDisruptionBudgets'],
  [web({ uptime, 'downtime-replicas': 'two' }), 'not a whole number'],
  [web({ uptme: uptime }), 'Did you mean "uptime"?'],
  [web({ 'original-replicas': '3' }), 'no policy will bring it back'],
  [annotated('Service', 'web', { uptime }), 'cannot scale a Service'],
  [{ ...web({ uptime }), apiVersion: 'kafka.strimzi.io/v1', kind: 'Kafka' }, 'no field that stops a Kafka'],
  [annotated('HorizontalPodAutoscaler', 'web', { uptime }), 'downtime-replicas of 1 or more'],
  [annotated('Pod', 'web', { 'force-uptime': 'true' }), 'a pod cannot force uptime'],
  [{ ...web({}), metadata: { ...web({ uptime }).metadata, namespace: undefined } }, 'pass -n'],
  [scaledObject([{}, { start: '0 0 1,10 * *', end: '0 0 20 * *' }]), 'do not take turns'],
  [scaledObject([{ desiredReplicas: '0' }]), 'asks for 0 replicas'],
  [{ ...scaledObject([{}]), kind: 'ScaledJob' }, 'set rollout.strategy to gradual'],
  [scaledObject([{ desiredReplicas: 'ten' }]), 'desiredReplicas: must be a whole number'],
  [scaledObject([{}], { idleReplicaCount: 0, minReplicaCount: 2 }), 'idleReplicaCount'],
  [scaledObject([{}], { advanced: { scalingModifiers: { formula: 'a + b' } } }), 'formula'],
  [object('keda.sh/v1alpha1', 'ScaledJob', {}, { spec: { triggers: [{ type: 'cron' }] } }), 'ScaledJob'],
])('case %# gives no policy, and says why', (source, cause) => {
  expect(imported([source])).toMatchObject({ specs: [], omitted: [expect.stringContaining(cause)] });
});

test.each([
  [web({ uptime, 'grace-period': '600' }), 'grace-period has no counterpart'],
  [web({ uptime, 'exclude-until': '2029-01-01' }), '--max-hold'],
  [web({ uptime, 'original-replicas': '3', 'downscale-replicas': '1' }, { spec: { replicas: 2 } }), 'bring it back'],
  [patched('kafka.strimzi.io', 'KafkaNodePool', '/spec/replicas', 0), 'no field that stops a Kafka'],
  [patched('apps', 'Deployment', '/spec/replicas', 1), 'no sleep sets /spec/replicas so'],
  [patched('monitoring.coreos.com', 'Prometheus', '/spec/shards', 0), 'no sleep sets /spec/shards so'],
  [sleepInfo({ patches: [{ target: { kind: 'Cache' }, patch: '&a [*a' }] }), 'no list of add and replace operations'],
  [annotated('DaemonSet', 'web', { uptime, 'original-replicas': '1' }), 'no policy will bring it back'],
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
