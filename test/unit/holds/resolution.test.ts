import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Model, NOW, owner } from './model.ts';

const resize = (min, max) => ({ resize: { min, max } });

function held(shape, values, asks) {
  const model = new Model(shape, values);
  const plans = asks.map((ask, index) => model.hold(`hold-${index}`, ask, ask.resize && { since: index }));
  return { model, notes: plans.at(-1).notes };
}

test.each([
  ['a floor raises', 10, [{ atLeast: 40 }], 40],
  ['a floor never lowers', 10, [{ atLeast: 4 }], 10],
  ['the highest floor wins', 10, [{ atLeast: 40 }, { atLeast: '2x' }], 40],
  ['the lowest ceiling wins', 10, [{ atMost: 7 }, { atMost: '50%' }], 5],
  ['a multiplier rounds up', 3, [{ atMost: '50%' }], 2],
  ['a floor above a ceiling wins', 10, [{ atMost: 0 }, { atLeast: 2 }], 2],
  ['a wake rests ceilings', 10, [{ atMost: 0 }, { awake: true }], 10],
  ['a resize rests ceilings', 10, [{ atMost: 0 }, resize(3, 3)], 3],
  ['the newer resize wins', 10, [resize(30, 30), resize(20, 20)], 20],
  ['a floor lifts a resize that raised', 10, [resize(20, 20), { atLeast: 40 }], 40],
  ['a resize that lowered caps floors', 10, [{ atLeast: 40 }, resize(20, 20)], 20],
  ['min and max need an HPA', 10, [{ min: 1, max: 2 }], 10],
  ['a ramp counts from the baseline', 10, [{ atLeast: 40, ramp: { step: 1, of: 3 } }], 20],
  ['the cap bounds a multiplier', 500, [{ atLeast: '3x' }], 1000],
])('workload: %s', (_, replicas, asks, expected) => {
  expect(held('workload', { replicas }, asks).model.values).toEqual({ replicas: expected });
});

test.each([
  ['a floor raises min', [{ atLeast: 8 }], [8, 10]],
  ['max caps a floor', [{ atLeast: 40 }], [10, 10]],
  ['raiseMax lets it past', [{ atLeast: 40, raiseMax: true }], [40, 40]],
  ['raiseMax with a size', [{ atLeast: '3x', raiseMax: '3x' }], [12, 30]],
  ['a ceiling lowers both bounds', [{ atMost: 3 }], [3, 3]],
  ['a multiplier applies to each bound', [{ atMost: '50%' }], [2, 5]],
  ['zero leaves the bounds', [{ atMost: 0 }], [4, 10]],
  ['a resize to zero leaves the bounds', [resize(0, 0)], [4, 10]],
  ['a floor above a ceiling gives max back', [{ atMost: 3 }, { atLeast: 5 }], [5, 10]],
  ['a floor below a ceiling does not', [{ atMost: 6 }, { atLeast: 5 }], [5, 6]],
  ['the highest min wins', [{ min: 1 }, { min: 2 }], [2, 10]],
  ['min never goes below 1', [{ min: 0 }], [1, 10]],
  ['min pushes max', [{ min: 15 }], [15, 15]],
  ['max pushes min', [{ max: 2 }], [2, 2]],
  ['resizes replace only what they name', [resize(6, undefined), resize(undefined, 20)], [6, 20]],
  ['a lowered max caps even raiseMax', [{ atLeast: 40, raiseMax: true }, resize(undefined, 6)], [6, 6]],
])('HPA of 4 to 10: %s', (_, asks, [min, max]) => {
  expect(held('hpa', { min: 4, max: 10 }, asks).model.values).toEqual({ min, max });
});

test.each([
  ['scaledObject', {}, { atMost: 0 }, { paused: 0 }],
  ['scaledObject', { paused: 5 }, { atMost: 0 }, { paused: 0 }],
  ['scaledObject', {}, { atLeast: 3 }, { min: 3 }],
  ['scaledObject', { max: 20 }, { atMost: '50%' }, { max: 10 }],
  ['cronJob', { suspend: 0 }, { atMost: 0 }, { suspend: 1 }],
  ['cronJob', { suspend: 0 }, { atMost: '50%' }, { suspend: 0 }],
  ['cronJob', { suspend: 1 }, { atLeast: 3 }, { suspend: 1 }],
  ['workload', {}, { atMost: 0 }, { replicas: 0 }],
])('%s of %j under %j is %j, and comes back as it was', (shape, values, ask, expected) => {
  const { model } = held(shape, values, [ask]);
  expect(model.values).toEqual(expected);
  model.release('hold-0');
  expect(model.values).toEqual(values);
});

