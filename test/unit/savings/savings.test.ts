import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { savingsCsv, savingsLines } from '../../../src/cli/savings/render.ts';
import { DAY, HOUR, MINUTE } from '../../../src/domain/duration.ts';
import { NOBODY } from '../../../src/domain/holds/hold.ts';
import { afterPass, groupOf } from '../../../src/domain/inspect/projection.ts';
import { PLAIN } from '../../../src/domain/kinds/shape.ts';
import { GIB, parsePrice } from '../../../src/domain/savings/prices.ts';
import { slicesOf, sumQuery } from '../../../src/domain/savings/queries.ts';
import { reportOf } from '../../../src/domain/savings/report.ts';
import { MOST_SHARES, sharesOf } from '../../../src/domain/savings/shares.ts';
import { findPrograms } from '../../../src/sandbox/programs/find.ts';

const NOTHING = { pods: 0, cpu: 0, memory: 0 };
const load = (pods: number) => ({ pods, cpu: pods / 2, memory: pods * GIB });

function held(namespace: string, replicas: number, ask: object) {
  const edit = { owner: NOBODY, holds: [{ id: 'w', ask, until: DAY }] };
  const { workload } = afterPass(groupOf({ shape: PLAIN, baseline: { replicas } }), { type: 'edit', edit }, 0);
  return { workload: { ...workload, namespace, requests: { cpu: 0.5, memory: GIB } } };
}

test('a namespace that both saves and adds has both, under its own labels', () => {
  const groups = [held('a', 4, { atMost: 0 }), held('a', 2, { atLeast: 3 }), held('b', 5, { atLeast: 3 })];
  expect(sharesOf(groups, [{ name: 'a', labels: { team: 'x' } }], ['constructor', 'team'], 0)).toEqual([
    { namespace: 'a', labels: 'constructor=,team=x', saved: load(4), added: load(1) },
  ]);
});

test('past the limit of series, the smallest are counted together, and nothing is lost', () => {
  const groups = Array.from({ length: MOST_SHARES + 9 }, (_, index) =>
    held(`n${index}`, index < 10 ? 1 : 2, { atMost: 0 }),
  );
  const shares = sharesOf(groups, [], [], 0);
  expect(shares).toHaveLength(MOST_SHARES);
  expect(shares.at(-1)).toMatchObject({ namespace: '(others)', saved: load(10) });
});

test('slices have each step of the period once', () => {
  const times = [fc.integer({ min: 1.7e12, max: 1.9e12 }), fc.integer({ min: 1000, max: 400 * DAY })];
  fc.assert(
    fc.property(...times, (from, length) => {
      const slices = slicesOf(from, from + length);
      const [{ step, at, steps }] = slices;
      const [first, last] = [at - 1 - (steps - 1) * step, slices.at(-1).at - 1];
      expect(first).toSatisfy((time) => time % step === 0 && time >= from && time < from + step);
      expect(last).toSatisfy((time) => time < from + length && time + step >= from + length);
      expect(slices.reduce((sum, slice) => sum + slice.steps, 0)).toBe((last - first) / step + 1);
    }),
    { seed: 1 },
  );
});

// A sample a minute from each worker, which sees all holds whenever it reports. The sum is over minutes 1 to 20.
const WORKERS = [
  ['one worker', ['0x4 10x9 0x5'], 100],
  ['two that overlap', ['0x4 10x7 stale', '_x8 10x6 0x5'], 100],
  ['a restart during the sleep', ['0x4 10x2 stale', '_x11 10x3 0x5'], 100],
  ['a restart just after it', ['0x4 10x9 0 stale', '_x19 0x1'], 100],
  ['a new worker that finds it over', ['0x4 10x7 stale', '_x15 0x5'], 100],
  ['an outage of more than five minutes', ['0x4 10x1 stale'], [60, 70]],
];

