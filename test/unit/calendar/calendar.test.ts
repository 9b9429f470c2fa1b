import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { askedBy } from '../../../src/domain/calendar/asked.ts';
import { calendarAt, transitions } from '../../../src/domain/calendar/calendar.ts';
import { checkCalendar } from '../../../src/domain/calendar/check.ts';
import { parseCron } from '../../../src/domain/calendar/cron.ts';
import { parseDate, parseDateTime } from '../../../src/domain/calendar/wall-time.ts';
import { parseWeeklySpans } from '../../../src/domain/calendar/weekly.ts';
import { clockChanges, findZone, formatInstant, parseInstant } from '../../../src/domain/calendar/zone.ts';
import { DAY, HOUR, parseDuration } from '../../../src/domain/duration.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { parseSelector } from '../../../src/domain/selector.ts';
import { manifestWith } from '../../support/policy-files.ts';

const policyOf = (windows, spec) => parsePolicy(manifestWith(windows, spec));
const utc = (text) => Date.parse(`${text}Z`);
const short = (instant) => new Date(instant).toISOString().replace(/(:00)?\.000Z/, '');

/** The spans that start in the period, in UTC. */
function openings(window, from, to, spec) {
  const policy = policyOf([window], spec);
  checkCalendar(policy);
  return transitions(policy.spec, utc(from), utc(to)).flatMap(({ at, open }) =>
    open.map(({ until }) => `${short(at)} ${short(until)}`),
  );
}

describe('spans', () => {
  test.each([
    [
      'Mon-Fri 08:00-18:00',
      [
        'monday-FRIDAY 8:00 - 18:00',
        'Mon – Fri 8am–6pm',
        ' Mon to Fri  8 a.m. to 6:00 PM ',
        'weekdays\u00a008:00—18:00',
        'Mo-Fr, 08:00:00-18:00',
        'Mon,Tues, Wed Thurs.,Fri 8:00-18:00',
      ],
    ],
    ['Fri,Sat,Sun,Mon 00:00-24:00', ['Fri-Mon', 'Fri-Mon 00:00-00:00', 'Fri-Mon 12am-12am']],
    ['Mon-Sun 12:00-24:00', ['12pm-00:00', 'daily 12:00-12am', '１２：００-２４：００']],
    ['Fri 20:00 - Mon 08:00', ['Friday 8pm–Monday 8am', 'fri 20:00 to mon 8:00']],
    ['Sat 22:00-06:00', ['Sat 22:00 - Sun 06:00', 'Saturdays 10pm-6am']],
  ])('%s has other spellings', (clean, spellings) => {
    for (const typed of spellings) expect(parseWeeklySpans(typed), typed).toEqual(parseWeeklySpans(clean));
  });

  test.each([
    ['', /write it like/],
    ['9-5', /"9" is not a time of day/],
    ['8-6pm', /"8" is not a time of day/],
    ['13pm-14pm', /not a time of day/],
    ['08:60-09:00', /not a time of day/],
    ['08:00-24:01', /not a time of day/],
    ['24:00-06:00', /cannot start at 24:00/],
    ['Tue 09:00-9am', /same time/],
    ['Mon 08:00 - Mon 08:00', /same time/],
    ['Mon 00:00 - Sun 24:00', /same time/],
    ['Mon-Firday 08:00-09:00', /Did you mean "Friday"/],
    ['T 08:00-09:00', /not a day/],
    ['Mon-Wed-Fri', /not a range/],
    ['Mon,,Fri', /a day is missing/],
    ['08:00-12:00, 13:00-17:00', /as a list/],
    ['Mon-Fri 08:00-18:00 Europe/Berlin', /spec.timeZone/],
  ])('%j is refused', (text, message) => expect(() => parseWeeklySpans(text)).toThrow(message));
});

