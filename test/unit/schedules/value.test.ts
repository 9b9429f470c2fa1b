import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Evaluator } from '../../../src/domain/schedules/evaluator.ts';
import { scheduleOptionsSchema, valueOptionsSchema } from '../../../src/domain/schedules/options.ts';
import { parseSchedule } from '../../../src/domain/schedules/parse.ts';
import { changesOf, nextChangeOf, stateAt } from '../../../src/domain/schedules/value.ts';
import { describeProblem, validate } from '../../../src/domain/validate.ts';

const [MINUTE, DAY] = [60_000, 86_400_000];
const WEEK = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

const parse = (schedules, options = {}, spec = {}) =>
  parseSchedule({ schedules, ...spec }, valueOptionsSchema.parse(options));
const stateOn = (time, ...args) => stateAt(parse(...args).schedule, Date.parse(time));
const once = (more = {}) => ({
  type: 'OneTime',
  value: 100,
  date: '2027-01-04T12:00:00Z',
  durationMinutes: 60,
  ...more,
});
/** 2027-01-04 is a Monday. */
const mondays = (period, more = {}) => ({
  type: 'Repeating',
  value: 100,
  period: { days: ['Mon'], timezone: 'UTC', ...period },
  ...more,
});

test.each([
  ['11:49:59.999', 0, false],
  ['11:50:00', 0, true],
  ['11:51:00', 10, true],
  ['11:59:59.999', 90, true],
  ['12:00:00', 100, true],
  ['13:00:00', 100, true],
  ['13:00:00.001', 90, true],
  ['13:09:00', 10, true],
  ['13:09:59.999', 0, true],
  ['13:10:00', 0, false],
])('an hour from noon, at %s, is %d', (time, value, active) => {
  expect(stateOn(`2027-01-04T${time}Z`, [once()])).toMatchObject({ value, active });
});

test.each([
  ['the end date is later than the duration', '14:00', [once({ endDate: '2027-01-04T15:00:00Z' })], {}, {}, 100],
  ['the duration is later than the end date', '12:45', [once({ endDate: '2027-01-04T12:10:00Z' })], {}, {}, 100],
  [
    'the duration is later than the end time',
    '12:45',
    [mondays({ startTime: '12:00', endTime: '12:10' }, { durationMinutes: 60 })],
    {},
    {},
    100,
  ],
  ['an entry of no length still ramps', '12:05', [once({ durationMinutes: undefined })], {}, {}, 50],
  ['a window of 0 has no ramp', '13:00', [once()], {}, { scalingWindowDurationMinutes: 0 }, 0],
  [
    "the object's window beats the default",
    '11:30',
    [once()],
    { defaultWindow: '1m' },
    { scalingWindowDurationMinutes: 60 },
    50,
  ],
  ['the arithmetic is in floating point', '13:00', [once({ value: 61 })], { rampSteps: 7 }, {}, 60],
  [
    'a ramp can be above another entry',
    '11:55',
    [once(), once({ value: 30, date: '2027-01-04T11:30:00Z' })],
    {},
    {},
    50,
  ],
  ['a negative value is 0', '12:30', [once({ value: -5 })], {}, {}, 0],
  ['there are no entries', '12:30', [], {}, {}, 0],
  ['the end is far away', '23:00', [once({ endDate: '9999-12-31t23:59:59z' })], {}, {}, 100],
  [
    'an empty zone is the default',
    '11:00',
    [mondays({ startTime: '12:00', endTime: '12:30', timezone: '' })],
    {},
    {},
    100,
  ],
  [
    'a zone has an old name',
    '03:00',
    [mondays({ startTime: '12:00', endTime: '12:30', timezone: 'Japan' })],
    {},
    {},
    100,
  ],
  [
    "the weekday is the zone's",
    '20:00',
    [mondays({ days: ['Tue'], startTime: '05:00', endTime: '06:00', timezone: 'Asia/Tokyo' })],
    {},
    {},
    100,
  ],
])('%s', (_name, time, schedules, options, spec, value) => {
  expect(stateOn(`2027-01-04T${time}Z`, schedules, options, spec).value).toBe(value);
});

