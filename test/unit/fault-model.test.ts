// The fault suite proves little unless each check of its model can fail.
import { describe, expect, test } from 'vitest';
import { type Ids, wrongIds } from '../chaos/agents.ts';
import type { Workload } from '../chaos/fleet.ts';
import { wrongCalls } from '../chaos/model/calls.ts';
import { History } from '../chaos/model/history.ts';
import { leadsOf } from '../chaos/model/leads.ts';
import { Model } from '../chaos/model/model.ts';
import { orderOf } from '../chaos/model/order.ts';
import type { Version } from '../chaos/witness.ts';

const HELD = { label: 'held' };
const SERVING = { ready: 4, isObserved: true, isRolledOut: true };

let lastVersion = 0;
const versionOf = (key: string, size: Version['size'], rest = {}): Version => ({
  key,
  uid: '1',
  resourceVersion: ++lastVersion,
  size,
  pods: SERVING,
  traces: [],
  sizeOwners: [],
  ...rest,
});

/** The workload `web` of 4 replicas, and a policy that asks this from second 10 to second 20. */
function modelOf(ask, { scaler, request, ...rest }: Partial<Workload> & { request?: object } = {}) {
  const web: Workload = {
    kind: 'Deployment',
    cluster: 'east',
    namespace: 'shop',
    name: 'web',
    team: 'a',
    image: 1,
    scaler,
    ...rest,
  };
  const scalerKey = `web/${scaler?.type ?? 'hpa'}`;
  const latest = new Map([['web', versionOf('web', web.kind === 'CronJob' ? { suspend: 0 } : { replicas: 4 })]]);
  if (scaler) latest.set(scalerKey, versionOf(scalerKey, { min: scaler.min, max: scaler.max }, { scales: 'web' }));
  const model = new Model([web], latest);
  const requests = [{ ask, names: ['web'], from: 10_000, until: 20_000, ...request }];
  const owner = { id: 'policy/p', requests, current: requests, sentAt: 0, answeredAt: 0 };
  model.owners.push(owner);

  function see(version: Version, at: number) {
    const before = latest.get(version.key);
    latest.set(version.key, version);
    model.saw(before, version, at);
    return version;
  }
  return {
    model,
    owner,
    workload: (replicas: number, more = {}, at = 15_000) => see(versionOf('web', { replicas }, more), at),
    cronJob: (suspend: number, at: number) => see(versionOf('web', { suspend }), at),
    scaler: (size: Version['size'], at = 15_000) => see(versionOf(scalerKey, size, { scales: 'web' }), at),
    /** Those of these sizes at which it would not count as stranded. */
    allowed: (...sizes: number[]) =>
      sizes.filter((replicas) => latest.set('web', versionOf('web', { replicas })) && model.stranded().length === 0),
  };
}

const HPA = { type: 'hpa', min: 2, max: 9 } as const;
const KEDA = { type: 'keda', min: 2, max: 9 } as const;
const problemsOf = (violations: Array<{ problem: string }>) => violations.map(({ problem }) => problem);

describe('after the last hold', () => {
  test.each([
    ['scale', 0, 1, 4],
    ['deploy', 0, 12, 12],
    ['scale', 40, 60, 60],
    ['deploy', 40, 40, 4],
    ['scale', 40, 0, 0],
  ] as const)('after a %s from a held %i to %i, only %i is right', (how, held, to, afterwards) => {
    const { model, workload, allowed } = modelOf({ atMost: 0 });
    model.wrote(how, workload(held, HELD), { replicas: to });
    expect(allowed(0, 1, 4, 12, 40, 60)).toEqual([afterwards]);
  });

  test('a scale to zero during a wake leaves the baseline', () => {
    const { model, workload, allowed } = modelOf({ atMost: 0 });
    model.wrote('scale', workload(4, { ...HELD, ledger: '{"atMost":0},{"awake":true}' }), { replicas: 0 });
    expect(allowed(0, 4)).toEqual([4]);
  });

  test('a permanent size is optional until it is confirmed', () => {
    const { model, allowed } = modelOf({ atMost: 0 });
    const confirm = model.mayBecomeBaseline('web', { replicas: 6 });
    expect(allowed(4, 5, 6)).toEqual([4, 6]);
    confirm();
    expect(allowed(4, 5, 6)).toEqual([6]);
  });

  test('a trace is found', () => {
    const { model, workload } = modelOf({ atMost: 0 });
    workload(4, { traces: ['field manager kubetide'] });
    expect(model.stranded()).toEqual([{ name: 'web', problem: 'web has the field manager kubetide' }]);
  });

  test('a workload that KEDA leaves at zero is found, and so is a pause', () => {
    const { model, workload, scaler } = modelOf({ atMost: 0 }, { scaler: KEDA });
    workload(0);
    scaler({ min: 2, max: 9, paused: 0 });
    expect(problemsOf(model.stranded())).toEqual(['web is still asleep', 'web/keda is still paused']);
  });

  test('a CronJob that stays suspended is found', () => {
    const { model, cronJob } = modelOf({ atMost: 0 }, { kind: 'CronJob' });
    cronJob(1, 15_000);
    expect(problemsOf(model.stranded())).toEqual(['web has suspend 1, not 0']);
  });

  test.each([
    [false, 4, 0],
    [false, 3, 1],
    [true, 3, 0],
    [true, 0, 1],
  ])('with a stalled rollout %s, %i of 4 Ready pods make %i violations', (isStalled, ready, count) => {
    const { model, workload } = modelOf({ atMost: 0 });
    if (isStalled) model.stalledRollouts.add('web');
    workload(4, { pods: { ...SERVING, ready } });
    expect(model.unready()).toHaveLength(count);
  });

  test('a stalled rollout needs no Ready pod once the workload is back at a size of 0', () => {
    const { model, workload } = modelOf({ atLeast: 4 });
    model.stalledRollouts.add('web');
    workload(0, { pods: { ...SERVING, ready: 0 } });
    expect(model.unready()).toEqual([]);
  });
});

