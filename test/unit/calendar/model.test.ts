import fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { expect, test } from 'vitest';
import { calendarAt, transitions } from '../../../src/domain/calendar/calendar.ts';
import { checkCalendar } from '../../../src/domain/calendar/check.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { manifestWith } from '../../support/policy-files.ts';

// The model walks through time a minute at a time, and shares no code with the calendar. All its times are minutes.
const DAY = 1440;
const [BEFORE, COMPARED, AFTER] = [11 * DAY, 4 * DAY, 10 * DAY];
const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];

const CLOCK_CHANGES = [
  ['Europe/Berlin', '2024-01-01'],
  ['Europe/Berlin', '2024-07-01'],
  ['Australia/Lord_Howe', '2024-01-01'], // by half an hour
  ['Australia/Lord_Howe', '2024-07-01'],
  ['America/Santiago', '2023-01-01'], // from midnight back into the day before
  ['America/Santiago', '2023-07-01'], // midnight is skipped
  ['America/Havana', '2023-01-01'],
  ['America/Havana', '2023-07-01'], // midnight comes twice
  ['Africa/Casablanca', '2023-01-01'], // for Ramadan
  ['Africa/Casablanca', '2023-04-01'],
  ['Pacific/Chatham', '2024-01-01'], // at a quarter to
  ['Pacific/Chatham', '2024-07-01'],
  ['Antarctica/Troll', '2023-07-01'], // by two hours
  ['America/St_Johns', '2006-07-01'], // at 00:01
  ['Pacific/Apia', '2011-12-01'], // a whole Friday is skipped
];

/** The latest local time that the clock has shown by each minute. It jumps over skipped times and waits out repeated ones. */
function clockAround(zone, date) {
  const change = Temporal.PlainDate.from(date).toZonedDateTime(zone).getTimeZoneTransition('next');
  const [before, after] = [change.subtract({ minutes: 1 }), change].map((time) => time.offsetNanoseconds / 6e10);
  const changeAt = change.epochMilliseconds / 60_000;
  const origin = changeAt - BEFORE - COMPARED / 2;
  let latest = -Infinity;
  const reached = Array.from({ length: BEFORE + COMPARED + AFTER }, (_, index) => {
    latest = Math.max(latest, origin + index + (origin + index < changeAt ? before : after));
    return latest;
  });
  return { origin, reached, changeDay: Math.floor((changeAt + before) / DAY) };
}

const weekdayOf = (day) => (day + 3) % 7;
const clockText = (time) => `${Math.floor(time / 60)}:${String(time % 60).padStart(2, '0')}`;

function inWeeklySpan({ weekdays, start, length }, local, excepted) {
  for (let day = Math.floor((local - start) / DAY); day * DAY + start + length > local; day--) {
    if (weekdays.includes(weekdayOf(day)) && !excepted.includes(day)) return true;
  }
  return false;
}

function holdsEachMinute(rule, reached, excepted) {
  if (rule.form !== 'cron') {
    return reached.map(
      (local) => rule.spans.some((span) => inWeeklySpan(span, local, excepted)) === (rule.form === 'during'),
    );
  }
  let closesAt = 0;
  return reached.map((latest, index) => {
    for (let local = (reached[index - 1] ?? latest) + 1; local <= latest; local++) {
      const day = Math.floor(local / DAY);
      const fires = rule.minutes.includes(local % 60) && rule.hours.includes(Math.floor((local % DAY) / 60));
      if (fires && rule.weekdays.includes(weekdayOf(day)) && !excepted.includes(day)) closesAt = index + rule.length;
    }
    return index < closesAt;
  });
}

/** For each minute: nothing if closed, else the ramp's step (0 outside the lead) and the minute at which it closes. */
function model(holds, steps, stepLength) {
  const states = Array.from(holds, () => undefined);
  let [nextHolds, until] = [Infinity, Infinity];
  for (let index = holds.length - 1; index >= 0; index--) {
    if (holds[index]) nextHolds = index;
    const intoLead = steps * stepLength - (nextHolds - index);
    if (intoLead < 0) until = index;
    else states[index] = { step: holds[index] ? 0 : Math.floor(intoLead / stepLength) + 1, until };
  }
  return states;
}