describe('midnight', () => {
  test.each([
    ['a duration runs past it', mondays({ startTime: '23:00' }, { durationMinutes: 120 }), '05T00:30', 100],
    ['an end before the start is on the next day', mondays({ startTime: '22:00', endTime: '02:00' }), '05T01:59', 100],
    ['that night does not begin a day early', mondays({ startTime: '22:00', endTime: '02:00' }), '04T01:00', 0],
    ['an end of 00:00 is the next one', mondays({ startTime: '22:00', endTime: '00:00' }), '04T23:59', 100],
    ['a ramp up begins before it', mondays({ startTime: '00:00', endTime: '01:00' }), '03T23:55', 50],
    ['a ramp down ends after it', mondays({ startTime: '23:00', endTime: '23:58' }), '05T00:03', 50],
    ['a duration passes several', mondays({ startTime: '08:00' }, { durationMinutes: 4 * 1440 }), '08T07:00', 100],
  ])('%s', (_name, entry, time, value) => {
    expect(stateOn(`2027-01-${time}Z`, [entry]).value).toBe(value);
  });
});

test.each([
  ['an end time is on the clock', { startTime: '22:00', endTime: '06:00' }, {}, 'Sat', '03-27T21:00 03-28T04:00'],
  ['a duration elapses', { startTime: '22:00' }, { durationMinutes: 480 }, 'Sat', '03-27T21:00 03-28T05:00'],
  ['a skipped start is the jump', { startTime: '02:30', endTime: '04:00' }, {}, 'Sun', '03-28T01:00 03-28T02:00'],
])('when the clocks change, %s', (_name, period, more, day, expected) => {
  const { schedule } = parse([mondays({ ...period, days: [day], timezone: 'Europe/Berlin' }, more)], {
    defaultWindow: '0',
  });
  const [, ...changes] = changesOf(schedule, Date.parse('2027-03-26'), Date.parse('2027-03-30'));
  expect(changes.map(({ at }) => new Date(at).toISOString().slice(5, 16)).join(' ')).toBe(expected);
});

