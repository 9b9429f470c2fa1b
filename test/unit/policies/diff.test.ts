import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fileOf } from '../../../src/cli/policies/export.ts';
import { diffPolicies } from '../../../src/domain/policies/diff.ts';
import { parsePolicy } from '../../../src/domain/policies/schema.ts';
import { scalingPolicySpec } from '../../../src/domain/resources/specs.ts';
import { policy } from '../../support/holds.ts';

const night = { name: 'night', during: '22:00-06:00', atMost: 0 };
const lunch = { name: 'no', during: '11:00-14:00', atLeast: 4 };
const version = (spec = {}, metadata = {}) => {
  const manifest = policy('shop', [{ namespace: 'a' }, { namespace: 'b' }], [night, lunch], {
    except: { dates: ['2027-05-01'] },
    ...spec,
  });
  return parsePolicy({ ...manifest, metadata: { name: 'shop', ...metadata } });
};

test.each([
  [{}, []],
  [{ timeZone: 'Europe/Berlin' }, [{ path: 'spec.timeZone', before: 'UTC', after: 'Europe/Berlin' }]],
  [
    { windows: [{ ...lunch, atLeast: '2x' }] },
    [
      { path: 'spec.windows[night]', before: night },
      { path: 'spec.windows[no].atLeast', before: 4, after: '2x' },
    ],
  ],
  [{ windows: [lunch, night] }, [{ path: 'spec.windows', before: ['night', 'no'], after: ['no', 'night'] }]],
  [{ targets: [{ namespace: 'a' }, { namespace: 'b', order: 2 }] }, [{ path: 'spec.targets[1].order', after: 2 }]],
  [{ targets: [{ namespace: 'b' }] }, [{ path: 'spec.targets[0]', before: { namespace: 'a' } }]],
  [{ except: { dates: ['2027-05-01', '2027-01-01'] } }, [{ path: 'spec.except.dates[0]', after: '2027-01-01' }]],
])('the edit %j', (spec, changes) => {
  expect(diffPolicies(version(), version(spec))).toEqual(changes);
});

test('a label is a field, and a new policy lists each target and window', () => {
  expect(diffPolicies(version(), version({}, { labels: { team: 'x' } }))).toEqual([
    { path: 'metadata.labels.team', after: 'x' },
  ]);
  expect(diffPolicies(undefined, version()).map(({ path }) => path)).toEqual(
    expect.arrayContaining(['spec.targets[1]', 'spec.windows[night]', 'spec.timeZone']),
  );
});

test.each([
  ['words that YAML 1.1 takes for other types', version()],
  ['the example', parsePolicy(parse(readFileSync(new URL('../../../examples/shop.yaml', import.meta.url), 'utf8')))],
])('an export of %s is the same policy to kubetide and to kubectl', (_, running) => {
  const applied = { at: '2027-01-04T10:00:00.000Z', by: 'alice', reason: 'one\nkind: Secret' };
  const file = fileOf({ name: 'shop', policy: running, applied, paused: applied, defaultCluster: 'dev' });
  expect([parse(file), parse(file, { version: '1.1' })]).toEqual([running, running]);
  expect(scalingPolicySpec.safeParse(parse(file).spec).error).toBeUndefined();
  expect(file).toContain('# Note: it is paused');
});
