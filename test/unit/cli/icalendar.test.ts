import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readHolidays } from '../../../src/adapters/files/icalendar.ts';
import { folderWith } from '../../support/policy-files.ts';

const event = (...lines) => ['BEGIN:VEVENT', 'UID:1', 'SUMMARY:Day off', ...lines, 'END:VEVENT'];
const calendar = (...lines) => ['BEGIN:VCALENDAR', 'VERSION:2.0', ...lines.flat(), 'END:VCALENDAR', ''].join('\r\n');
const read = (content, timeLimit = 60_000, events = {}) =>
  readHolidays(join(folderWith({ 'h.ics': content }), 'h.ics'), 'Europe/Berlin', Date.UTC(2027, 0, 1), {
    timeLimit,
    events,
  });

const MAY_DAY = 'DTSTART;VALUE=DATE:20270501';
const WINDOWS_ZONE = 'TZID="W. Europe Standard Time"';

test.each([
  ['one day', [event(MAY_DAY)], ['2027-05-01']],
  ['a date that is not marked as one', [event('DTSTART:20270501', 'DTEND:20270502')], ['2027-05-01']],
  ['an end on the day of the start', [event(MAY_DAY, 'DTEND;VALUE=DATE:20270501')], ['2027-05-01']],
  ['several days', [event(MAY_DAY, 'DTEND;VALUE=DATE:20270503')], ['2027-05-01', '2027-05-02']],
  ['a duration', [event(MAY_DAY, 'DURATION:P2D')], ['2027-05-01', '2027-05-02']],
  ['folded, padded and lower-case lines', [event('dtstart;value=da', ' te:2027', '\t0501 ', '')], ['2027-05-01']],
  ['a cancelled event', [event(MAY_DAY), event('DTSTART:20270601', 'STATUS:CANCELLED')], ['2027-05-01']],
  [
    'midnight to midnight',
    [event(`DTSTART;${WINDOWS_ZONE}:20270501T000000`, `DTEND;${WINDOWS_ZONE}:20270502T000000`)],
    ['2027-05-01'],
  ],
  [
    "Outlook's all-day mark in UTC",
    [event('DTSTART:20270430T230000Z', 'DTEND:20270501T230000Z', 'X-MICROSOFT-CDO-ALLDAYEVENT:TRUE')],
    ['2027-05-01'],
  ],
  [
    'EXDATE and RDATE',
    [event(MAY_DAY, 'RRULE:FREQ=YEARLY;COUNT=4', 'EXDATE;VALUE=DATE:20270501,20290501', 'RDATE;VALUE=DATE:20270704')],
    ['2027-07-04', '2028-05-01', '2030-05-01'],
  ],
  ['an end in UTC', [event(MAY_DAY, 'RRULE:FREQ=WEEKLY;UNTIL=20270507T220000Z')], ['2027-05-01', '2027-05-08']],
  [
    'the fourth Thursday',
    [event('DTSTART:20271125', 'RRULE:FREQ=YEARLY;COUNT=2;BYDAY=TH;BYMONTH=11;BYSETPOS=4')],
    ['2027-11-25', '2028-11-23'],
  ],
  [
    'the last Monday',
    [event('DTSTART:20270531', 'RRULE:FREQ=YEARLY;COUNT=2;BYDAY=-1MO;BYMONTH=5')],
    ['2027-05-31', '2028-05-29'],
  ],
  [
    '29 February by name',
    [event('DTSTART:20320229', 'RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29')],
    ['2032-02-29', '2036-02-29'],
  ],
  ['29 February', [event('DTSTART:20280229', 'RRULE:FREQ=YEARLY')], ['2028-02-29', '2032-02-29', '2036-02-29']],
  [
    'a moved and a cancelled occurrence',
    [
      event(MAY_DAY, 'RRULE:FREQ=YEARLY;COUNT=3'),
      event('RECURRENCE-ID;VALUE=DATE:20280501', 'DTSTART;VALUE=DATE:20280502'),
      event('RECURRENCE-ID;VALUE=DATE:20290501', 'DTSTART;VALUE=DATE:20290501', 'STATUS:CANCELLED'),
    ],
    ['2027-05-01', '2028-05-02'],
  ],
])('%s', async (_, events, dates) =>
  expect(await read(calendar(...events))).toEqual({ dates, workdays: [], warnings: [] }),
);

