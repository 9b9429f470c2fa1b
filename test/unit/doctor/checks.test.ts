import { expect, test } from 'vitest';
import { temporalCheck } from '../../../src/domain/doctor/check.ts';

test.each([
  ['1.9.2', 'fail'],
  ['1.25.2', 'fail'],
  ['1.26.0', 'ok'],
  ['2.0.0', 'ok'],
  ['', 'ok'],
])('Temporal "%s" is %s, and the oldest one that works is named', (version, status) => {
  const check = temporalCheck(version, 'default', 0);
  expect(check.status).toBe(status);
  expect(check.fix ?? check.message).toContain('1.26 or later');
});
