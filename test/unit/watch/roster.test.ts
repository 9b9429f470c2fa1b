import { expect, test } from 'vitest';
import { isRollCallDue, rosterOf } from '../../../src/domain/watch/roster.ts';
import { isWantedFrom } from '../../../src/domain/watch/subscription.ts';

test('a worker is absent once the newest sighting is ten seconds later than its own', () => {
  const sightings = Object.entries({ c: 50_000, a: 40_001, b: 40_000 }).map(([worker, at]) => ({ worker, at }));
  expect(rosterOf(sightings)).toEqual({ present: ['a', 'c'], absent: ['b'], at: 50_000 });
});

// Present workers, then a slash, then absent ones.
const roster = (text: string) => {
  const [present, absent = ''] = text.split('/');
  return { present: present.split(''), absent: absent.split(''), at: 0 };
};

test.each([
  ['nothing has changed', 'bc/d', 'bc/d', false],
  ['a worker has joined', 'b', 'bc', false],
  ['Temporal has forgotten a worker that was absent', 'b/c', 'b', false],
  ['an older worker is there to do it', 'abc', 'ab/c', false],
  ['a worker has gone', 'bc', 'b/c', true],
  ['a worker has gone, and Temporal has forgotten it', 'bc', 'b', true],
  ['a worker has come and gone between two rosters', 'b', 'b/c', true],
  ['the oldest has gone, perhaps during its own roll call', 'ab/c', 'b/ac', true],
  ['there is no earlier roster', undefined, 'bc', true],
])('whether worker b calls the roll when %s', (_, earlier, latest, isDue) => {
  expect(isRollCallDue('b', earlier === undefined ? undefined : roster(earlier), roster(latest))).toBe(isDue);
});

test.each([
  ['waits for it from this worker', { s: { watchedBy: 'b' } }, true],
  ['has not heard yet which worker has it', { s: {} }, true],
  ['waits for it from another worker', { s: { watchedBy: 'a' } }, false],
  ['waits for another', { t: { watchedBy: 'b' } }, false],
])('whether a watch goes on when its owner %s', (_, subscriptions, isWanted) => {
  expect(isWantedFrom('b', 's', subscriptions)).toBe(isWanted);
});
