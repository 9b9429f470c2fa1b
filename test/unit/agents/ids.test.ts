import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'yaml';
import { afterAll, describe, expect, test } from 'vitest';
import { readIds } from '../../../src/cli/agents/ids-file.ts';
import { applyChange, isFulfilledBy, parseChange } from '../../../src/domain/agents/change.ts';
import type { PodTemplate } from '../../../src/domain/agents/objects.ts';
import { capRefusal, faultOf, hashOf, sameIds, toIds, withHashes } from '../../../src/domain/agents/ids.ts';
import { holdsExactly, parametersFor, readList, withOtherSpacing } from '../../../src/domain/agents/kudo.ts';
import { podFor } from '../../../src/domain/agents/pod.ts';

const seeded = { seed: 4, numRuns: 300 };
const awkward = fc.string({
  unit: fc.constantFrom('$', '(', ')', 'X', '"', '\\', '<', '\n', '\u0085', '\u2028', '😀'),
});
const anyId = fc.oneof(awkward, fc.string({ unit: 'binary' })).filter((id) => faultOf(id) === undefined);
const numbered = (count: number, width = 0) => Array.from({ length: count }, (_, n) => `${n}`.padStart(width, 'x'));

describe('a set of ids', () => {
  test("is hashed as Perper's scaler hashes it", () => {
    expect(hashOf('singleton')).toBe('f6d0c46844289ca1bc231458a2cc4b38f45051bf');
    const matchesNode = (id: string) => hashOf(id) === createHash('sha1').update(id).digest('hex');
    fc.assert(fc.property(anyId, matchesNode), seeded);
  });

  test('does not depend on order or repeats', () => {
    const isCanonical = (ids: string[]) => sameIds(toIds([...ids.toReversed(), ...ids]), toIds(ids));
    fc.assert(fc.property(fc.array(anyId), isCanonical), seeded);
  });

  test('may be 5,000 of the longest ids that Perper makes, or 10,000 shorter ones', () => {
    expect(toIds(numbered(5000, 63 + 1 + 36))).toHaveLength(5000);
    expect(toIds([...numbered(10_000, 49), ...numbered(10, 49)])).toHaveLength(10_000);
  });

  test.each([
    ['no list', { instances: 'a' }, /must be a list/],
    ['no instances', {}, /must be a list/],
    ['a bare list', ['a'], /must be an object/],
    ['a blank id', { instances: ['a', ' '] }, /instances\[1\]: must not be empty/],
    ['a NUL', { instances: ['a\0'] }, /NUL/],
    ['a lone surrogate', { instances: ['\ud83d'] }, /surrogate/],
    ['a long id', { instances: ['x'.repeat(1025)] }, /at most 1024/],
    ['too many ids', { instances: numbered(10_001) }, /more than 10000/],
    ['too many bytes', { instances: numbered(600).map((id) => id + '日'.repeat(300)) }, /512 KiB/],
    ['an unknown key', { instances: [], agent: 'a' }, /agent: unknown key/],
    ['a bad timeout', { instances: [], timeout: 'soon' }, /timeout: .* not a duration/],
    ['a long reason', { instances: [], reason: 'x'.repeat(501) }, /reason: must be text/],
  ])('is refused for %s', (_, message, error) => expect(() => parseChange('set', message)).toThrow(error));

  test.each([
    ['set', ['b', 'c'], ['b', 'c']],
    ['add', ['c', 'a'], ['a', 'b', 'c']],
    ['remove', ['a', 'z'], ['b']],
  ] as const)('is changed by %s', (verb, instances, after) => {
    const change = parseChange(verb, { instances });
    expect(applyChange(['a', 'b'], change)).toEqual(after);
    expect(applyChange(after, change)).toBe(after);
    expect([isFulfilledBy(['a', 'b'], change), isFulfilledBy(after, change)]).toEqual([false, true]);
  });

  test('may shrink, but not grow, above a lowered cap', () => {
    expect([capRefusal(60, 100, 50), capRefusal(50, 0, 50)]).toEqual([undefined, undefined]);
    expect(capRefusal(61, 60, 50)?.type).toBe('LimitExceeded');
  });
});

