import { expect, test } from 'vitest';
import { headStartAt } from '../../../src/domain/policies/state.ts';

test.each([
  ['a night', 12 * 3_600_000, 10_000],
  ['a minute', 60_000, 7500],
  ['a moment', 7, 0],
])('the pass that ends a window of %s is scheduled ahead', (_what, length, ahead) => {
  expect(headStartAt(1_000_000 + length, 1_000_000)).toBe(1_000_000 + length - ahead);
});