test('the query counts each minute once, whichever workers report it', async () => {
  const promql = sumQuery('m', { at: 0, step: MINUTE, steps: 20 });
  const tests = WORKERS.map(([name, workers, expected]) => ({
    name,
    interval: '1m',
    input_series: workers.flatMap((values, pod) => [
      { series: `m{cluster="c",target_namespace="n",pod="${pod}"}`, values },
      { series: `kubetide_savings_complete{cluster="c",pod="${pod}"}`, values: values.replace(/\b1?0(?=x| )/g, '1') },
    ]),
    promql_expr_test: [
      {
        // Prometheus 2 includes the start of a range, and Prometheus 3 does not.
        expr: `count(${promql} >= ${[expected].flat()[0]} <= ${[expected].flat().at(-1)})`,
        eval_time: '20m1ms',
        exp_samples: [{ labels: '{}', value: 1 }],
      },
    ],
  }));
  const folder = mkdtempSync(join(tmpdir(), 'kubetide-savings-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'test.yaml'), stringify({ tests }));
  const { promtool } = await findPrograms(['promtool']);
  const { stdout } = await promisify(execFile)(promtool, ['test', 'rules', join(folder, 'test.yaml')]);
  expect(stdout).toContain('SUCCESS');
});

const RECORDED = {
  from: 0,
  to: 100 * HOUR,
  coverage: new Map([
    ['dev', 1],
    ['prod', 0.5],
  ]),
  shares: [
    { cluster: 'dev', namespace: 'shop', labels: 'team=a', saved: load(100), added: NOTHING },
    { cluster: 'prod', namespace: 'shop', labels: 'team=a', saved: NOTHING, added: load(20) },
    { cluster: 'prod', namespace: '=cmd()', labels: 'team=', saved: NOTHING, added: load(10) },
  ],
};
const prices = { pods: 0.01, cpu: 0.04, memory: 0.005, currency: 'EUR' };

test('a report applies the prices, and says how much data it had', () => {
  expect(
    savingsLines(reportOf(RECORDED, { groupBy: 'team', prices }))
      .slice(3)
      .map((line) => line.replace(/ +/g, ' ')),
  ).toEqual([
    'a 100 50 100 20 10 20 2.80 EUR',
    '(none) 0 0 0 10 5 10 -0.35 EUR',
    'TOTAL 100 50 100 30 15 30 2.45 EUR',
    '',
    'Prometheus has data for 75% of the period: dev 100%, prod 50%.',
    'These figures count what pods request, and are not an invoice.',
  ]);
  expect(reportOf(RECORDED, { groupBy: 'cluster', clusters: ['p*'], namespace: 'shop' })).toMatchObject({
    coverage: 0.5,
    groups: [{ name: 'prod', added: { podHours: 20 } }],
  });
});

test('in CSV, a formula stays text and a loss stays a number', () => {
  expect(savingsCsv(reportOf(RECORDED, { groupBy: 'namespace', prices })).split('\n')[2]).toMatch(
    /^'=cmd\(\),0,0,0,10,5,10,0,0.35,-0.35,EUR,.*,0.75$/,
  );
});

test('no data is an error, and data without holds is no saving', () => {
  const idle = { ...RECORDED, shares: [] };
  expect(reportOf(idle, { groupBy: 'team' }).total.saved.podHours).toBe(0);
  expect(() => reportOf({ ...idle, coverage: new Map([['dev', 0]]) }, { groupBy: 'team' })).toThrow(
    'no data from kubetide',
  );
  expect(() => reportOf(RECORDED, { groupBy: 'team', clusters: ['dev', 'prd'] })).toThrow('no data on a cluster "prd"');
  expect(() => reportOf(RECORDED, { groupBy: 'owner' })).toThrow('--savings-labels');
});

test.each(['0,04', '$1', '-1', '1e3', '', 'NaN'])('the price %j is refused', (text) => {
  expect(() => parsePrice(text)).toThrow('decimal point');
});
