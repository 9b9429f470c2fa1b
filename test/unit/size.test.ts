import { expect, test } from 'vitest';
import { replicasFor } from '../../src/domain/replicas.ts';
import { sizeSchema } from '../../src/domain/size.ts';

test.each([
  [7, 10, 7],
  ['7', 10, 7],
  ['2X', 10, 20],
  ['1.1x', 50, 55],
  ['50 %', 5, 3],
  ['7%', 100, 7],
  ['3x', 0, 0],
])('%j of %d is %d', (size, baseline, replicas) => {
  expect(replicasFor(sizeSchema.parse(size), baseline)).toBe(replicas);
});

test.each([-1, 1.5, 2 ** 31, Number.NaN, '', 'x', '-2x', '1.5', null])('%j is not a size', (size) => {
  expect(sizeSchema.safeParse(size).success).toBe(false);
});
