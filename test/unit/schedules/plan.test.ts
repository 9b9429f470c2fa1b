import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Attempts } from '../../../src/domain/schedules/attempts.ts';
import { Evaluator } from '../../../src/domain/schedules/evaluator.ts';
import { listingOf } from '../../../src/domain/schedules/listing.ts';
import { valueOptionsSchema } from '../../../src/domain/schedules/options.ts';
import { overviewOf } from '../../../src/domain/schedules/overview.ts';
import { planTasks } from '../../../src/domain/schedules/plan.ts';
import { SCHEDULE_VIEWS, SCHEDULED_HPAS } from '../../../src/kube/schedules/views.ts';
import { deployment } from '../../support/manifests.ts';
import { hpaFor, schedule } from '../../support/schedules.ts';

const NOON = Date.parse('2027-01-04T12:00Z');
const OPTIONS = valueOptionsSchema.parse({});

const stored = (manifest, status) => ({
  ...manifest,
  metadata: { ...manifest.metadata, uid: 'u', resourceVersion: '1' },
  status,
});
const fromNoon = (value, name = 'lunch', namespace = 'shop') =>
  schedule(namespace, name, [{ type: 'OneTime', value, date: '2027-01-04T12:00:00Z', durationMinutes: 60 }], {
    scalingWindowDurationMinutes: 10,
  });
const hpaOn = (source, currentReplicas, options = {}) =>
  stored(hpaFor(deployment({ namespace: 'shop', name: 'web' }), source, { max: 1000, ...options }), {
    currentReplicas,
  });
const snapshotOf = (schedules, hpas) => ({
  schedules: schedules.map((each) => SCHEDULE_VIEWS[each.kind].project(stored(each, each.status))),
  hpas: hpas.flatMap((hpa) => SCHEDULED_HPAS.project(hpa) ?? []),
  unread: [],
});
const tasksFor = (schedules, hpas, now = NOON) =>
  planTasks(snapshotOf(schedules, hpas), new Evaluator(OPTIONS), 0.1, now).tasks;
const raisedTo = (...args) => tasksFor(...args).find(({ type }) => type === 'closeGap')?.demand.replicas;
const scaleUp = (behavior) => ({ spec: { behavior: { scaleUp: behavior } } });

test.each([
  ['a small gap', 1000, 93, {}, 100],
  ['exactly the tolerance', 1100, 100, {}, 110],
  ['just over the tolerance', 1101, 100, {}, undefined],
  ['no gap', 1000, 100, {}, undefined],
  ['a surplus', 1000, 104, {}, undefined],
  ['a gap that only rounding up makes wide', 205, 2, { averageValue: '100' }, 3],
  ['a target in thousandths', 21, 28, { averageValue: '700m' }, 30],
  ['a target with a suffix', 20_000, 19, { averageValue: '1k' }, 20],
  ['a target of zero', 1000, 95, { averageValue: '0' }, undefined],
  ["a gap beyond the HPA's maximum", 1000, 95, { max: 97 }, 97],
  ['an HPA at its maximum', 1000, 95, { max: 95 }, undefined],
  ['a sleeper', 1, 0, {}, undefined],
  ['an HPA that has not looked yet', 1000, undefined, {}, undefined],
  ["the HPA's own tolerance", 1000, 80, scaleUp({ tolerance: '250m' }), 100],
  ['a tolerance without bounds', 1000, 1, scaleUp({ tolerance: '1e305' }), 100],
  ['an HPA that may not scale up', 1000, 95, scaleUp({ selectPolicy: 'Disabled' }), undefined],
])('%s', (_name, value, current, options, expected) => {
  expect(raisedTo([fromNoon(value)], [hpaOn(fromNoon(value), current, options)])).toBe(expected);
});

test.each([
  [-5, 95, undefined],
  [-5, 48, 50],
  [65, 95, undefined],
  [65, 48, 50],
])('on a ramp, %d minutes after the start, %d pods become %s', (minutes, current, expected) => {
  expect(raisedTo([fromNoon(1000)], [hpaOn(fromNoon(1000), current)], NOON + minutes * 60_000)).toBe(expected);
});

test('the highest of several schedules decides, and a broken one does not count', () => {
  const sources = [
    fromNoon(960),
    fromNoon(1000, 'higher'),
    schedule('shop', 'broken', [{ type: 'OneTime', value: 9999 }]),
  ];
  const hpa = hpaOn(sources[0], 95);
  hpa.spec.metrics = sources.flatMap((source) => hpaOn(source, 95).spec.metrics);
  expect(raisedTo(sources, [hpa])).toBe(100);
});

test('a schedule of another namespace, kind or group is not the one that an HPA names', () => {
  const hpa = hpaOn(fromNoon(1000), 95);
  const clusterWide = schedule(undefined, 'lunch', fromNoon(1000).spec.schedules);
  expect(raisedTo([fromNoon(1000, 'lunch', 'other'), clusterWide], [hpa])).toBeUndefined();
  expect(raisedTo([fromNoon(1000)], [hpaOn({ ...fromNoon(1000), apiVersion: 'example.com/v1' }, 95)])).toBeUndefined();
  expect(raisedTo([clusterWide], [hpaOn(clusterWide, 95)])).toBe(100);
});

