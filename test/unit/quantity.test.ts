import { expect, test } from 'vitest';
import { parseQuantity } from '../../src/domain/quantity.ts';

test.each([
  ['0', 0],
  ['10500m', 10.5],
  ['700m', 0.7],
  ['250000000n', 0.25],
  ['5u', 0.000005],
  ['+1.5k', 1500],
  ['-2M', -2e6],
  ['.5', 0.5],
  ['5.', 5],
  ['1Ki', 1024],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['1e3', 1000],
  ['12E-1', 1.2],
  ['1E', 1e18],
  ['1Ei', 2 ** 60],
  [' 7 ', 7],
])('%j is %d', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

test.each(['', 'm', '.', '1K', '1ki', '1mi', '1 m', '1e', '1e3k', '1e999', '0x10', 'NaN'])('%j is refused', (text) => {
  expect(() => parseQuantity(text)).toThrow('is not a quantity');
});
