import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { turns } from '../../../src/activities/autoscaler/turns.ts';
import type { Decision } from '../../../src/domain/autoscaler/decision.ts';
import { detailsOf } from '../../../src/domain/autoscaler/details.ts';
import { knownOf, noteNews, noteOutcome, statusOf, type LoopState } from '../../../src/domain/autoscaler/loop.ts';
import { newsOf } from '../../../src/domain/autoscaler/news.ts';
import { readRecord } from '../../../src/domain/autoscaler/record.ts';
import { autoscaler, wrapped } from '../../support/autoscalers.ts';

const recordOf = (name = 'web', spec = {}) =>
  readRecord(
    wrapped(autoscaler({ namespace: 'shop', name }, spec), { uid: name, resourceVersion: '1', creationTimestamp: '' }),
  )!;
const blocked = (reason: string): Decision => ({ action: 'blocked', code: 'NoMetrics', reason, votes: [] });
const SCALE: Decision = { action: 'scale', from: 2, to: 4, reason: 'busy', votes: [] };
const NOTHING = { orders: [], changes: [] };

function newLoop() {
  const state: LoopState = { blocks: {}, rests: {}, recent: [] };
  const passOver = (decided: Parameters<typeof newsOf>[0], now = 0) => {
    const news = newsOf(decided, knownOf(state), now);
    noteNews(state, news, now);
    return news;
  };
  return {
    state,
    passOver,
    pass: (decision: Decision, now = 0, record = recordOf()) => passOver([{ record, decision }], now),
  };
}

test('a block is news when it begins, changes and ends', () => {
  const { pass, passOver } = newLoop();
  const stay: Decision = { action: 'stay', reason: '', votes: [] };
  expect(pass(stay)).toEqual(NOTHING);
  expect(pass(blocked('a')).changes).toEqual([{ autoscaler: 'shop/web', block: { code: 'NoMetrics', reason: 'a' } }]);
  expect(pass(blocked('a'))).toEqual(NOTHING);
  expect(pass({ action: 'wait', reason: '', votes: [] })).toEqual(NOTHING);
  expect(pass(blocked('b')).changes).toHaveLength(1);
  expect(pass(stay).changes).toEqual([{ autoscaler: 'shop/web' }]);
  pass(blocked('a'));
  expect(passOver([]).changes).toEqual([{ autoscaler: 'shop/web' }]);
});

test('a decision is not made again while it is carried out, or while a cache lags', () => {
  const { state, pass } = newLoop();
  const [order] = pass(SCALE).orders;
  expect(pass(SCALE, 1e9)).toEqual(NOTHING);
  noteOutcome(state, order!, { outcome: 'scaled' }, 10_000, 1e9);
  expect(pass(SCALE, 1e9 + 30_000)).toEqual(NOTHING);
});

test('a failing scale is tried ever less often, and at once after an edit', () => {
  const { state, pass } = newLoop();
  const tried: number[] = [];
  for (let now = 0; now < 1_000_000; now += 10_000) {
    for (const order of pass(SCALE, now).orders) {
      tried.push(now / 1000);
      noteOutcome(state, order, { outcome: 'failed', cause: 'refused' }, 10_000, now);
    }
  }
  expect(tried).toEqual([0, 10, 30, 70, 150, 310, 610, 910]);
  expect(statusOf(state).blocked).toMatchObject([{ code: 'ScaleFailed', reason: 'refused' }]);
  expect(pass(SCALE, 1_000_000, recordOf('web', { maxInstance: 9 })).orders).toHaveLength(1);
});

test('5,000 blocked autoscalers are all reported, and the state fits in a payload', () => {
  const { state, passOver } = newLoop();
  const record = recordOf();
  const decided = Array.from({ length: 5000 }, (_, index) => ({
    record: { ...record, name: `a-long-name-${index}` },
    decision: blocked('x'.repeat(999)),
  }));
  while (passOver(decided).changes.length > 0);
  expect(statusOf(state).blocked).toHaveLength(5000);
  expect(JSON.stringify(state).length).toBeLessThan(1_200_000);
});

test("users' text stays text in the workflow's details", () => {
  const { state, pass } = newLoop();
  pass(blocked('![x](y)`\n# z'));
  expect(detailsOf(statusOf(state, 'prod'))).toContain("- `shop/web` NoMetrics: `![x](y)'\\u000a# z`");
});

test('chores take turns, and those that hang let the next begin', async () => {
  const inTurn = turns();
  let begun = 0;
  for (let index = 0; index < 16; index++) void inTurn(() => new Promise(() => (begun += 1)));
  await setImmediate();
  expect(begun).toBe(8);
  await inTurn(() => Promise.resolve());
  expect(begun).toBe(16);
});