describe('zones and instants', () => {
  test.each([
    ['2027-07-01', 'Europe/Paris', '2027-06-30T22:00:00.000Z'],
    ['2027/7/1 6:30pm', 'Europe/Paris', '2027-07-01T16:30:00.000Z'],
    ['2027-07-01t09:00:05.123456', 'UTC', '2027-07-01T09:00:05.123Z'],
    ['2027-07-01T09:00-0330', 'Europe/Paris', '2027-07-01T12:30:00.000Z'],
    ['2027-07-01 09:00 UTC', 'Asia/Tokyo', '2027-07-01T09:00:00.000Z'],
    ['2027-07-01T24:00', 'Asia/Kathmandu', '2027-07-01T18:15:00.000Z'],
    ['2027-03-28T02:40', 'Europe/Paris', '2027-03-28T01:00:00.000Z'],
    ['2027-10-31T02:40', 'Europe/Paris', '2027-10-31T00:40:00.000Z'],
    ['2011-12-30T15:00', 'Pacific/Apia', '2011-12-30T10:00:00.000Z'],
  ])('%s in %s', (text, zone, instant) => expect(parseInstant(text, zone)).toBe(Date.parse(instant)));

  test.each([
    '01/02/2027',
    '2027-02-29',
    '2027-13-01',
    '2027-01-01T9',
    '2027-01-01T09:00+25:00',
    '9999-01-01',
    'tomorrow',
  ])('%s is not a time', (text) => expect(() => parseInstant(text, 'UTC')).toThrow(text));

  test('a zone is found in any letter case, and keeps its present name', () => {
    expect([' europe/PARIS', 'utc', 'Europe/Kyiv'].map(findZone)).toEqual(['Europe/Paris', 'UTC', 'Europe/Kyiv']);
  });

  test.each([
    ['Europe/Pariss', 'Did you mean "Europe/Paris"?'],
    ['new york', 'Did you mean "America/New_York"?'],
    ['BST', 'Use a name such as'],
    ['EST', 'Use a name such as'],
    ['+01:00', 'Use a name such as'],
  ])('%s is not a zone', (zone, hint) => expect(() => findZone(zone)).toThrow(hint));

  test('instants are shown on the local clock, with seconds only if there are any', () => {
    expect(formatInstant(utc('2027-01-03T23:30'), 'Europe/Paris')).toBe('Mon 2027-01-04 00:30');
    expect(formatInstant(utc('2027-01-04T03:00:05'), 'America/St_Johns')).toBe('Sun 2027-01-03 23:30:05');
  });

  test('clock changes are found to the millisecond', () => {
    expect(clockChanges(utc('2024-01-01T00:00'), utc('2025-01-01T00:00'), 'Australia/Lord_Howe')).toEqual([
      { at: utc('2024-04-06T15:00'), shift: -HOUR / 2 },
      { at: utc('2024-10-05T15:30'), shift: HOUR / 2 },
    ]);
  });
});

