import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Throttle } from '../../../src/kube/client/throttle.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function traffic(rate = 0) {
  const throttle = new Throttle(rate);
  const started: string[] = [];
  const send = (count, priority, namespace, lasting = 10) => {
    const work = () => started.push(namespace) && new Promise((resolve) => setTimeout(resolve, lasting));
    for (let index = 0; index < count; index++) void throttle.run(priority, namespace, work);
  };
  return { throttle, started, send };
}

test('urgent work goes past the queue, and background work after it', async () => {
  const { started, send } = traffic();
  send(200, 'normal', 'bulk');
  send(1, 'background', 'tidy');
  send(1, 'urgent', 'incident');
  await vi.runAllTimersAsync();
  expect([started.indexOf('incident'), started.indexOf('tidy')]).toEqual([32, 201]);
});

test('a namespace whose requests hang delays another by a second at most', async () => {
  const { started, send } = traffic();
  send(500, 'normal', 'hanging', 10_000);
  send(100, 'normal', 'healthy');
  await vi.advanceTimersByTimeAsync(1100);
  expect(started.filter((namespace) => namespace === 'healthy')).toHaveLength(100);
});

test('the rate is kept', async () => {
  const { started, send } = traffic(50);
  send(500, 'normal', 'bulk');
  await vi.advanceTimersByTimeAsync(2000);
  expect(started.length).toBeGreaterThanOrEqual(99);
  expect(started.length).toBeLessThanOrEqual(102);
});

test('work that is withdrawn while it waits uses up none of the rate', async () => {
  const { throttle, started, send } = traffic(1);
  send(1, 'normal', 'bulk');
  const withdraw = () => {
    throw new Error('stopped');
  };
  const outcomes = Promise.allSettled(
    ['bulk', 'other'].flatMap((namespace) =>
      Array.from({ length: 500 }, () => throttle.run('normal', namespace, async () => started.push('never'), withdraw)),
    ),
  );
  send(2, 'normal', 'later');
  await vi.advanceTimersByTimeAsync(2100);
  expect(started).toEqual(['bulk', 'later', 'later']);
  expect(new Set((await outcomes).map(({ reason }) => reason.message))).toEqual(new Set(['stopped']));
});

test('a 429 pauses everything, and halves what goes at once', async () => {
  const { throttle, started, send } = traffic();
  throttle.slowDown(1000);
  send(100, 'normal', 'bulk', 500);
  await vi.advanceTimersByTimeAsync(999);
  expect(started).toHaveLength(0);
  await vi.advanceTimersByTimeAsync(100);
  expect(started).toHaveLength(16);
});

test('making way holds all but urgent work back for a moment, and never for more than half the time', async () => {
  const { throttle, started, send } = traffic();
  await vi.advanceTimersByTimeAsync(1000);
  throttle.makeWay();
  send(100, 'normal', 'bulk', 900);
  send(3, 'urgent', 'incident');
  await vi.advanceTimersByTimeAsync(140);
  expect(started).toEqual(['bulk', 'incident', 'incident', 'incident']);
  throttle.makeWay();
  await vi.advanceTimersByTimeAsync(50);
  expect(started.filter((namespace) => namespace === 'bulk')).toHaveLength(32);
});