test.each([
  ['hpa', { min: 2, max: 10 }, { atLeast: 40 }, 'capped at 10 by the max'],
  ['workload', { replicas: 0 }, { atLeast: '3x' }, 'a multiple of 0'],
  ['workload', { replicas: 500 }, { atLeast: '3x' }, '--max-replicas'],
])('a floor that does less than it asks is reported: %s %j %j', (shape, values, ask, note) => {
  expect(held(shape, values, [ask]).notes).toEqual([expect.stringContaining(note)]);
});

test('a multiplier keeps the number that it had when placed', () => {
  const { model } = held('workload', { replicas: 10 }, [{ atLeast: '3x' }]);
  model.set({ replicas: 12 });
  expect(model.values).toEqual({ replicas: 30 });
  model.release('hold-0');
  expect(model.values).toEqual({ replicas: 12 });
});

test('the limit on holds refuses one more, and no release', () => {
  const { model } = held(
    'workload',
    { replicas: 1 },
    Array.from({ length: 32 }, () => ({ atLeast: 2 })),
  );
  expect(() => model.hold('one-more', { atLeast: 3 })).toThrow('--max-holds-per-object');
  model.release('hold-3');
  expect(model.ledger.holds).toHaveLength(31);
});

describe('in any order of placing, repeating and releasing', () => {
  const count = fc.integer({ min: 0, max: 30 });
  const size = fc.oneof(count, fc.constantFrom('2x', '3x', '50%', '0%'));
  const windowAsk = fc.oneof(
    fc.record({ atLeast: size, raiseMax: fc.oneof(fc.constant(true), size) }, { requiredKeys: ['atLeast'] }),
    fc.record({ atMost: size }),
    fc.record({ min: size, max: size }, { requiredKeys: [] }),
    fc.constant({ awake: true }),
  );
  const start = fc.oneof(
    count.map((replicas) => ['workload', { replicas }]),
    fc.tuple(count, count).map(([a, b]) => ['hpa', { min: a + 1, max: a + b + 1 }]),
    fc
      .record({ min: fc.nat(3), max: fc.integer({ min: 4, max: 30 }), paused: count }, { requiredKeys: [] })
      .map((values) => ['scaledObject', { ...values }]),
    fc.nat(1).map((suspend) => ['cronJob', { suspend }]),
  );
  const moves = fc.array(fc.tuple(fc.nat(4), fc.boolean()), { maxLength: 25 });

  function play([shape, baseline], asks, steps) {
    const model = new Model(shape, baseline);
    const standing = new Set<number>();
    for (const [index, isPlacing] of steps) {
      if (isPlacing) model.hold(`hold-${index}`, asks[index], { since: index });
      else model.release(`hold-${index}`);
      standing[isPlacing ? 'add' : 'delete'](index);
    }
    return { model, standing: [...standing].toSorted((a, b) => a - b) };
  }

  test('the same holds give the same size', () => {
    // Whether a resize caps floors depends on when it was placed, so resizes go with everything but floors here.
    const withResizes = fc.oneof(
      windowAsk.filter((ask) => !('atLeast' in ask)),
      count.map((n) => resize(n, n)),
    );
    const asks = fc.oneof(...[windowAsk, withResizes].map((ask) => fc.array(ask, { minLength: 5, maxLength: 5 })));
    const property = fc.property(start, asks, moves, (initial, all, steps) => {
      const { model, standing } = play(initial, all, steps);
      expect(model.values).toEqual(
        play(
          initial,
          all,
          standing.map((index) => [index, true]),
        ).model.values,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('bounds stay valid, a repeat writes nothing, and the last release gives the baseline and leaves no mark', () => {
    const asks = fc.array(
      fc.oneof(
        windowAsk,
        count.map((n) => resize(n, n)),
      ),
      { minLength: 5, maxLength: 5 },
    );
    const property = fc.property(start, asks, moves, (initial, all, steps) => {
      const { model, standing } = play(initial, all, steps);
      expect(model.values.min ?? 0).toBeLessThanOrEqual(model.values.max ?? 100);
      if (initial[0] === 'hpa') expect(model.values.min).toBeGreaterThan(0);
      const { writes } = model;
      for (const index of standing) model.hold(`hold-${index}`, all[index], { since: index });
      expect(model.writes).toBe(writes);
      for (const index of standing) model.release(`hold-${index}`);
      expect([model.object.labels, model.object.ledgerText]).toEqual([{}, undefined]);
      expect([model.values, model.ledger]).toEqual([initial[1], undefined]);
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});

test('back-to-back windows swap in one write', () => {
  const { model } = held('workload', { replicas: 10 }, [{ atLeast: 40 }]);
  model.edit({ owner: owner('hold-0'), holds: [{ id: 'next', ask: { atLeast: 30 }, until: NOW + 1 }] });
  expect([model.values.replicas, model.writes]).toEqual([30, 2]);
});
