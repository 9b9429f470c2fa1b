// A sleep with no planned end, taken through the passes that its policy would make.
import { expect, test } from 'vitest';
import { calendarAt } from '../../../src/domain/calendar/calendar.ts';
import { DAY, HOUR } from '../../../src/domain/duration.ts';
import { decide } from '../../../src/domain/holds/decide.ts';
import { nextLookAt } from '../../../src/domain/holds/until-woken.ts';
import { nextSizeChange } from '../../../src/domain/inspect/forecast.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { policyClaim } from '../../../src/domain/policies/state.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { manifestWith } from '../../support/policy-files.ts';
import { Model, NOW, owner } from './model.ts';

// NOW is noon on a Monday.
const OFF = { name: 'off', during: 'Mon 13:00-14:00', atMost: 0, untilWoken: true };
const limits = settingsSchema.parse({});
const policyOf = (window) => parsePolicy(manifestWith([window], { timeZone: 'UTC' }));

/** The policy's pass, so many hours after NOW. Returns the replicas. */
function pass(model: Model, hours: number, { window = OFF, ...claimed } = {}) {
  const now = (model.now = NOW + hours * HOUR);
  const policy = policyOf(window);
  const evaluation = { open: calendarAt(policy.spec, now).open, next: null, placements: [], others: [], problems: [] };
  const claim = policyClaim('policy/p', { policy, applied: { at: '' } }, evaluation, [{ kinds: [] }], { now });
  const intent = { claim, owner: owner('policy/p'), limits, context: 'c', selected: {}, inDoubt: false, waits: {} };
  model.edit(decide({ workload: model.object }, { ...intent, ...claimed }, now, 'no'));
  return model.values.replicas;
}

function asleepPastItsWindow() {
  const model = new Model('workload', { replicas: 5 });
  expect([0, 1, 2].map((hours) => pass(model, hours))).toEqual([5, 0, 0]);
  return model;
}

test('outside its window it puts nothing to sleep, and holds nothing that was at zero', () => {
  const models = [5, 0].map((replicas) => new Model('workload', { replicas }));
  expect(models.map((model) => [pass(model, 3), model.writes])).toEqual([
    [5, 0],
    [0, 0],
  ]);
});

test('a wake ends it for good, and the next window starts it again', () => {
  const model = asleepPastItsWindow();
  model.hold('wake', { awake: true }, { until: NOW + 4 * HOUR });
  expect(pass(model, 3)).toBe(5);
  model.release('wake');
  expect([pass(model, 5), model.ledger, pass(model, 7 * 24 + 1)]).toEqual([5, undefined, 0]);
});

test('a wake also ends it on a workload that stays at zero', () => {
  const model = new Model('workload', { replicas: 0 });
  expect([pass(model, 1), pass(model, 2), model.ledger?.holds.length]).toEqual([0, 0, 1]);
  model.hold('wake', { awake: true }, { until: NOW + 4 * HOUR });
  pass(model, 3);
  model.release('wake');
  expect(model.ledger).toBeUndefined();
});

test('a wake that is over before the window closes does not end it', () => {
  const model = new Model('workload', { replicas: 5 });
  pass(model, 1);
  model.hold('wake', { awake: true }, { until: NOW + 1.5 * HOUR });
  expect(pass(model, 1.2)).toBe(5);
  model.release('wake');
  expect([pass(model, 1.5), pass(model, 2), pass(model, 30)]).toEqual([0, 0, 0]);
});

test('kubectl scale ends it, and the size that was kept comes back', () => {
  const model = asleepPastItsWindow();
  model.scale(1);
  expect([pass(model, 3), model.ledger]).toEqual([5, undefined]);
});

test('it costs no write until half of its lease is gone, which its owner wakes up for', () => {
  const model = asleepPastItsWindow();
  const window = { name: 'off', from: '2027-01-04T13:00', until: '2027-01-04T14:00', atMost: 0, untilWoken: true };
  const { writes } = model;
  while (model.now < NOW + 200 * DAY) {
    const [hold] = model.ledger!.holds;
    const look = nextLookAt(hold!, model.now);
    expect(look).toBeLessThan(hold!.until - DAY);
    expect(pass(model, (look - NOW) / HOUR, { window })).toBe(0);
  }
  expect(model.writes - writes).toBeLessThanOrEqual(5);
});

test('it outlasts a rollback, and a pass that could not read all of its targets', () => {
  const model = asleepPastItsWindow();
  model.rollBack();
  expect([pass(model, 3), pass(model, 4), pass(model, 5, { inDoubt: true })]).toEqual([0, 0, 0]);
  expect(model.ledger?.holds).toHaveLength(1);
});

test.each([
  ['the window no longer asks for it', { window: { ...OFF, untilWoken: false } }],
  ['the object leaves the selection', { selected: undefined }],
])('it ends when %s', (_, change) => {
  expect(pass(asleepPastItsWindow(), 3, change)).toBe(5);
});

test('explain predicts no waking', () => {
  const { object, now } = asleepPastItsWindow();
  const target = { group: { workload: object }, install: 'default', limits, duringRollout: [] };
  expect(nextSizeChange(target, [{ id: 'policy/p', spec: policyOf(OFF).spec }], now)).toBeNull();
});

test.each([{ atMost: 1 }, { atMost: '50%' }, { atLeast: 0 }, { lead: 'auto' }])('it cannot go with %j', (more) => {
  expect(() => policyOf({ ...OFF, ...more })).toThrow(/untilWoken/);
});
