import { expect, test } from 'vitest';
import { effectLines } from '../../../src/cli/savings/plan-lines.ts';
import { DAY } from '../../../src/domain/duration.ts';
import { PLAIN } from '../../../src/domain/kinds/shape.ts';
import { calendarEffect } from '../../../src/domain/savings/forecast.ts';

const MONDAY = Date.parse('2027-01-04T00:00Z');
const profiles = [{ sizing: { shape: PLAIN, baseline: { replicas: 2 } }, pods: 1, cpu: 1, memory: 0 }];
const night = { name: 'night', during: '22:00-06:00', atMost: 0 };
const sale = { name: 'sale', from: '2027-11-26T00:00', until: '2027-11-27T00:00', atLeast: 12 };
const WEEKLY = 'Each week it saves 112 pod-hours, 112 core-hours, which at your prices is 56.00 EUR less.';

test.each([
  [[night], [WEEKLY]],
  [[sale], ['In all, with sale it adds 240 pod-hours, 240 core-hours, which at your prices is 120.00 EUR more.']],
  // The floor also undoes eight hours of sleep.
  [
    [night, sale],
    [WEEKLY, 'In all, with sale it adds 256 pod-hours, 256 core-hours, which at your prices is 128.00 EUR more.'],
  ],
  [[{ ...sale, from: '2027-01-03T00:00', until: '2027-01-04T01:00' }], [expect.stringContaining('adds 10 pod-hours')]],
  [[{ ...sale, from: '2026-01-01T00:00', until: '2026-01-02T00:00' }], ['Its windows have all ended.']],
])('plan sums up %j', (windows, lines) => {
  const effect = calendarEffect(profiles, { timeZone: 'UTC', windows }, MONDAY, MONDAY + 7 * DAY);
  expect(effectLines(effect, { pods: 0, cpu: 0.5, memory: 0, currency: 'EUR' })).toEqual(lines);
});
