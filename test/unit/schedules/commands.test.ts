import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { reportError } from '../../../src/cli/support/exit.ts';
import { buildProgram } from '../../../src/cli/program.ts';
import { folderWith } from '../../support/policy-files.ts';

const EXAMPLE = readFileSync('examples/schedules/schedule.yaml', 'utf8');

afterEach(() => vi.restoreAllMocks());

async function run(words) {
  const result = { code: 0, stdout: '', stderr: '' };
  vi.spyOn(console, 'log').mockImplementation((text) => (result.stdout += text));
  vi.spyOn(console, 'error').mockImplementation((text) => (result.stderr += text));
  vi.spyOn(process.stderr, 'write').mockImplementation(() => true);
  await (await buildProgram(words)).parseAsync(words, { from: 'user' }).catch((error) => {
    const code = reportError(error);
    result.code = error.code === 'commander.invalidArgument' ? 2 : code;
  });
  return result;
}

const plan = (text, flags = '') =>
  run(['plan', '-f', join(folderWith({ 's.yaml': text }), 's.yaml'), ...`--offline ${flags}`.trim().split(' ')]);

test('JSON has the value at the start and at each step, under the given defaults', async () => {
  const text = EXAMPLE.replace(/.*scalingWindow.*\n/, '').replaceAll('Europe/Berlin', "''");
  const flags = '--default-window 1h --ramp-steps 4 --default-time-zone UTC --from 2027-01-04 --to 2027-01-05 -o json';
  const { transitions } = JSON.parse((await plan(text, flags)).stdout);
  const about = { policy: 'traffic', kind: 'ScalingSchedule', namespace: 'default', active: true };
  expect(transitions).toEqual(
    [
      ['00:00:00.000', 300],
      ['06:45:00.000', 450],
      ['07:00:00.000', 600],
      ['22:00:00.001', 450],
      ['22:15:00.001', 300],
    ].map(([time, value]) => ({ at: `2027-01-04T${time}Z`, ...about, value })),
  );
});

test('text gives a ramp one line, beside a policy, and a picture draws the value', async () => {
  const policy = readFileSync('test/fixtures/policies/shop.yaml', 'utf8').replace(/.*holidays\.ics.*\n/, '');
  const { stdout } = await plan(`${EXAMPLE}---\n${policy}`, '--from 2027-01-04 --to 2027-01-05');
  expect(stdout).toContain('Mon 2027-01-04 06:48   360 420 480 540 600 by Mon 07:00');
  expect(stdout).toContain('OPEN WINDOWS');
  expect((await plan(EXAMPLE, '--from 2027-01-04 -o svg')).stdout).toMatch(
    /<svg.*ScalingSchedule default\/traffic.*>600</s,
  );
});

test('an unknown zone is a warning with its line', async () => {
  const { code, stderr } = await plan(EXAMPLE.replace('Berlin', 'Berlim'));
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^warning: .*:16: spec.schedules\[0\].period.timezone/)]);
});

test.for([
  [/ +date: .*\n/, '', '', ':24: spec.schedules[2].date: is required'],
  ["endTime: '22:00'", "endTime: '22.00'", '', ':15: spec.schedules[0].period.endTime'],
  ['durationMinutes', 'durationMinute', '', 'unknown key. Did you mean'],
  ['kind: ScalingSchedule', 'kind: ScalingShedule', '', ':3: kind'],
  ['', '', '--ramp-steps 0', '--ramp-steps'],
  ['', '', '--default-time-zone Berlin', 'Europe/Berlin'],
])('%s as %j with %j is bad input', async ([from, to, flags, cause]) => {
  expect(await plan(EXAMPLE.replace(from, to), flags)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(cause),
  });
});

test.for([
  ['--tls-cert-file a.crt', 'both --tls-cert-file and --tls-key-file'],
  ['--no-register --take-over', 'cannot go with --no-register'],
  ['--port 70000', '--port'],
  ['--service a/b/c', '--service'],
])('serve %s is bad input', async ([flags, cause]) => {
  const result = await run(['schedules', 'serve', ...flags.split(' ')]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