describe('when a scaler leaves', () => {
  test.each([
    ['on a sleeper', 0, [4, 5]],
    ['on a workload that is awake', 4, [5]],
  ])('its last write %s decides the size that stays', (_, held, sizes) => {
    const own = { min: 5, max: 5 };
    const { model, workload, scaler, allowed } = modelOf({ atMost: 0 }, { scaler: { ...HPA, ...own } });
    workload(held, HELD);
    model.lostScaler({ own, scaler: scaler(own), workload: workload(5, HELD) });
    expect(allowed(0, 4, 5, 6)).toEqual(sizes);
  });

  test.each([
    ['raised', { min: 7, max: 9 }, 7],
    ['lowered', { min: 2, max: 2 }, 2],
  ])('a size that a hold %s goes back', (_, bounds, size) => {
    const { model, workload, scaler, allowed } = modelOf({ atLeast: 7 }, { scaler: HPA });
    const held = scaler(bounds);
    workload(4, HELD);
    model.lostScaler({ own: HPA, scaler: held, workload: workload(size, HELD) });
    expect(allowed(0, 2, 4, 7)).toEqual([4]);
  });

  test.each([
    ['throughout', HELD, [4]],
    ['no longer', {}, [4, 7]],
  ])('a visitor leaves a workload that is held %s at its baseline', (_, label, sizes) => {
    const { model, workload, scaler, allowed } = modelOf({ atLeast: 7 });
    workload(7, HELD);
    const visitor = scaler({ min: 1, max: 20 });
    model.lostScaler({
      visit: { baseline: 4, from: visitor.resourceVersion },
      scaler: visitor,
      workload: workload(7, label),
    });
    expect(allowed(0, 4, 7)).toEqual(sizes);
  });
});

