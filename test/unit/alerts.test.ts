import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { findPrograms } from '../../src/sandbox/programs/find.ts';

const RULES = fileURLToPath(new URL('../../deploy/alerts.yaml', import.meta.url));

const of = (name: string, labels = 'pod="1"') => `kubetide_${name}{cluster="a",${labels}}`;
const bucket = (le: string) => of('edge_lateness_seconds_bucket', `le="${le}"`);
const notices = (outcome: string) => `kubetide_notifications_total{outcome="${outcome}"}`;

/** A sample a minute, for a quarter of an hour. */
const HEALTHY = {
  kubetide_worker_polling: '1x15',
  [of('cluster_reachable')]: '1x15',
  [of('cluster_reachable', 'pod="2"')]: '0x15',
  [of('held_targets')]: '3x15',
  [of('overdue_seconds')]: '0x14 20',
  [of('failed_targets')]: '0x12 1x2',
  [of('problems')]: '0x15',
  [of('contested_targets')]: '0x15',
  [of('resizes_ending_targets')]: '0x15',
  [bucket('60')]: '0+1x15',
  [bucket('+Inf')]: '0+1x15',
};

const CASES: Array<[string | undefined, Record<string, string | undefined>]> = [
  [undefined, {}],
  // Prometheus 3 rewrites the bound.
  ['KubetideEdgeLate', { [bucket('60')]: undefined, [bucket('60.0')]: '0x15' }],
  ['KubetideEdgeLate', { [bucket('60')]: '0+1x14 14' }],
  ['KubetideNoWorker', { kubetide_worker_polling: '1 stale' }],
  ['KubetideNoWorker', { kubetide_worker_polling: '0x15' }],
  ['KubetideClusterUnreachable', { [of('cluster_reachable')]: '0x15' }],
  ['KubetideHoldOverdue', { [of('overdue_seconds')]: '0+60x15' }],
  ['KubetideSweeperBlind', { [of('held_targets')]: '3 stale' }],
  ['KubetideTargetsFailing', { [of('failed_targets')]: '1x6 stale 1x7' }],
  ['KubetideTargetsFailing', { [of('problems')]: '1x15' }],
  ['KubetideTargetsContested', { [of('contested_targets')]: '1x15' }],
  [undefined, { [of('not_ready_targets', 'cause="starting"')]: '_x12 1 stale' }],
  ['KubetideNotReadyInTime', { [of('not_ready_targets', 'cause="quota"')]: '_x10 1x4' }],
  ['KubetideWillNotFit', { [of('unfit_windows')]: '1x15' }],
  ['KubetideNotificationsFailing', { [notices('failed')]: '0+1x15', [notices('sent')]: '0x15' }],
  [undefined, { [notices('failed')]: '0 2x14', [notices('sent')]: '0 0 1x13' }],
  ['KubetideResizeEnding', { [of('resizes_ending_targets')]: '0x14 1' }],
];

async function promtool(...args: string[]) {
  const programs = await findPrograms(['promtool']);
  return (
    await promisify(execFile)(programs.promtool, args).catch(({ stdout, stderr }) => ({ stdout: stdout + stderr }))
  ).stdout;
}

test('promtool accepts the rules, and each has a case and a row in the docs', async () => {
  const names = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map(({ alert }: { alert: string }) => alert);
  expect(await promtool('check', 'rules', RULES)).toContain(`SUCCESS: ${names.length} rules found`);
  expect(new Set(CASES.flatMap(([name]) => name ?? []))).toEqual(new Set(names));
  const docs = readFileSync(new URL('../../docs/operating.md', import.meta.url), 'utf8');
  expect(names.filter((name: string) => !docs.includes(name))).toEqual([]);
});

test('each fault fires its alert and no other', async () => {
  const tests = CASES.map(([name, changes]) => ({
    interval: '1m',
    input_series: Object.entries({ ...HEALTHY, ...changes }).flatMap(([series, values]) =>
      values ? { series, values } : [],
    ),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '15m',
        exp_samples: name ? [{ labels: `{alertname="${name}"}`, value: 1 }] : [],
      },
    ],
  }));
  const folder = mkdtempSync(join(tmpdir(), 'kubetide-alerts-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'test.yaml'), stringify({ rule_files: [RULES], tests }));
  expect(await promtool('test', 'rules', join(folder, 'test.yaml'))).toContain('SUCCESS');
});
