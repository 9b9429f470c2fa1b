import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { AuditLog } from '../../../src/domain/agents/audit.ts';
import { parseChange } from '../../../src/domain/agents/change.ts';
import { hashOf } from '../../../src/domain/agents/ids.ts';
import { InstanceSet } from '../../../src/domain/agents/instance-set.ts';
import { dnsLabelFor } from '../../../src/domain/agents/names.ts';
import { templateOptions } from '../../../src/domain/agents/template.ts';
import { DNS_LABEL } from '../../../src/domain/labels.ts';
import { jsonBytes } from '../../../src/domain/payload.ts';

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `id-${index}`);
const send = (set: InstanceSet, verb: 'set' | 'add' | 'remove', instances: string[], more = {}) =>
  set.accept(parseChange(verb, { instances, ...more }), { cap: 10_000, verify: false, now: 0 });
const deeds = (set: InstanceSet) => set.takeChanges().map(({ action, ids }) => `${action} ${ids.join()}`);

describe("an instance's settings", () => {
  test.each([
    [{ image: 'mine' }, 'settings.image: unknown key'],
    [[], 'settings: must be a mapping'],
    [{ env: ['A=b'] }, 'settings.env: must be a mapping'],
    [{ env: { PORT: 80 } }, 'settings.env.PORT: must be text'],
    [{ env: { 'A=B': '' } }, 'is not the name of a variable'],
    [{ env: { X_PERPER_INSTANCE: 'other' } }, 'is set by kubetide'],
    [{ env: { A: 'a\0' } }, 'must not hold a NUL'],
    [{ env: { A: 'x'.repeat(4096) } }, 'more than 4 KiB'],
    [{ labels: { 'perper.obecto.com/agent': 'other' } }, 'belongs to kubetide'],
    [{ labels: { 'kudo.dev/instance': 'other' } }, 'belongs to kubetide'],
    [{ labels: { 'a b': 'c' } }, 'is not a label key'],
    [{ labels: { tier: 'a,b' } }, 'must be a label value'],
  ])('are refused: %j', (settings, message) => {
    expect(() => parseChange('add', { instances: ['a'], settings })).toThrow(message);
  });

  test('are refused past their limit together, which leaves the set as it was', () => {
    const set = new InstanceSet([], {});
    expect(() => send(set, 'add', numbered(70), { settings: { env: { A: 'x'.repeat(4000) } } })).toThrow('256 KiB');
    expect([set.desired.ids, deeds(set)]).toEqual([[], []]);
  });

  test('stay with their id, whatever it is, until it leaves the set', () => {
    const set = new InstanceSet([], {});
    send(set, 'add', ['__proto__', 'b'], { settings: { env: { B: '2', A: '1' } } });
    const before = set.desired;
    expect(send(set, 'add', ['b'], { settings: { env: { A: '1', B: '2' } } })).toBe(before);
    send(set, 'set', ['__proto__', 'c']);
    expect(send(set, 'add', ['b']).settings).toEqual([['__proto__', { env: { A: '1', B: '2' } }]]);
  });
});

describe('a set', () => {
  test('that a workflow starts with is compared with the stored one, and inherits its settings', () => {
    const set = new InstanceSet([], {});
    const gold = { env: { PLAN: 'gold' } };
    set.startWith(parseChange('set', { instances: ['a', 'b', 'new'] }), 10, 0);
    send(set, 'add', ['b'], { settings: {} });
    set.inherit({ ids: ['a', 'b', 'old'], settings: ['a', 'b', 'old'].map((id) => [id, gold]) });
    expect(deeds(set)).toEqual(['add new', 'remove old', 'configure b']);
    expect(Object.fromEntries(set.desired.settings)).toEqual({ a: gold, b: {} });
    expect(set.choresFor(set.desired).newcomers).toBe('001');
  });

  test('deletes no volumes of an id that has come back, or that an older pass still runs', () => {
    const set = new InstanceSet(['a', 'b'], {});
    const older = set.desired;
    send(set, 'remove', ['a', 'b'], { deleteVolumes: true });
    expect(set.choresFor(older).claimsToDelete).toBeUndefined();
    send(set, 'add', ['a']);
    expect(set.choresFor(send(set, 'remove', ['a'])).claimsToDelete).toEqual([hashOf('b')]);
  });

  test('is the same after a continue-as-new', () => {
    const set = new InstanceSet(['old'], {});
    send(set, 'add', ['a'], { settings: { labels: { tier: 'gold' } }, by: 'ana' });
    send(set, 'remove', ['old'], { deleteVolumes: true });
    expect(new InstanceSet(set.desired.ids, JSON.parse(JSON.stringify(set.extras()))).extras()).toEqual(set.extras());
  });
});

test('the audit log stays small, and counts what it cannot name', () => {
  const log = new AuditLog();
  for (const id of numbered(5000)) log.note('add', [id], { at: 'now', by: id });
  expect(jsonBytes(log.entries)).toBeLessThan(60_000);
  expect(log.entries.reduce((sum, { count }) => sum + count, 0)).toBe(5000);
});

test('every id has a host name of its own', () => {
  const hasItsOwn = (a: string, b: string) => {
    expect(dnsLabelFor(a)).toMatch(DNS_LABEL);
    expect(dnsLabelFor(a).length).toBeLessThanOrEqual(63);
    expect(dnsLabelFor(a) === dnsLabelFor(b)).toBe(a === b);
  };
  const id = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 200, size: 'max' }),
    fc.stringMatching(/^[aA. -]{1,3}$/),
  );
  fc.assert(fc.property(id, id, hasItsOwn), { seed: 1, numRuns: 300 });
});

describe("a template's", () => {
  const spec = { containers: [{ name: 'a', image: 'b' }], volumes: [{ name: 'data', emptyDir: {} }] };
  const contents = { labels: {}, annotations: {}, spec };

  test.each([
    [{ 'kubetide.dev/keep-volumes': 'data' }, 'not one of its ephemeral volumes'],
    [{ 'kubetide.dev/run-once': 'yes' }, 'must be "true" or "false"'],
    [{ 'kubetide.dev/run-once': ' True ' }, 'needs the restartPolicy'],
  ])('annotations %j are a fault', (annotations, fault) => {
    expect(templateOptions(annotations, contents).fault).toContain(fault);
  });

  test('revision follows what its pods get, and nothing else', () => {
    const revisionOf = (own, containers) =>
      templateOptions(own, { ...contents, spec: { ...spec, containers } }).revision;
    expect(revisionOf({ note: 'x' }, [{ image: 'b', name: 'a' }])).toBe(revisionOf({}, spec.containers));
    expect(revisionOf({}, [{ name: 'a', image: 'c' }])).not.toBe(revisionOf({}, spec.containers));
  });
});
