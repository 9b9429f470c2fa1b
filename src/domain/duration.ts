import { KubetideError } from './errors.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const LONGEST = 3660 * DAY;

const UNITS: ReadonlyArray<readonly [RegExp, number]> = [
  [/^ms$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
];

/** Milliseconds in a duration such as `90s`, `1h30m` or `2 days`. A number without a unit is refused, except `0`. */
export function parseDuration(text: string): number {
  const typed = text.trim().toLowerCase();
  if (typed === '0') return 0;
  const parts = [...typed.matchAll(/(\d{1,12}(?:\.\d{1,9})?)\s*([a-z]+)\s*/gy)];
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * unitLength(unit), 0);
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== typed || Number.isNaN(total)) {
    throw new KubetideError('InvalidInput', `${JSON.stringify(text)} is not a duration such as 90s, 15m, 1h30m or 2d`);
  }
  if (total > LONGEST) throw new KubetideError('InvalidInput', `${JSON.stringify(text)} is longer than ten years`);
  return Math.round(total);
}

function unitLength(unit: string): number {
  return UNITS.find(([pattern]) => pattern.test(unit))?.[1] ?? Number.NaN;
}

/** The two largest units, for people: `2d3h`, `15m`, `40s`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < SECOND) return `${Math.max(0, Math.round(milliseconds))}ms`;
  const seconds = Math.round(milliseconds / SECOND);
  const amounts: Array<[number, string]> = [
    [Math.floor(seconds / 86_400), 'd'],
    [Math.floor(seconds / 3600) % 24, 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  const first = amounts.findIndex(([amount]) => amount > 0);
  return amounts
    .slice(first, first + 2)
    .map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : ''))
    .join('');
}