test("no size is lowered, woken or taken past the HPA's maximum", () => {
  const property = fc.property(fc.nat(600), fc.nat(60), fc.integer({ min: 1, max: 60 }), (value, current, max) => {
    const size = raisedTo([fromNoon(value)], [hpaOn(fromNoon(value), current, { max })]);
    return size === undefined || (current > 0 && size > current && size <= max);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  [undefined, -11, []],
  [undefined, -10, [true]],
  [true, 69, []],
  [true, 70, [false]],
])('a status of %s, %d minutes after the start, is written as %j', (active, minutes, writes) => {
  const tasks = tasksFor([{ ...fromNoon(0), status: { active } }], [], NOON + minutes * 60_000);
  expect(tasks.map((task) => task.active)).toEqual(writes);
});

test('a task is tried once, a failed one at growing intervals, and a closed gap gets a second look', () => {
  const planned = () => tasksFor([fromNoon(1000)], [hpaOn(fromNoon(1000), 95)]);
  const attempts = new Attempts();
  const [gap, status] = attempts.begin(planned(), 0);
  expect(attempts.begin(planned(), 1)).toEqual([]);
  attempts.succeeded(status, true, 0);
  const waits = Array.from({ length: 9 }, () => (attempts.failed(gap, 'refused', 0), attempts.nextDue() / 1000));
  expect(waits).toEqual([1, 2, 4, 8, 16, 32, 64, 120, 120]);
  expect([attempts.begin(planned(), 119_000), attempts.begin(planned(), 120_000)]).toEqual([[], [gap]]);

  attempts.succeeded(gap, true, 0);
  expect([attempts.nextDue(), attempts.failures()]).toEqual([30_000, []]);
  attempts.succeeded(gap, false, 30_000);
  expect(attempts.nextDue()).toBe(Infinity);
  attempts.begin([], 31_000);
  expect(attempts.begin(planned(), 32_000)).toHaveLength(2);
  attempts.succeeded(planned()[1], true, 32_000);
  expect(attempts.withoutRunning().begin(planned(), 32_000)).toEqual([gap]);
});

test('a listing has the next change, if any, and stays within its size', () => {
  const period = { days: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'], startTime: '00:00', timezone: 'UTC' };
  const always = schedule('shop', 'always', [{ type: 'Repeating', value: 7, durationMinutes: 1440, period }]);
  const { schedules } = listingOf(
    'one',
    snapshotOf([fromNoon(100), always], [hpaOn(always, 1)]),
    OPTIONS,
    NOON - 300_000,
  );
  expect(schedules).toMatchObject([
    { name: 'always', value: 7, nextChange: null, hpas: ['shop/web'] },
    { name: 'lunch', value: 50, nextChange: { at: '2027-01-04T11:56:00.000Z', value: 60 }, hpas: [] },
  ]);

  const many = Array.from({ length: 5000 }, (_, index) => schedule('shop', `${'x'.repeat(240)}${index}`, []));
  const listing = listingOf('one', snapshotOf(many, []), OPTIONS, NOON);
  expect([listing.truncated, JSON.stringify(listing).length < 2 ** 21]).toEqual([true, true]);
});

test('the overview names the next schedule to begin or end, and stays the same through a ramp', () => {
  const period = { days: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'], startTime: '00:00', timezone: 'UTC' };
  const always = schedule('shop', 'always', [{ type: 'Repeating', value: 7, durationMinutes: 1440, period }]);
  const snapshot = snapshotOf([always, fromNoon(100), schedule('shop', 'broken', [{ type: 'OneTime' }])], []);
  const evaluator = new Evaluator(OPTIONS);
  const nextAt = (minutes) => {
    const now = NOON + minutes * 60_000;
    const plan = planTasks(snapshot, evaluator, 0.1, now);
    return overviewOf({ snapshot, plan, attempts: new Attempts(), evaluator, now }).next;
  };
  const subject = 'ScalingSchedule shop/lunch';
  const begins = { subject, message: 'becomes active', at: '2027-01-04T11:50:00.000Z' };
  const ends = { subject, message: 'becomes inactive', at: '2027-01-04T13:10:00.000Z' };
  expect([-60, -10, -5, 65, 70].map(nextAt)).toEqual([begins, ends, ends, ends, undefined]);
});

test('a listing says how many replicas each HPA is asked for, and when that next changes', () => {
  const source = fromNoon(1000);
  const demandAt = (minutes, options) =>
    listingOf('prod', snapshotOf([source], [hpaOn(source, 1, options)]), OPTIONS, NOON + minutes * 60_000).schedules[0]
      .demands;
  // The ramp begins at 11:50 with a value of 0, and falls from 13:00, at first to more than the maximum needs.
  expect(demandAt(-30, {})).toEqual([
    { hpa: 'shop/web', replicas: 0, next: { at: '2027-01-04T11:51:00.000Z', replicas: 10 } },
  ]);
  expect(demandAt(30, { max: 75 })).toMatchObject([
    { replicas: 75, next: { at: '2027-01-04T13:02:00.001Z', replicas: 70 } },
  ]);
});