describe('mistakes', () => {
  test.each([
    [{ type: 'OneTime', value: 1 }, 'spec.schedules[1].date: is required for a OneTime entry'],
    [{ type: 'Repeating', value: 1 }, 'spec.schedules[1].period: is required for a Repeating entry'],
    [mondays({ startTime: 'x10:00:30' }), 'period.startTime: "x10:00:30" is not a time'],
    [mondays({ startTime: '10:00', endTime: '24:00' }), 'period.endTime: "24:00" is not a time'],
    [mondays({ startTime: '10:00', days: ['mon'] }), /days\[0\]: "mon" is not one of.*Did you mean "?Mon/],
    [once({ date: '2027-01-04T12:00:00' }), 'date: "2027-01-04T12:00:00" is not a date'],
    [once({ endDate: '2027-02-30T12:00:00Z' }), 'endDate: "2027-02-30T12:00:00Z" is not a date'],
    [once({ durationMinutes: 2 ** 50 }), 'durationMinutes: must be at most 100 years'],
    [once({ value: 1.5 }), 'value: must be a whole number'],
  ])('%j fails the schedule', (entry, message) => {
    expect(() => parse([once(), entry])).toThrow(message);
  });

  test('a negative window fails the schedule', () => {
    expect(() => parse([], {}, { scalingWindowDurationMinutes: -1 })).toThrow(
      'scalingWindowDurationMinutes: must not be negative',
    );
  });

  test.each([
    [
      mondays({ startTime: '10:00', endTime: '11:00', timezone: 'Europe/Berlim' }),
      /"Europe\/Berlim" is not a time zone.*default/,
    ],
    [mondays({ startTime: '10:00', endTime: '11:00', timezone: 'BST' }), /"BST" is not a time zone/],
    [mondays({ startTime: '10:00', endTime: '11:00', days: [] }), /never applies/],
    [mondays({ startTime: '10:00', endTime: '10:00' }), /has no length/],
    [once({ endDate: '2027-01-03T12:00:00Z' }), /is before date/],
    [once({ value: -1 }), /counts as 0/],
  ])('%j draws a warning', (entry, message) => {
    expect(parse([entry]).warnings.map(describeProblem)).toEqual([expect.stringMatching(message)]);
  });

  test('an unknown zone means the default', () => {
    const entry = mondays({ startTime: '12:00', endTime: '12:30', timezone: 'Mars/Olympus' });
    expect(stateOn('2027-01-04T03:00Z', [entry], { defaultTimeZone: 'Asia/Tokyo' }).value).toBe(100);
  });

  test.each([
    { rampSteps: 0 },
    { rampSteps: 1.5 },
    { defaultWindow: '-1m' },
    { defaultTimeZone: 'Berlin' },
    { tolerance: 10 },
  ])('the option %j is refused', (options) =>
    expect(() => validate(scheduleOptionsSchema, options)).toThrow(Object.keys(options)[0]),
  );
});

describe('any schedule', () => {
  const FROM = Date.parse('2027-03-24');
  const clock = fc.nat(1439).map((minutes) => new Date(minutes * MINUTE).toISOString().slice(11, 16));
  const entryIn = (timezone) =>
    fc.record({
      type: fc.constant('Repeating'),
      value: fc.nat(500),
      durationMinutes: fc.oneof(fc.constant(0), fc.nat(200), fc.nat(12_000)),
      period: fc.record({ days: fc.subarray(WEEK), startTime: clock, endTime: clock, timezone }),
    });
  const specsIn = (...zones) =>
    fc.record({
      schedules: fc.array(entryIn(fc.constantFrom(...zones)), { maxLength: 3 }),
      window: fc.oneof(fc.nat(30), fc.nat(3000)),
      rampSteps: fc.integer({ min: 1, max: 12 }),
    });
  const scheduleOf = ({ schedules, window, rampSteps }) =>
    parse(schedules, { rampSteps }, { scalingWindowDurationMinutes: window }).schedule;
  const instants = fc.array(
    fc.nat(7 * 1440 - 1).map((minutes) => FROM + minutes * MINUTE),
    { minLength: 20 },
  );

  test('has the value of the highest of all its days, each taken as a one-time entry', () => {
    const spelledOut = ({ value, durationMinutes, period: { days, startTime, endTime } }) =>
      Array.from({ length: 30 }, (_, index) => new Date(FROM + (index - 14) * DAY))
        .filter((day) => days.includes(WEEK[day.getUTCDay()]))
        .map((day) => {
          const at = (time, later) => `${new Date(+day + (later ? DAY : 0)).toISOString().slice(0, 11)}${time}:00Z`;
          return {
            type: 'OneTime',
            value,
            durationMinutes,
            date: at(startTime, false),
            endDate: at(endTime, endTime < startTime),
          };
        });
    const property = fc.property(specsIn('UTC'), instants, (spec, times) => {
      const [repeating, model] = [spec, { ...spec, schedules: spec.schedules.flatMap(spelledOut) }].map(scheduleOf);
      for (const at of times)
        expect(stateAt(repeating, at)).toMatchObject({ ...stateAt(model, at), until: expect.any(Number) });
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test('changes exactly when it says that it will', () => {
    const property = fc.property(specsIn('Europe/Berlin', 'America/Havana', 'UTC'), instants, (spec, times) => {
      const schedule = scheduleOf(spec);
      const changes = [...changesOf(schedule, FROM, FROM + 7 * DAY)];
      for (const at of [...times, ...changes.slice(1).flatMap((change) => [change.at - 1, change.at])]) {
        const { value, active, until } = stateAt(schedule, at);
        expect(changes.findLast((change) => change.at <= at)).toMatchObject({ value, active });
        expect(until > at && until <= (changes.find((change) => change.at > at)?.at ?? Infinity)).toBe(true);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  test('finds the same next change as a walk through every week', () => {
    const always = mondays({ days: WEEK, startTime: '00:00' }, { value: 250, durationMinutes: 1440 });
    const oneTime = fc
      .record({ day: fc.integer({ min: -20, max: 40 }), days: fc.nat(30), value: fc.nat(500) })
      .map(({ day, days, value }) =>
        once({ value, date: new Date(FROM + day * DAY).toISOString(), durationMinutes: days * 1440 }),
      );
    const others = fc.array(fc.oneof(fc.constant(always), oneTime), { maxLength: 4 });
    const property = fc.property(specsIn('UTC'), fc.nat(1), others, (spec, repeating, more) => {
      const schedule = scheduleOf({ ...spec, schedules: [...spec.schedules.slice(0, repeating), ...more] });
      const [, next] = changesOf(schedule, FROM, FROM + 90 * DAY);
      expect(nextChangeOf(schedule, FROM)).toEqual(next);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

test('a remembered value follows the clock, forwards and back', () => {
  const evaluator = new Evaluator(valueOptionsSchema.parse({}));
  const object = { spec: { schedules: [once()] } };
  const values = ['11:00', '11:55', '12:30', '14:00', '12:30'].map(
    (time) => evaluator.evaluate(object, Date.parse(`2027-01-04T${time}Z`)).state.value,
  );
  expect(values).toEqual([0, 50, 100, 0, 100]);
});
