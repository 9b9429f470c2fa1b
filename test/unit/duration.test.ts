import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../src/domain/duration.ts';

test.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  [' 1H 30 Min ', 5_400_000],
  ['1.5h', 5_400_000],
  ['2 days', 172_800_000],
  ['250ms', 250],
  ['0', 0],
])('%j lasts %d ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

test.each(['', '15', '-1h', 'soon', '1h30', '1 month', '1e3s', '99999d'])('%j is refused', (text) => {
  expect(() => parseDuration(text)).toThrow(JSON.stringify(text));
});

test.each([
  [40, '40ms'],
  [59_600, '1m'],
  [5_400_000, '1h30m'],
  [86_405_000, '1d'],
])('%d ms reads as %s', (milliseconds, text) => {
  expect(formatDuration(milliseconds)).toBe(text);
});
