import { expect, test } from 'vitest';
import { describeNextEdge } from '../../../src/cli/policies/window-lines.ts';

test.each([
  [['night'], [], 'night closes'],
  [[], ['lunch', 'sale'], 'lunch, sale open'],
  [['night', 'sale'], ['lunch', 'sale'], 'night closes and lunch opens'],
  [['lunch'], ['lunch'], 'lunch takes its next step'],
])('from %j to %j is "%s"', (now, windows, words) => {
  expect(describeNextEdge({ open: now.map((name) => ({ name })), next: { windows } })).toBe(words);
});