describe('windows', () => {
  test.each([
    [{ during: 'Tue 10:00:05-10:00:20' }, ['2028-02-01T10:00:05 2028-02-01T10:00:20'], '2028-02-08'],
    [{ during: ['Tue 08:00-12:00', 'Tue 12:00 - Wed 01:00'] }, ['2028-02-01T08:00 2028-02-02T01:00'], '2028-02-08'],
    [{ cron: '0 2 L * *', for: '3h' }, ['2028-02-29T02:00 2028-02-29T05:00'], '2028-03-05'],
    [{ cron: '30 9 * * tue#2', for: '1d' }, ['2028-02-08T09:30 2028-02-09T09:30'], '2028-03-05'],
    [{ cron: '0 0 * FEB FRI#L', for: '1h' }, ['2028-02-25T00:00 2028-02-25T01:00'], '2028-12-31'],
    [
      { cron: '0 0 2 * 4', for: '1h' },
      ['2028-02-02T00:00 2028-02-02T01:00', '2028-02-03T00:00 2028-02-03T01:00'],
      '2028-02-05',
    ],
    [{ cron: '* * * 3 *', for: '1m' }, ['2028-03-01T00:00 2028-04-01T00:00'], '2028-12-31'],
    [{ cron: '@yearly', for: '60d' }, ['2028-02-01T00:00 2028-03-01T00:00'], '2028-12-31'],
    [
      { from: '2028-02-03', until: '2028-02-04T09:00+01:00', lead: '1h' },
      ['2028-02-02T23:00 2028-02-04T08:00'],
      '2028-12-31',
    ],
    [{ outside: 'Mon-Sun', except: { dates: ['2028-05-01'] } }, ['2028-05-01T00:00 2028-05-02T00:00'], '2031-01-01'],
  ])('%j', (window, spans, to) => expect(openings(window, '2028-02-01T00:00', `${to}T00:00`)).toEqual(spans));

  test("a window's dates add to the policy's, and neither drops a one-off window", () => {
    const period = ['2028-02-01T00:00', '2028-02-04T00:00', { except: { dates: ['2028-02-01'] } }];
    expect(openings({ during: '23:00-01:00', except: { dates: ['2028-01-31', '2028-02-03'] } }, ...period)).toEqual([
      '2028-02-02T23:00 2028-02-03T01:00',
    ]);
    expect(openings({ from: '2028-02-01T09:00', until: '2028-02-01T10:00' }, ...period)).toHaveLength(1);
  });

  test('a lead opens the floor early, but not the ceiling beside it', () => {
    const { spec } = policyOf([{ during: '09:00-10:00', atLeast: 4, atMost: 6, raiseMax: true, lead: '10m' }]);
    const until = utc('2028-02-01T10:00');
    expect(calendarAt(spec, utc('2028-02-01T08:50'))).toEqual({
      open: [{ name: 'w0', until, ask: { atLeast: 4, raiseMax: true } }],
      nextChange: utc('2028-02-01T09:00'),
    });
    expect(calendarAt(spec, utc('2028-02-01T09:00'))).toEqual({
      open: [{ name: 'w0', until, ask: { atLeast: 4, atMost: 6, raiseMax: true } }],
      nextChange: until,
    });
  });

  test('one window hands over to the next in a single change', () => {
    const { spec } = policyOf([{ during: '10:00-11:00' }, { during: '09:00-10:00' }]);
    const changes = transitions(spec, utc('2028-02-01T09:30'), utc('2028-02-01T11:00'));
    expect(changes.map(({ open }) => open.map(({ name }) => name))).toEqual([['w1'], ['w0']]);
  });

  test('the next change can be decades away, or never come', () => {
    const nextAfter = (window) => calendarAt(policyOf([window]).spec, utc('2028-03-01T00:00')).nextChange;
    expect(nextAfter({ cron: '0 0 * 2 MON#5', for: '1h' })).toBe(utc('2044-02-29T00:00'));
    expect(nextAfter({ from: '2020-01-01', until: '2020-01-02' })).toBeNull();
  });

  test('an every-minute rule over years is refused', () => {
    const { spec } = policyOf([{ cron: '* * * * *', for: '30s' }]);
    expect(() => transitions(spec, 0, 1500 * DAY)).toThrow(expect.objectContaining({ type: 'LimitExceeded' }));
  });

  test('a window that never closes is refused even if it was not checked', () => {
    expect(() => calendarAt(policyOf([{ during: 'Mon-Sun' }]).spec, 0)).toThrow('window "w0" never closes');
  });

  test.each([
    [{ during: ['Mon-Fri', 'Fri 20:00 - Mon 08:00'] }, 'during: the window never closes'],
    [{ during: '00:00-24:00', except: { dates: ['2030-01-01'] } }, 'during: the window never closes'],
    [{ outside: '03:00-03:30', lead: '30m' }, 'outside: the window never closes: with their lead'],
    [{ cron: '* * * * *', for: '1m' }, 'cron: the window never closes'],
    [{ cron: '*/2 * * * *', for: '1m', lead: '1m' }, 'cron: the window never closes'],
    [{ outside: ['06:00-18:00', '18:00-06:00'] }, 'outside: the window never opens'],
    [{ cron: '0 0 31 4 *', for: '1h' }, 'cron: the window never opens'],
    [{ from: '2027-01-02', until: '2027-01-01' }, 'until: must be later than from'],
    [{ from: '2027-03-28T02:10', until: '2027-03-28T02:50' }, 'until: must be later than from'],
  ])('%j fails the check', (window, message) => {
    const policy = policyOf([{ during: 'Mon' }, window], { timeZone: 'Europe/Paris' });
    expect(() => checkCalendar(policy)).toThrow(`spec.windows[1].${message}`);
  });
});

test.each([
  [[], { atLeast: null, atMost: null }],
  [[{ atLeast: 9 }, { atLeast: 40, atMost: 50 }, { atMost: 0 }], { atLeast: 40, atMost: 0 }],
  [[{ atLeast: '150%' }, { atLeast: '2x' }, { atLeast: 3 }], { atLeast: [3, '2x'], atMost: null }],
  [[{ atMost: '50%' }, { atMost: '0.25x' }], { atLeast: null, atMost: '0.25x' }],
  [[{ atMost: 0 }, { awake: true }], { atLeast: null, atMost: null }],
  [[{ atLeast: 9, ramp: { step: 1, of: 2 } }, { atLeast: 3 }], { atLeast: 9, atMost: null, ramp: { step: 1, of: 2 } }],
  [[{ atLeast: 9, ramp: { step: 1, of: 2 } }, { atLeast: 9 }], { atLeast: 9, atMost: null }],
])('%j ask %j together', (asks, together) => expect(askedBy(asks.map((ask) => ({ ask })))).toStrictEqual(together));

