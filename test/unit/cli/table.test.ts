import { expect, test } from 'vitest';
import { table } from '../../../src/cli/support/output.ts';

test('a table has a head even without rows', () => {
  expect(table(['NAME', 'SIZE'], [])).toEqual(['NAME   SIZE']);
});

test('a long table keeps every row, in columns as wide as its longest cell', () => {
  const lines = table(
    ['NAME', 'SIZE'],
    [...Array.from({ length: 5000 }, (_, index) => ['a', index]), ['the longest', 1]],
  );
  expect([lines.length, lines[0], lines[201], lines.at(-1)]).toEqual([
    5002,
    'NAME          SIZE',
    'a             200',
    'the longest   1',
  ]);
});
