// Imported calendars against each scaler's own rule, written out the slow way, over two weeks with a clock change.
import { Cron } from 'croner';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { annotated, heldAt, imported, NOW, scaledObject, sleepInfo } from '../../support/imports.ts';

const ZONE = 'Europe/Berlin';
const STEP = 30 * 60_000;
const RUNS = { seed: 7, numRuns: 30 };
const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

const FORMAT = { weekday: 'short', hour: '2-digit', minute: '2-digit' } as const;
const format = new Intl.DateTimeFormat('en-GB', { ...FORMAT, timeZone: ZONE });
const SAMPLES = Array.from({ length: 14 * 48 }, (_, index) => {
  const at = NOW + index * STEP;
  const [, day, time] = /(\w+),? (.*)/.exec(format.format(at))!;
  return { at, day: DAYS.indexOf(day!), time: time! };
});
const INSTANTS = SAMPLES.map(({ at }) => at);
type Sample = (typeof SAMPLES)[number];

const time = fc
  .integer({ min: 0, max: 48 })
  .map((half) => `${String(half >> 1).padStart(2, '0')}:${half % 2 ? 30 : '00'}`);
const span = fc.record({ first: fc.nat(6), last: fc.nat(6), start: time, end: time });
const spans = fc.array(span, { minLength: 1, maxLength: 3 });
type Span = typeof span extends fc.Arbitrary<infer Value> ? Value : never;

const written = (list: Span[]) =>
  list.map(({ first, last, start, end }) => `${DAYS[first]}-${DAYS[last]} ${start}-${end} ${ZONE}`).join(',');
const isIn = (list: Span[], { day, time: now }: Sample, dialect: string) =>
  list.some(
    ({ first, last, start, end }) =>
      (first <= last ? first <= day && day <= last : day >= first || day <= last) &&
      (dialect === 'go' && start > end ? now >= start || now < end : start <= now && now < end),
  );

/** The one thing that may be refused is a floor that never ends. */
function expectSame({ specs, omitted }: ReturnType<typeof imported>, expected: boolean[]) {
  if (omitted.some((line) => !line.includes('never matches'))) expect(expected).not.toContain(false);
  else expect(heldAt(specs[0], INSTANTS)).toEqual(expected);
}

test.each(['py', 'go'] as const)(
  'uptime, downtime, forcing and exclude-until mean what they do to %s',
  (downscaler) => {
    const property = fc.property(spans, spans, spans, fc.boolean(), fc.nat(300), (own, up, down, isUptime, steps) => {
      const until = NOW + steps * STEP;
      const objects = [
        annotated('Namespace', 'shop', { 'force-uptime': written(up) }),
        annotated('Deployment', 'web', {
          [isUptime ? 'uptime' : 'downtime']: written(own),
          ...(downscaler === 'py' && isUptime && { downtime: written(down) }),
          'exclude-until': new Date(until).toISOString(),
        }),
      ];
      const weekly = SAMPLES.map((sample) => {
        const isDown =
          isIn(own, sample, downscaler) !== isUptime || (downscaler === 'py' && isUptime && isIn(down, sample, 'py'));
        return isDown && !isIn(up, sample, downscaler);
      });
      const result = imported(objects, { downscaler, kinds: [] });
      expectSame(
        result,
        weekly.map((isDown, index) => isDown && INSTANTS[index]! >= until),
      );
    });
    fc.assert(property, RUNS);
  },
);

test.each([
  ['Europe/Berlin', 'Europe/London'],
  ['America/Los_Angeles', 'America/New_York'],
  ['Asia/Kolkata', 'UTC'],
  ['UTC', 'Asia/Tokyo'],
])('uptime in both %s and %s ends and begins by the clocks of each', (...zones) => {
  const year = Array.from({ length: 3600 }, (_, index) => NOW + index * 5 * STEP);
  const clocks = zones.map((timeZone) => new Intl.DateTimeFormat('en-GB', { ...FORMAT, timeZone }));
  const isUp = (at: number) => clocks.some((clock) => /^(Mon|Tue|Fri),? (0[4-9]|1[0-7])/.test(clock.format(at)));
  const uptime = zones.map((zone) => `Mon-Tue 04:00-18:00 ${zone},Fri-Fri 04:00-18:00 ${zone}`).join();
  const { specs } = imported([annotated('Deployment', 'web', { uptime })]);
  expect(heldAt(specs[0], year)).toEqual(year.map((at) => !isUp(at)));
});

test('a workload stays as the last period left it', () => {
  const property = fc.property(spans, spans, (down, up) => {
    let isDown = false;
    const follow = (samples: Sample[]) =>
      samples.map((sample) => {
        if (isIn(down, sample, 'go') !== isIn(up, sample, 'go')) isDown = isIn(down, sample, 'go');
        return isDown;
      });
    // The first week has no clock change, so it also stands for the one before.
    follow(SAMPLES.slice(0, 7 * 48));
    const objects = [
      annotated('Deployment', 'web', { 'downscale-period': written(down), 'upscale-period': written(up) }),
    ];
    const result = imported(objects, { downscaler: 'go' });
    // With no period that scales up, the sleep outlasts its window, which the calendar does not show.
    const isOneWay = !SAMPLES.some((sample) => isIn(up, sample, 'go'));
    expectSame(result, isOneWay ? SAMPLES.map((sample) => isIn(down, sample, 'go')) : follow(SAMPLES));
  });
  fc.assert(property, RUNS);
});

const weekdays = fc.constantFrom('*', '1-5', '0,6', '1', '5', '1,3,5', '0-4', '*/2');
const hour = fc.constantFrom('0', '6', '8', '12', '20', '23', '8,14');
const minute = fc.constantFrom('0', '30');
const firings = (pattern: string) =>
  new Cron(pattern, { timezone: ZONE }).nextRuns(90, new Date(NOW - 8 * 86_400_000)).map(Number);

test('a KEDA trigger is active while its next end comes no later than its next start', () => {
  const cron = fc.tuple(minute, hour, weekdays).map(([m, h, days]) => `${m} ${h} * * ${days}`);
  const property = fc.property(cron, cron, (start, end) => {
    const [starts, ends] = [firings(start), firings(end)];
    const expected = INSTANTS.map((at) => ends.find((next) => next > at)! <= starts.find((next) => next > at)!);
    expectSame(imported([scaledObject([{ start, end }])]), expected);
  });
  fc.assert(property, { ...RUNS, numRuns: 25 });
});

test('a SleepInfo sleeps from each sleepAt to the next wakeUpAt', () => {
  const property = fc.property(weekdays, hour, hour, (days, sleep, wake) => {
    const [sleeps, wakes] = [firings(`30 ${sleep} * * ${days}`), firings(`0 ${wake} * * ${days}`)];
    const expected = INSTANTS.map(
      (at) => sleeps.findLast((last) => last <= at)! > wakes.findLast((last) => last <= at)!,
    );
    expectSame(
      imported([sleepInfo({ weekdays: days, sleepAt: `${sleep}:30`, wakeUpAt: `${wake}:00`, timeZone: ZONE })]),
      expected,
    );
  });
  fc.assert(property, { ...RUNS, numRuns: 15 });
});