describe('while holds stand', () => {
  test.each([
    [{ atMost: 0 }, 0, 15_000, 0],
    [{ atMost: 0 }, 0, 9000, 1],
    [{ atMost: 0 }, 0, 26_000, 1],
    [{ atMost: 1 }, 0, 15_000, 1],
    [{ atLeast: '2x' }, 8, 15_000, 0],
    [{ atLeast: '2x' }, 16, 15_000, 1],
    [{ atLeast: 10, ramp: { steps: 3 } }, 6, 11_000, 0],
    [{ atLeast: 10, ramp: { steps: 3 } }, 8, 11_000, 1],
    [{ atLeast: 10, ramp: { steps: 3 } }, 8, 13_000, 0],
  ])('with %j, a size of %i at %i ms counts as %i unasked', (ask, size, at, unasked) => {
    const { model, workload } = modelOf(ask);
    workload(size, {}, at);
    expect(model.unasked).toHaveLength(unasked);
  });

  test('a pause of KEDA and a suspension must be asked for too', () => {
    const [keda, cron] = [modelOf({ atMost: 0 }, { scaler: KEDA }), modelOf({ atMost: 0 }, { kind: 'CronJob' })];
    keda.scaler({ min: 2, max: 9, paused: 0 }, 9000);
    cron.cronJob(1, 9000);
    expect([keda.model.unasked.length, cron.model.unasked.length]).toEqual([1, 1]);
  });

  test.each([
    ['a policy', { atMost: 0 }, {}, true, 1],
    ['a policy that allows it', { atMost: 0 }, { ignoresRollouts: true }, true, 0],
    ['a resize', { resize: { min: 0, max: 0 } }, {}, true, 0],
    ['a policy before the controller has shown it', { atMost: 0 }, {}, false, 0],
  ])('a stalled rollout that is stopped by %s is judged', (_, ask, request, isObserved, count) => {
    const { model, workload } = modelOf(ask, { request });
    model.stalledRollouts.add('web');
    workload(4, { pods: { ready: 3, isObserved, isRolledOut: false } });
    workload(0, HELD);
    expect(model.unasked).toHaveLength(count);
  });

  test.each([
    [4, 0],
    [2, 1],
  ])('a sleeper of 4 that wakes at %i under its HPA makes %i violations', (size, count) => {
    const { model, workload } = modelOf({ atMost: 0 }, { scaler: HPA });
    workload(0, HELD);
    workload(size, { label: 'awake' });
    expect(model.wakeSizes()).toMatchObject({ checked: 1, wrong: { length: count } });
  });

  test('a resize that comes back after an edit is found', () => {
    const { model, owner, scaler } = modelOf({ resize: { max: 120 } }, { scaler: HPA });
    scaler({ min: 2, max: 120 });
    model.endedResize('web', scaler({ min: 2, max: 900 }), owner);
    expect(model.endedResizes().wrong).toEqual([]);
    scaler({ min: 2, max: 120 });
    expect(model.endedResizes().wrong).toHaveLength(1);
  });

  test('a wrong held size is found', () => {
    const { model } = modelOf({ atLeast: '2x' });
    expect(model.heldSizes(15_000).wrong).toEqual([{ name: 'web', problem: 'is held at 4, not 8' }]);
  });

  test('a sleeper whose ScaledObject is not paused is found', () => {
    const { model, workload } = modelOf({ atMost: 0 }, { scaler: KEDA });
    workload(0, HELD);
    expect(problemsOf(model.heldSizes(15_000).wrong)).toEqual([expect.stringContaining('with its ScaledObject at')]);
  });

  test.each([
    ['api:0 db:0 db:2 db:ready api:2', []],
    ['api:0 db:0 db:2 api:2', ['api']],
    ['db:0 api:0', ['db']],
  ])('in the sequence %s, out of order are %j', (steps, names) => {
    const history = new History();
    for (const step of ['db:ready', 'api:ready', ...steps.split(' ')]) {
      const [name, state] = step.split(':');
      const pods = { ...SERVING, ready: state === 'ready' ? 2 : 0 };
      history.add(versionOf(name, { replicas: state === '0' ? 0 : 2 }, { pods }), 0);
    }
    expect(orderOf('db', 'api', history, Infinity).wrong.map(({ name }) => name)).toEqual(names);
  });
});

test.each([
  ['in', 1, 0],
  ['in', 0, 1],
  ['out', 1, 1],
  ['unknown', 0, 0],
  ['unknown', 2, 1],
] as const)("an agent's id that is %s, with %i pods, makes %i violations", (state, pods, count) => {
  const ids: Ids = new Map([['a', state]]);
  const hashes = Array.from({ length: pods }, () => '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8');
  expect(wrongIds('tenants', ids, hashes)).toHaveLength(count);
});

test.each([
  ['served', 1, 0],
  ['served', 0, 1],
  ['served', 2, 1],
  ['refused', 0, 0],
  ['refused', 1, 1],
  ['cut off', 1, 0],
  ['cut off', 2, 1],
] as const)(
  'a call that was %s, and reached the application %i times, makes %i violations',
  (outcome, times, count) => {
    const delivered = ['POST /call/10 1', ...Array.from({ length: times }, () => 'POST /call/1 1')];
    expect(wrongCalls('web', [{ path: '/call/1', outcome }], delivered)).toHaveLength(count);
  },
);

test.each([
  [21_000, Infinity, { checked: 1, early: 0, wrong: 0 }],
  [17_000, Infinity, { checked: 1, early: 1, wrong: 0 }],
  [16_000, Infinity, { checked: 1, early: 1, wrong: 1 }],
  [16_000, 15_000, { checked: 0, early: 0, wrong: 0 }],
])('a wake at %i from a sleep until 20000, whose policy is sure until %d, is %j', (wakeAt, until, expected) => {
  const history = new History();
  history.add(versionOf('db', { replicas: 2 }), 0);
  history.add(versionOf('db', { replicas: 0 }), 10_500);
  history.add(versionOf('db', { replicas: 2 }), wakeAt);
  const result = leadsOf('db', [{ from: 10_000, until: 20_000 }], history, { until, slack: 0 });
  expect({ ...result, wrong: result.wrong.length }).toEqual(expected);
});
