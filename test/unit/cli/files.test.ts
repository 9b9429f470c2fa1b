import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { readDocuments } from '../../../src/adapters/files/documents.ts';
import { readPolicies } from '../../../src/cli/policies/files.ts';
import { folderWith, manifestWith } from '../../support/policy-files.ts';

const NOW = Date.UTC(2027, 0, 1);
const CLEAN = `apiVersion: kubetide.dev/v1
kind: ScalingPolicy
metadata:
  name: shop
spec:
  timeZone: Europe/Berlin
  targets:
    - namespace: shop
  windows:
    - name: Büro
      during: Mon–Fri 08:00–18:00
      atLeast: 2
`;
const VALUE = parse(CLEAN);

const read = (content) => readPolicies([join(folderWith({ 'p.yaml': content }), 'p.yaml')], NOW);
const refusal = (text) => ({ type: 'InvalidInput', message: expect.stringContaining(text) });

test.each(
  Object.entries({
    'a BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
    'CR alone': CLEAN.replaceAll('\n', '\r'),
    'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'UTF-16 without a BOM': Buffer.from(CLEAN, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
    'Windows-1252': Buffer.from(CLEAN.replaceAll('–', '\x96'), 'latin1'),
    'no-break spaces': CLEAN.replaceAll(': ', ':\u00a0').replaceAll('  ', '\u00a0 '),
    'empty documents and comments': `# top\n---\n---\n\ufeff${CLEAN}...\n---\n# nothing\n`,
    'a zone in lower case': CLEAN.replace('Europe/Berlin', 'europe/berlin'),
    'JSON with tabs': JSON.stringify(VALUE, null, '\t'),
    'a JSON array': JSON.stringify([VALUE]),
    'a List': stringify({ apiVersion: 'v1', kind: 'List', items: [VALUE] }),
    'a merge key': CLEAN.replace('atLeast: 2', '<<: { atLeast: 2 }'),
  }),
)('a file with %s gives the clean policy', async (_, content) => {
  expect(await read(content)).toMatchObject([{ policy: VALUE, warnings: [] }]);
});

describe('an error names the file, the line and the cause', () => {
  test.each([
    ['atLeast: 2', 'atLest: 2', ':12: spec.windows[0].atLest: unknown key. Did you mean "atLeast"?'],
    ['Berlin', 'Berlim', ':6: spec.timeZone: "Europe/Berlim" is not a time zone. Did you mean "Europe/Berlin"?'],
    ['  timeZone: Europe/Berlin\n', '', ':5: spec.timeZone: is required'],
    ['Mon–Fri 08:00–18:00', '\n        - Mon\n        - Thr', ':13: spec.windows[0].during[1]: "Thr" is not a span'],
    ['Mon–Fri 08:00–18:00', 'Mon-Sun', ':11: spec.windows[0].during: the window never closes'],
    ['ScalingPolicy', 'ScalingPolcy', ':2: kind: "ScalingPolcy" is not ScalingPolicy'],
    ['ScalingPolicy', 'Resize', ':2: kind: is for a Kubernetes resource: kubectl apply -f '],
    ['  timeZone', '  enforce: true\n  timeZone', ':6: spec.enforce: is for a Kubernetes resource'],
    ['atLeast: 2', 'atLeast: 2\n      except: { configMap: {} }', ':13: spec.windows[0].except.configMap: is for a'],
    ['atLeast: 2', 'atLeast: 2\n      atLeast: 3', ':13: the key "atLeast" appears twice'],
    ['atLeast: 2\n', `atLeast: 2\n${CLEAN}`, ':13: the key "apiVersion" appears twice. Put a line with ---'],
    ['atLeast: 2\n', `atLeast: 2\n---\n${CLEAN}`, ':17: metadata.name: "shop" is also the name at '],
    ['namespace: shop', 'selector: !keep-awake', ':8: is not YAML or JSON: Unresolved tag: !keep-awake. Put text'],
    ['namespace: shop', 'namespace: {{ .Values.ns }}', ':8: a key must be plain text'],
    ['  name: shop', '\tname: shop', ':4: is not YAML or JSON: Tabs'],
    ['apiVersion', '```yaml\napiVersion', ':1: is a Markdown code fence'],
    ['apiVersion', '// shop\napiVersion', ':1: is not YAML or JSON: a comment starts with #'],
    [
      'atLeast: 2',
      'atLeast: 2\n      except: { calendar: [a] }',
      ':13: spec.windows[0].except.calendar: must be the path',
    ],
    ['atLeast: 2', 'atLeast: 2\n  except: { calendar: /no.ics }', ':13: spec.except.calendar: /no.ics: no such file'],
    [CLEAN, 'hello', ':1: is plain text'],
    [CLEAN, '# nothing', ': holds no ScalingPolicy'],
    [CLEAN, 'PK\x03\x04\0', ': is not text'],
  ])('case %#', async (old, typed, message) => {
    await expect(read(CLEAN.replace(old, typed))).rejects.toMatchObject(refusal(`p.yaml${message}`));
  });

  test('in an item of a List', async () => {
    const list = stringify({ kind: 'List', items: [VALUE, parse(CLEAN.replace('atLeast: 2', 'atLeast: -2'))] });
    await expect(read(list)).rejects.toMatchObject(refusal('p.yaml:26: spec.windows[0].atLeast'));
  });
});