test('a rule without an end reaches from last year to ten years ahead', async () => {
  const { dates } = await read(calendar(event('DTSTART:19900501', 'RRULE:FREQ=YEARLY')));
  expect(dates).toEqual(['1990-05-01', ...Array.from({ length: 12 }, (_, index) => `${2026 + index}-05-01`)]);
});

test('calendars that were joined are all read', async () => {
  const { dates } = await read(`\ufeff${calendar(event(MAY_DAY))}\ufeff${calendar(event('DTSTART:20270601'))}`);
  expect(dates).toEqual(['2027-05-01', '2027-06-01']);
});

test('what may surprise is named, also across a fold inside a character', async () => {
  const timed = ['BEGIN:VEVENT', 'SUMMARY:B\xc3', ' \xbcro', 'DTSTART:20270501T090000Z', 'END:VEVENT'];
  const content = Buffer.from(calendar(timed, event('DTSTART:20200214', 'DESCRIPTION:Observance')), 'latin1');
  expect(await read(content)).toEqual({
    dates: ['2020-02-14'],
    workdays: [],
    warnings: [
      expect.stringContaining('1 event with a time of day, such as "Büro"'),
      expect.stringContaining('1 observance'),
      expect.stringContaining('no dates still to come'),
    ],
  });
});

test.each([
  ['<html>', 'is not an iCalendar file'],
  [calendar(event(MAY_DAY)).slice(0, -20), 'h.ics: '],
  [calendar(event()), 'event "Day off": has no DTSTART'],
  [calendar(event('DTSTART:20270230')), '"2027-02-30" is not in the calendar'],
  [calendar(event(MAY_DAY, 'DTEND:20270401')), 'ends before it starts'],
  [calendar(event(MAY_DAY, 'DTEND:21990101')), 'more than 5000 dates'],
  [calendar(event(MAY_DAY, 'RRULE:FREQ=SECONDLY')), 'must repeat daily'],
])('calendar %# is refused', async (content, message) => {
  await expect(read(content)).rejects.toMatchObject({
    type: 'InvalidInput',
    message: expect.stringContaining(message),
  });
});

test('a rule that matches no date does not hang', async () => {
  const never = calendar(event(MAY_DAY, 'RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30'));
  await expect(read(never, 50)).rejects.toThrow('takes too long to expand');
});

const day = (date, ...lines) => ['BEGIN:VEVENT', `DTSTART;VALUE=DATE:2027${date}`, ...lines, 'END:VEVENT'];
const MIXED = calendar(
  day('0501', 'SUMMARY:Labour Day (non-working day)', 'CATEGORIES:National,Public'),
  day('0508', 'SUMMARY:劳动节 补班'),
  day('0509', "SUMMARY:Mother's Day", 'DESCRIPTION:Observance\\nTo hide observances, go to the settings'),
);

test.each([
  [{}, ['01', '08', '09'], [], ['ignore: [Observance]', 'may be an extra working day, such as "劳动节 补班"']],
  [{ workdays: ['补班'], ignore: ['observance'] }, ['01'], ['08'], []],
  [{ holidays: ['PUBLIC'] }, ['01'], [], []],
  [{ holidays: ['labour'], workdays: ['make-up'] }, ['01'], [], ['no all-day event that events.workdays picks']],
])('%j picks the holidays %j and the working days %j', async (events, dates, workdays, warnings) => {
  const inMay = (days) => days.map((one) => `2027-05-${one}`);
  expect(await read(MIXED, undefined, events)).toEqual({
    dates: inMay(dates),
    workdays: inMay(workdays),
    warnings: warnings.map((text) => expect.stringContaining(text)),
  });
});
