import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesGlob } from '../../../src/domain/glob.ts';
import { resolveWhere } from '../../../src/domain/where.ts';

const contexts = { 'dev-eu': 'eu', 'dev-us': 'us', 'admin-us': 'us', 'arn:aws:eks:1:cluster/dev-x': 'x' };
const directory = {
  current: 'dev-us',
  clusters: Object.entries(contexts).map(([context, name]) => ({ context, name })),
};

test.each([
  [{}, ['dev-us']],
  [{ cluster: '', clientset: '' }, ['dev-us']],
  [{ cluster: 'dev-eu' }, ['dev-eu']],
  [{ cluster: 'eu' }, ['dev-eu']],
  [{ clientset: 'admin-us', cluster: 'us' }, ['admin-us']],
  [{ clientset: 'unspecified', cluster: 'eu' }, ['dev-eu']],
  [{ clusters: ['dev-*', 'dev-e?'] }, ['dev-eu', 'dev-us']],
  [{ clusters: ['*/dev-*'] }, ['arn:aws:eks:1:cluster/dev-x']],
])('%j is %j', (where, expected) => {
  expect(resolveWhere(directory, where).map(({ context }) => context)).toEqual(expected);
});

test.each([
  [{ cluster: 'mars' }, 'NotFound', 'the contexts are dev-eu, dev-us, admin-us'],
  [{ clientset: 'eu' }, 'NotFound', 'not found'],
  [{ clusters: ['dev-*', 'prod-*'] }, 'NotFound', '"prod-*" not found'],
  [{ cluster: 'us' }, 'Ambiguous', 'dev-us, admin-us'],
  [{ clientset: 'dev-eu', cluster: 'us' }, 'InvalidInput', 'does not match clientset'],
  [{ clusters: ['*'], cluster: 'eu' }, 'InvalidInput', 'cannot go with'],
])('%j is %s', (where, type, message) => {
  expect(() => resolveWhere(directory, where)).toThrow(
    expect.objectContaining({ type, message: expect.stringContaining(message) }),
  );
});

test('globs agree with regular expressions', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const property = fc.property(text('a', 'b', '*', '?'), text('a', 'b'), (glob, name) => {
    expect(matchesGlob(glob, name)).toBe(new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`).test(name));
  });
  fc.assert(property, { seed: 5, numRuns: 2000 });
});