const nearClockChanges = fc.integer({ min: -8, max: 16 }).map((quarter) => (quarter * 15 + DAY) % DAY);
const time = fc.oneof(nearClockChanges, nearClockChanges, fc.nat(DAY - 1));
const weekdays = fc.oneof(fc.constant([0, 1, 2, 3, 4, 5, 6]), fc.subarray([0, 1, 2, 3, 4, 5, 6], { minLength: 1 }));
const ends = fc.tuple(time, time).filter(([start, end]) => start !== end);
const span = fc.oneof(
  fc.tuple(weekdays, ends).map(([days, [start, end]]) => ({
    text: `${days.map((day) => DAYS[day]).join(',')} ${clockText(start)}-${clockText(end)}`,
    weekdays: days,
    start,
    length: (end - start + DAY) % DAY,
  })),
  fc.tuple(fc.nat(6), fc.nat(6), ends).map(([first, last, [start, end]]) => ({
    text: `${DAYS[first]} ${clockText(start)} - ${DAYS[last]} ${clockText(end)}`,
    weekdays: [first],
    start,
    length: ((last - first) * DAY + end - start + 7 * DAY) % (7 * DAY),
  })),
);
const rule = fc.oneof(
  fc.record({ form: fc.constantFrom('during', 'outside'), spans: fc.array(span, { minLength: 1, maxLength: 3 }) }),
  fc.record({
    form: fc.constant('cron'),
    minutes: fc.subarray([0, 1, 15, 30, 45], { minLength: 1 }),
    hours: fc.subarray([0, 1, 2, 3, 12, 23], { minLength: 1 }),
    weekdays,
    length: fc.constantFrom(1, 15, 40, 180, 1500),
  }),
);

function windowOf(rule, steps, stepLength) {
  const lead = steps > 0 && { lead: `${steps * stepLength}m`, ramp: { steps } };
  if (rule.form !== 'cron') return { [rule.form]: rule.spans.map(({ text }) => text), ...lead };
  return {
    cron: `${rule.minutes} ${rule.hours} * * ${rule.weekdays.map((day) => DAYS[day])}`,
    for: `${rule.length}m`,
    ...lead,
  };
}

function passesCheck(policy) {
  try {
    checkCalendar(policy);
    return true;
  } catch (error) {
    expect(error.message).toMatch(/never (opens|closes)/);
    return false;
  }
}

test.each(CLOCK_CHANGES)('the calendar agrees with the model in %s, at the first change after %s', (timeZone, date) => {
  const { origin, reached, changeDay } = clockAround(timeZone, date);
  const instant = (index) => (origin + index) * 60_000;
  const holidays = fc.uniqueArray(fc.integer({ min: changeDay - 3, max: changeDay + 3 }), { maxLength: 2 });
  const property = fc.property(
    rule,
    holidays,
    fc.nat(3),
    fc.constantFrom(5, 50),
    fc.nat(COMPARED - 1),
    (rule, excepted, steps, stepLength, probe) => {
      const dates = excepted.map((day) => new Date(day * DAY * 60_000).toISOString().slice(0, 10));
      const policy = parsePolicy(manifestWith([windowOf(rule, steps, stepLength)], { timeZone, except: { dates } }));
      fc.pre(passesCheck(policy));
      const states = model(holdsEachMinute(rule, reached, excepted), steps, stepLength);
      const compared = states.slice(BEFORE, BEFORE + COMPARED);
      fc.pre(compared.every((state) => state?.until !== Infinity));
      const openAt = (index) => {
        if (states[index] === undefined) return [];
        const { step, until } = states[index];
        return [
          { name: 'w0', until: instant(until), ask: { atLeast: 2, ...(step > 0 && { ramp: { step, of: steps } }) } },
        ];
      };
      const changes = compared.flatMap((state, index) =>
        index === 0 || state?.step !== compared[index - 1]?.step ? BEFORE + index : [],
      );

      expect(transitions(policy.spec, instant(BEFORE), instant(BEFORE + COMPARED))).toEqual(
        changes.map((index) => ({ at: instant(index), open: openAt(index) })),
      );
      const { open, nextChange } = calendarAt(policy.spec, instant(BEFORE + probe) + 59_999);
      const next = changes.find((index) => index > BEFORE + probe);
      expect(open).toEqual(openAt(BEFORE + probe));
      if (next === undefined) expect(nextChange ?? Infinity).toBeGreaterThanOrEqual(instant(BEFORE + COMPARED));
      else expect(nextChange).toBe(instant(next));
    },
  );
  fc.assert(property, { seed: changeDay, numRuns: 15 });
});