describe("KUDO's parameters", () => {
  test('read back the same as JSON and as YAML, respelt or not', () => {
    const readsBack = (list: string[]) => {
      const ids = toIds(list);
      const parameters = parametersFor(withHashes(ids));
      expect([JSON.parse(parameters.origInstances), parse(parameters.origInstances)]).toEqual([ids, ids]);
      expect(parameters.origInstances).not.toMatch(/[\u007f-\u009f\u2028]/);
      expect(holdsExactly({ ...parameters, instances: withOtherSpacing(parameters.instances) }, withHashes(ids))).toBe(
        true,
      );
      expect(withOtherSpacing(withOtherSpacing(parameters.instances))).toBe(parameters.instances);
    };
    fc.assert(fc.property(fc.array(anyId), readsBack), seeded);
  });

  test.each([
    [undefined, []],
    ['null', []],
    ['["\\u003ca\\u003e"]', ['<a>']],
    ['- 1e10\n- no\n', ['1e10', 'no']],
    ['[1, b]', ['1', 'b']],
    ['singleton', undefined],
    ['["a"', undefined],
    ['[[a]]', undefined],
    ['{a: b}', undefined],
    ['- a\n---\n- b', undefined],
  ])('%j is the list %j', (text, list) => expect(readList(text)).toEqual(list));

  test.each([
    ['another order', ['b', 'a'], ['b', 'a'], true],
    ['crossed pairs', ['b', 'a'], ['a', 'b'], false],
    ['a repeat', ['a', 'a'], ['a', 'a'], false],
    ['a lacking id', ['a', 'b'], ['a'], false],
  ])('with %s', (_, hashed, ids, holds) => {
    const parameters = { instances: JSON.stringify(hashed.map(hashOf)), origInstances: JSON.stringify(ids) };
    expect(holdsExactly(parameters, withHashes(['a', 'b']))).toBe(holds);
  });
});

describe("a template's pod", () => {
  const template = (name: string): PodTemplate => {
    const spec = { containers: [{}] };
    return { kind: 'PodTemplate', name, uid: 'u', version: '1', labels: {}, annotations: {}, spec };
  };
  const pod = (name: string, id: string) =>
    podFor(template(name), 'agent', { id, hash: hashOf(id) }) as {
      metadata: { name: string };
      spec: { containers: [{ env: [unknown, { value: string }] }] };
    };

  test('gets its id unchanged through the expansion of the kubelet', () => {
    const expanded = (value: string) =>
      value.replace(/\$\$|\$\([^)]*\)/g, (objects) => (objects === '$$' ? '$' : 'oops'));
    const survives = (id: string) => expanded(pod('t', id).spec.containers[0].env[1].value) === id;
    fc.assert(fc.property(anyId, survives), seeded);
  });

  test("has a legal name however long the template's is", () => {
    expect(pod(`${'a'.repeat(211)}.${'b'.repeat(41)}`, 'x').metadata.name).toBe(`${'a'.repeat(211)}-${hashOf('x')}`);
  });
});

describe('a file of ids', () => {
  const folder = mkdtempSync(join(tmpdir(), 'kubetide-ids-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const read = (text: string) => {
    writeFileSync(join(folder, 'ids'), text);
    return readIds([join(folder, 'ids')]);
  };

  test.each([
    ['\ufeff# tenants\r\n a \r\n\r\nb c\r\n', ['a', 'b c']],
    ['[\n  "#a",\n  " b"\n]', ['#a', ' b']],
    ['---\n- a\n- 007\n', ['a', '007']],
    ['[]', []],
  ])('%j holds %j', async (text, ids) => expect(await read(text)).toEqual(ids));

  test.each([
    ['\n# nothing\n', /ids: holds no ids/],
    ['["a", ', /not one list/],
    ['{"instances": ["a"]}', /not one list/],
    ['instances:\n  - a\n', /not one list/],
    ['instances: [a, b]\n', /not one list/],
    ['null\n', /not one list/],
    ['["a", ""]', /ids: item 2: an id must not be empty/],
    [`a\n${'x'.repeat(2000)}`, /ids:2: an id must be at most/],
  ])('%j is refused', (text, error) => expect(read(text)).rejects.toThrow(error));
});
