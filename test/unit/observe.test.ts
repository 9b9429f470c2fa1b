import { describe, expect, test } from 'vitest';
import { clockCheck, skewOf } from '../../src/domain/doctor/check.ts';
import { needsOf } from '../../src/domain/doctor/needs.ts';
import { detailsPage } from '../../src/domain/markdown.ts';
import { countOutcomes } from '../../src/domain/holds/results.ts';
import { LogLines } from '../../src/worker/log-lines.ts';
import { logPass } from '../../src/worker/pass-log.ts';

describe('the log', () => {
  const newLines = (isVerbose = false) => new LogLines({ secrets: ['s3cret-key', undefined], isVerbose });
  const warning = (meta: Record<string, unknown>) => ({ level: 'WARN', message: 'Activity failed', meta });

  test.each([
    ['GET https://joe:hunt@er2@prometheus/api', 'GET https://***@prometheus/api'],
    ['sent Bearer abcdefghijklmnop.qrs', 'sent Bearer ***'],
    ['http://bcs/v4?access_token=abc&x=1', 'http://bcs/v4?access_token=***&x=1'],
    ['printed eyJhbGc.eyJzdWI.c2ln', 'printed ***'],
    ['refused s3cret-key', 'refused ***'],
  ])('keeps the credential out of %s', (text, shown) => {
    expect(JSON.parse(newLines().lineFor(warning({ error: new Error(text) }), 0)!)).toMatchObject({ error: shown });
  });

  test("is one line of JSON, whatever users' text holds", () => {
    const reason = 'a\nb\u001b[2J\u009b\u202e';
    const line = newLines().lineFor({ level: 'INFO', message: 'x', meta: { reason, level: 'fatal' } }, 0)!;
    expect(line).toMatch(/^[ -~]+$/);
    expect(JSON.parse(line)).toEqual({ time: '1970-01-01T00:00:00.000Z', level: 'info', message: 'x', reason });
  });

  test('repeats a warning once a minute, and leaves out what is expected', () => {
    const lines = newLines();
    const at = (seconds: number) => lines.lineFor(warning({ error: 'down', attempt: seconds }), seconds * 1000);
    expect([0, 5, 59, 60].map(at)).toEqual([
      expect.any(String),
      undefined,
      undefined,
      expect.stringContaining('"repeats":2'),
    ]);
    const drained = warning({ error: new Error('the worker gave this attempt up') });
    expect(lines.lineFor(drained, 0)).toBeUndefined();
    expect(newLines(true).lineFor(drained, 0)).toBeDefined();
    const serving = { level: 'WARN', message: 'No workflows registered, not polling for workflow tasks' };
    expect(lines.lineFor(serving, 0)).toBeUndefined();
  });

  test('of a large pass has every change in few lines, and failures are not crowded out', () => {
    const targets = Array.from({ length: 1001 }, (_, n) => ({
      cluster: 'c',
      namespace: 'shop',
      kind: 'Deployment',
      name: `w${n}`,
      before: {},
      after: {},
      outcome: n < 1000 ? ('changed' as const) : ('failed' as const),
    }));
    const lines: object[] = [];
    const write = (message: string, fields?: object) => void lines.push({ message, ...fields });
    logPass(
      { info: write, warn: write },
      'c',
      { owner: 'policy/a' },
      { targets, counts: countOutcomes(targets), problems: [] },
    );
    expect(lines).toHaveLength(50 + 19 + 1);
    const named = lines.flatMap((line) => line.changes ?? line).map(({ target }) => target);
    expect(named).toEqual(targets.map(({ name }) => `shop/Deployment/${name}`));
  });
});

describe('doctor', () => {
  test.each([
    [100_000, 109_000, 'ok', 'a agrees with b'],
    [112_500, 114_000, 'warn', 'a is 4s ahead of b'],
    [40_000, 41_000, 'fail', 'a is 1m behind b'],
  ])('judges a clock that read %i to %i between 100000 and 110000', (from, to, status, message) => {
    expect(clockCheck('a', 'b', skewOf({ from, to }, { from: 100_000, to: 110_000 }))).toMatchObject({
      status,
      message,
    });
  });

  test("asks for a feature's rights only where it runs", () => {
    const purposes = (running: string[]) =>
      new Set(needsOf('a', running, true).map(({ purpose, namespace }) => [purpose, namespace].join(' ').trim()));
    const more = [...purposes(['agent/a/shop/', 'schedules/a', 'autoscaler/b'])].filter(
      (one) => !purposes([]).has(one),
    );
    expect(more).toEqual([
      'schedules',
      'agents shop',
      "keeping agents' sets when Temporal is lost shop",
      "warning of budgets that block the eviction of agents' pods shop",
    ]);
  });
});

test.each(['a', '` ', '→', '😀'])('details full of %s fit in the URL that the Temporal UI puts them in', (text) => {
  const page = detailsPage(['first', false, ...Array.from({ length: 100 }, () => text.repeat(100))]);
  expect(page).toMatch(/^first\n\n.+\n[^]*has the rest\.$/);
  expect(encodeURIComponent(page).length).toBeLessThan(7500);
});