const doublings = Array.from({ length: 40 }, (_, index) => `- &a${index + 1} [*a${index}, *a${index}]`);
const nestings = Array.from({ length: 70 }, (_, index) => `- &a${index + 1} [*a${index}]`);

test.each([
  ['expand to too much data', ['- &a0 x', ...doublings].join('\n')],
  ['nested more than 64 levels', ['- &a0 x', ...nestings].join('\n')],
  ['nested more than 64 levels', '['.repeat(100_000)],
  ['nested more than 64 levels', '- '.repeat(100_000)],
  ['nested more than 64 levels', `${'- '.repeat(100_000)}a\n- b`],
  ['more than 1000000 tokens', `[${'1,'.repeat(340_000)}]`],
  ['names no finished anchor', '&a [*a]'],
  ['more than 1000 aliases', `[&a x, ${'*a, '.repeat(1001)}]`],
  ['more than 10000 documents', '---\n'.repeat(10_002)],
  ['larger than 4 MiB', '#'.repeat(4 * 2 ** 20 + 1)],
])('a file past a limit is refused: %s', async (message, content) => {
  const { stackTraceLimit } = Error;
  await expect(read(content)).rejects.toMatchObject(refusal(message));
  expect(Error.stackTraceLimit).toBe(stackTraceLimit);
});

test('a folder gives its YAML and JSON files, in order and once each', async () => {
  const folder = folderWith({
    'b.YML': 'kind: B',
    'a.json': '{"kind": "A1"} \n{\n"kind": "A2"\n}\n',
    '.hidden.yaml': 'kind: C',
    'notes.md': '# notes',
    'old/c.yaml': 'kind: C',
  });
  const documents = await readDocuments([folder, join(folder, 'b.YML')]);
  expect(documents.map(({ kind, locate }) => [kind, locate().slice(folder.length + 1)])).toEqual([
    ['A1', 'a.json:1'],
    ['A2', 'a.json:2'],
    ['B', 'b.YML:1'],
  ]);
  await expect(readDocuments([join(folder, 'none')])).rejects.toMatchObject(refusal('none: no such file or folder'));
});

test('a calendar is found beside its policy, also by windows that share it through an alias', async () => {
  const except = { dates: ['2027-01-04'], calendar: 'days/holidays.ics' };
  const folder = folderWith({
    'p.yaml': stringify(
      manifestWith([
        { during: 'Mon', except },
        { during: 'Tue', except },
      ]),
    ),
    'days/holidays.ics': readFileSync('test/fixtures/policies/holidays.ics'),
  });
  const [{ policy }] = await readPolicies([folder], NOW);
  const dates = expect.arrayContaining(['2027-01-04', '2027-03-26', '2037-12-26']);
  expect(policy.spec.windows.map((window) => window.except)).toEqual([{ dates }, { dates }]);
});

test('a window in the past is valid, with a warning', async () => {
  const [{ warnings }] = await read(CLEAN.replace(/during.*/, 'from: 2026-05-01\n      until: 2026-05-02'));
  expect(warnings).toEqual([
    expect.stringContaining('p.yaml:12: spec.windows[0].until: window "Büro" ended on Sat 2026-05-02'),
  ]);
});
