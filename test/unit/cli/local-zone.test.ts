import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { instantText } from '../../../src/cli/support/flags.ts';
import { localTime } from '../../../src/cli/support/time.ts';

function expectNoonAt(zone: string, clock: string) {
  vi.stubEnv('TZ', zone);
  expect(localTime('2027-07-05T12:00:00Z')).toBe(`Mon 2027-07-05 ${clock}`);
  expect(instantText(`2027-07-05T${clock}`)).toBe('2027-07-05T12:00:00.000Z');
}

test.each([
  ['Europe/Berlin', '14:00'],
  ['Pacific/Marquesas', '02:30'],
  ['', '12:00'],
  ['Nowhere/Else', '12:00'],
  ['UTC+3', '09:00'],
  ['GMT-3', '15:00'],
])('with TZ=%j, commands show and read noon UTC as %s', expectNoonAt);

const FILE = '/usr/share/zoneinfo/Europe/Berlin';

test.skipIf(!existsSync(FILE)).for(['2027-01-04', '2027-07-05'])(
  'a TZ that names a file has summer time, on %s',
  (today, { onTestFinished }) => {
    vi.setSystemTime(today);
    onTestFinished(() => void vi.useRealTimers());
    expectNoonAt(`:${FILE}`, '14:00');
  },
);
