import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from '@commander-js/extra-typings';
import { afterEach, expect, test, vi } from 'vitest';
import { define } from '../../../src/cli/policies/plan/index.ts';
import { planSvg } from '../../../src/cli/policies/plan/svg.ts';
import { folderWith, manifestWith } from '../../support/policy-files.ts';

const SHOP = 'test/fixtures/policies/shop.yaml';

afterEach(() => vi.restoreAllMocks());

async function plan(file, flags) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const command = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  define(command);
  await command.parseAsync(['-f', file, '--offline', ...flags.split(' ')], { from: 'user' });
  return log.mock.lastCall[0];
}

const fileOf = (...documents) => join(folderWith({ 'p.json': JSON.stringify(documents) }), 'p.json');

test('JSON gives the state at the start, then each change before the end', async () => {
  const entry = (time, windows, rest) => ({
    at: `2027-01-04T${time}:00.000Z`,
    policy: 'shop',
    windows,
    atLeast: null,
    atMost: null,
    ...rest,
  });
  expect(JSON.parse(await plan(SHOP, '--from 2027-01-04T07:00 --to 2027-01-04T19:00Z -o json'))).toEqual({
    transitions: [
      entry('06:00', ['nights'], { atMost: 0 }),
      entry('06:30', []),
      entry('10:15', ['lunch'], { atLeast: 40, ramp: { step: 1, of: 3 } }),
      entry('10:20', ['lunch'], { atLeast: 40, ramp: { step: 2, of: 3 } }),
      entry('10:25', ['lunch'], { atLeast: 40, ramp: { step: 3, of: 3 } }),
      entry('10:30', ['lunch'], { atLeast: 40 }),
      entry('13:00', []),
    ],
  });
});

test('the changes of several policies come in the order of time', async () => {
  const other = { ...manifestWith([{ during: '09:00-11:00' }]), metadata: { name: 'other' } };
  const file = fileOf(manifestWith([{ during: '08:00-10:00' }]), other);
  const { transitions } = JSON.parse(await plan(file, '--from 2027-01-04 --to 2027-01-05 -o json'));
  expect(transitions.map(({ at, policy }) => `${at.slice(11, 13)} ${policy}`).join()).toBe(
    '00 shop,00 other,08 shop,09 other,10 shop,11 other',
  );
});

test('the timeline shows holidays and the skipped hour, within 80 columns', async () => {
  const lines = (await plan(SHOP, '--from 2027-03-25T10:00')).split('\n');
  expect(lines.slice(3, 12)).toEqual([
    '           0     3     6     9     12    15    18    21    24',
    'Thu 03-25                      ··/LLLLL············nnnnnnnn',
    'Fri 03-26  nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn holiday',
    'Sat 03-27  nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn',
    'Sun 03-28  nnnn  nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn clocks +1h',
    'Mon 03-29  nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn holiday',
    'Tue 03-30  nnnnnnnnnnnnnnn·······/LLLLL············nnnnnnnn',
    'Wed 03-31  nnnnBBBBBBnnnnn·······/LLLLL············nnnnnnnn',
    'Thu 04-01  nnnnnnnnnnnnnnn·······',
  ]);
  expect(lines).toContain('  q  quiet    min 1 (hidden by others)');
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
});

test("the manual's policy gives the manual's timeline", async () => {
  const page = readFileSync('docs/policies.md', 'utf8');
  const [, policy] = /```yaml\n(.*?)```/s.exec(page);
  const [, flags, shown] = /```console\n\$ kubetide plan -f shop.yaml --offline (.*?)\n(.*?)\n```/s.exec(page);
  expect(await plan(join(folderWith({ 'shop.yaml': policy }), 'shop.yaml'), flags)).toBe(shown);
});

test("a window's name stays text in the terminal and in the picture", async () => {
  const file = fileOf(manifestWith([{ name: '\u001b[2J<script>&"', during: '08:00-08:00:05' }]));
  const text = await plan(file, '--from 2027-01-04');
  const svg = await plan(file, '--from 2027-01-04 -o svg');
  expect(text + svg).not.toContain('\u001b');
  expect(text).toContain('Mon 01-04  ················J·······');
  expect(svg).toContain('\\u001b[2J&#60;script&#62;&#38;&#34;');
  expect(svg).not.toContain('<script');
});

test('the picture marks windows, holidays and clock changes', async () => {
  const svg = await plan(SHOP, '--from 2027-03-25 -o svg');
  expect(svg).toContain('<title>billing: Wed 2027-03-31 02:00 to Wed 2027-03-31 05:00</title>');
  expect(svg).toMatch(/>holiday<.*>clocks \+1h</s);
  expect(svg).not.toMatch(/NaN|Infinity|undefined|href/);
});

test("the picture draws a target's size as steps, to scale", () => {
  const points = [
    { at: 0, min: 10, max: 10 },
    { at: 43_200_000, min: 0, max: 0 },
  ];
  const chart = { title: 'shop', zone: 'UTC', from: 0, to: 86_400_000, lanes: [], holidays: new Set() };
  const svg = planSvg([
    {
      ...chart,
      series: [
        { label: 'deploy/web', points },
        { label: 'none', points: [] },
      ],
    },
  ]);
  expect(svg).toContain('d="M250 114H250V114H713V184H1176"');
  expect(svg).not.toMatch(/NaN|Infinity/);
});

test.each([
  ['--from 04/01/2027', /--from.*is not a time/],
  ['--from 2027-01-04 --to 2027-01-04', /--to must be later/],
  ['--from 2027-01-04 --to 2037-01-04', /at most 5 years/],
])('%s is refused', (flags, message) => expect(plan(SHOP, flags)).rejects.toThrow(message));