describe('any text gives a sound answer or a clear error', () => {
  const sound = {
    span: [
      parseWeeklySpans,
      ['Mon-Fri 08:00-18:00', 'Fri 8pm - Mon 8am'],
      (spans) =>
        spans.length > 0 &&
        spans.every(
          ({ weekday, start, end }) =>
            weekday >= 0 && weekday < 7 && start < DAY && start < end && end - start < 7 * DAY,
        ),
    ],
    duration: [parseDuration, ['1h30m', '2.5 days'], (length) => Number.isSafeInteger(length) && length >= 0],
    time: [
      parseDateTime,
      ['2027-11-26T09:00:00.5+01:00'],
      ({ wall, offset = 0 }) => Number.isSafeInteger(wall - offset),
    ],
    date: [parseDate, ['2027-11-26'], (wall) => wall % DAY === 0],
    cron: [
      parseCron,
      ['*/5 1-3 L JAN mon#2', '0 0 15W * 5L'],
      ({ times, firesOn }) => times.length > 0 && times.every((time) => time < DAY) && typeof firesOn(0) === 'boolean',
    ],
    selector: [
      parseSelector,
      ['a.b/c=d,e notin (f,g),!h'],
      (selector) => selector.every(({ key }) => /^[\w./-]+$/.test(key)),
    ],
  };
  const piece = fc.oneof(
    fc.constantFrom('', ...'0129 -:,.*/#LW()!=+?@'.split(''), '24', 'pm', 'Sun', '1e9'),
    fc.string({ unit: 'binary', maxLength: 2 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(30), fc.nat(2), piece), { maxLength: 4 });

  test.each(Object.keys(sound))('%s', (name) => {
    const [parse, samples, isSound] = sound[name];
    const property = fc.property(fc.constantFrom(...samples), edits, (sample, changes) => {
      const text = changes.reduce((sofar, [at, cut, put]) => sofar.slice(0, at) + put + sofar.slice(at + cut), sample);
      let parsed;
      try {
        parsed = parse(text);
      } catch (error) {
        return error.type === 'InvalidInput';
      }
      return isSound(parsed);
    });
    fc.assert(property, { seed: 7, numRuns: 600 });
  });
});

describe('an extra working day', () => {
  // A Saturday.
  const except = { workdays: ['2027-10-09'] };
  const TWO_NIGHTS = ['2027-10-08T20:00 2027-10-09T08:00', '2027-10-09T20:00 2027-10-11T08:00'];

  test.each([
    [{ outside: 'Mon-Fri 08:00-20:00' }, TWO_NIGHTS],
    [{ during: ['Mon-Thu 20:00-08:00', 'Fri 20:00 - Mon 08:00'] }, TWO_NIGHTS],
    [{ cron: '0 20 * * 1-5', untilCron: '0 8 * * 1-5' }, TWO_NIGHTS],
    [{ during: 'Sat 10:00-14:00' }, []],
    [{ cron: '0 9 * * MON-FRI', for: '1h' }, ['2027-10-09T09:00 2027-10-09T10:00']],
    [{ cron: '0 9 9 10 *', for: '1h' }, ['2027-10-09T09:00 2027-10-09T10:00']],
  ])('opens %j as on a Wednesday', (when, expected) => {
    const window = { name: 'w', ...when, atMost: 0 };
    expect(openings(window, '2027-10-08T12:00', '2027-10-11T00:00', { timeZone: 'UTC', except })).toEqual(expected);
  });

  test('is no holiday, whichever list has it', () => {
    const window = { name: 'w', during: '09:00-10:00', atLeast: 2, except: { workdays: ['2027-10-08'] } };
    const spec = { timeZone: 'UTC', except: { dates: ['2027-10-07', '2027-10-08'] } };
    expect(openings(window, '2027-10-07T00:00', '2027-10-09T00:00', spec)).toEqual([
      '2027-10-08T09:00 2027-10-08T10:00',
    ]);
  });

  test('looks the same from whatever instant it is asked about', () => {
    const windows = [{ name: 'w', during: ['Mon-Thu 20:00-08:00', 'Fri 20:00 - Mon 08:00'], atMost: 0 }];
    const { spec } = policyOf(windows, {
      timeZone: 'Europe/Berlin',
      except: { workdays: ['2027-10-30', '2027-10-31'] },
    });
    const start = utc('2027-10-28T00:00');
    const changes = transitions(spec, start, start + 7 * DAY);
    for (let now = start; now < start + 6 * DAY; now += HOUR)
      expect(calendarAt(spec, now).open).toEqual(changes.findLast(({ at }) => at <= now)!.open);
  });
});

describe('untilCron', () => {
  const between = (cron, untilCron) => ({ name: 'w', cron, untilCron, atLeast: 2 });

  test('closes by the local clock, and is found open from the middle of a season', () => {
    const spec = { timeZone: 'Europe/Berlin' };
    expect(openings(between('0 0 1 11 *', '0 0 1 5 *'), '2028-02-01T00:00', '2029-01-01T00:00', spec)).toEqual([
      '2028-02-01T00:00 2028-04-30T22:00',
      '2028-10-31T23:00 2029-04-30T22:00',
    ]);
  });

  test.each([
    ['0 0 1 1 *', '0 0 30 2 *'],
    ['0 8 * * *', '0 8 * * *'],
  ])('%s to %s is refused, since it never closes', (cron, untilCron) => {
    expect(() => checkCalendar(policyOf([between(cron, untilCron)]))).toThrow('untilCron: the window never closes');
  });
});
