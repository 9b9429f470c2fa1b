import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { shortHash } from '../../../src/domain/hash.ts';
import { formatLedger, readLedger } from '../../../src/domain/holds/ledger-format.ts';
import { HELD_LABEL } from '../../../src/domain/holds/ledger.ts';
import { isLabelValue } from '../../../src/domain/names.ts';
import { LATER, Model, objectOf, owner, SHAPES } from './model.ts';

const marked = (label, ledgerText?, shape = 'workload') =>
  objectOf(shape, { replicas: 0 }, { labels: { [HELD_LABEL]: label }, ledgerText });
const SLEEPING = {
  baseline: { replicas: 10 },
  written: { replicas: 0 },
  holds: [{ id: 'nights', owner: owner('policy/shop'), ask: { atMost: 0 }, until: LATER }],
};
const { label, annotation } = formatLedger({ kind: 'Deployment', shape: SHAPES.workload }, SLEEPING);

// These are on users' objects. Add to the files; never change an entry.
const STORED = ['ledgers.json', 'ledgers-2.json'].flatMap((file) =>
  JSON.parse(readFileSync(new URL(`../../fixtures/${file}`, import.meta.url), 'utf8')),
);

test.each(STORED)('a stored ledger opens whole: $name', ({ shape, label, annotation, ledger }) => {
  expect(readLedger(marked(label, annotation, shape))).toEqual({ ledger });
});

test('the label of the largest sizes is a legal one', () => {
  const values = { min: 2 ** 31 - 1, max: 2 ** 31 - 1 };
  expect(
    isLabelValue(
      formatLedger(
        { kind: 'HorizontalPodAutoscaler', shape: SHAPES.hpa },
        { ...SLEEPING, baseline: values, written: values },
      ).label,
    ),
  ).toBe(true);
});

test('no label, not held; nor is an object that inherited the label from another kind', () => {
  expect(readLedger(objectOf('workload', {}, { ledgerText: annotation }))).toEqual({});
  expect(readLedger({ ...marked(label, annotation), kind: 'StatefulSet' })).toEqual({});
});

test('a newer format is never written to', () => {
  const model = new Model('workload', { replicas: 0 }, { labels: { [HELD_LABEL]: '3_anything' } });
  expect(() => model.hold('first', { atLeast: 1 })).toThrow('needs a newer kubetide');
  expect(model.writes).toBe(0);
});

test.each([
  [
    'a wait, a postponed sleep or an opt-in',
    { keptAwake: true, waiting: { workflow: 'w', until: 1, note: 'n' } },
    { duringRollout: true },
    '1',
  ],
  ['a workload under KEDA', { underHpa: true, underKeda: true }, {}, '2'],
  ['a wake that someone has ended', {}, { dismissed: true }, '2'],
])('%s takes the oldest format that will do, and opens whole', (_, fields, holdFields, version) => {
  const ledger = { ...SLEEPING, ...fields, holds: [{ ...SLEEPING.holds[0], ...holdFields }] };
  const marks = formatLedger({ kind: 'Deployment', shape: SHAPES.workload }, ledger);
  expect([marks.label[0], readLedger(marked(marks.label, marks.annotation))]).toEqual([version, { ledger }]);
});

test('keys that a later release has added to the format are kept', () => {
  const later = { ...SLEEPING, extra: 1, holds: [{ ...SLEEPING.holds[0], extra: 2, ask: { atMost: 0, extra: 3 } }] };
  const marks = formatLedger({ kind: 'Deployment', shape: SHAPES.workload }, later);
  const model = new Model('workload', { replicas: 0 }, marked(marks.label, marks.annotation));
  model.hold('other', { atLeast: 1 });
  expect(model.ledger).toMatchObject({ extra: 1, holds: [later.holds[0], { id: 'other' }] });
  model.edit({ owner: owner('policy/shop'), holds: [{ id: 'nights', ask: { atMost: 0 }, until: LATER + 1000 }] });
  expect(model.ledger.holds[1]).toMatchObject({ extra: 2, until: LATER + 1000 });
});

test('a label that cannot be read falls back on the annotation, or is refused', () => {
  expect(readLedger(marked('true', annotation)).ledger).toEqual(SLEEPING);
  expect(readLedger(marked('true')).refusal).toContain('cannot be read');
});

const garbled = (text: string) =>
  fc
    .tuple(fc.nat(text.length), fc.nat(8), fc.string({ maxLength: 8 }))
    .map(([at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut));

test("whatever is done to the annotation, the label's baseline stands", () => {
  const property = fc.property(fc.oneof(garbled(annotation), fc.json(), fc.string()), (text) => {
    expect(readLedger(marked(label, text)).ledger).toMatchObject({
      baseline: { replicas: 10 },
      holds: text === annotation ? SLEEPING.holds : [],
    });
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});

test('a garbled label, or a forged ledger with a valid stamp, gives a count or a refusal, and never a crash', () => {
  const body = annotation.slice(annotation.indexOf('"baseline"'));
  const forged = garbled(body).map((text) => {
    const stamp = shortHash('Deployment', 2) + shortHash(text, 4);
    return [label.slice(0, -6) + stamp, `{"v":1,"stamp":"${stamp}",${text}`];
  });
  const property = fc.property(
    fc.oneof(
      forged,
      garbled(label).map((text) => [text, annotation]),
    ),
    ([text, ledgerText]) => {
      const model = new Model('workload', { replicas: 0 }, marked(text, ledgerText));
      if (readLedger(model.object).refusal !== undefined) return;
      expect(Number.isSafeInteger(model.hold('first', { atLeast: 1 }).values.replicas)).toBe(true);
    },
  );
  fc.assert(property, { seed: 4, numRuns: 2000 });
});
