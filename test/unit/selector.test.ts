import { expect, test } from 'vitest';
import { formatSelector, matchesSelector, parseSelector } from '../../src/domain/selector.ts';

const labels = { app: 'web', 'example.com/tier': 'front', empty: '' };

test.each([
  ['app = web', 'app=web', true],
  ['app==db', 'app=db', false],
  ['app != web', 'app!=web', false],
  ['other!=web', 'other!=web', true],
  ['app in ( web , db )', 'app in (web,db)', true],
  ['other in(web,db)', 'other in (web,db)', false],
  ['app NotIn (web,db)', 'app notin (web,db)', false],
  ['other notin (a,b)', 'other notin (a,b)', true],
  ['empty=', 'empty=', true],
  ['other=', 'other=', false],
  ['empty', 'empty', true],
  ['! app', '!app', false],
  ['constructor', 'constructor', false],
  [' example.com/tier in (front,back), app ,!keep-awake', 'example.com/tier in (front,back),app,!keep-awake', true],
])('%s', (text, formatted, matches) => {
  const selector = parseSelector(text);
  expect(formatSelector(selector)).toBe(formatted);
  expect(parseSelector(formatted)).toEqual(selector);
  expect(matchesSelector(selector, labels)).toBe(matches);
});

test.each([
  ' ',
  'a,',
  'a: b',
  'a=b c',
  'a=b&c',
  '!a=b',
  'a in b',
  'a in (b',
  '/a',
  'A.com/b',
  'a/b/c',
  `a=${'x'.repeat(64)}`,
  'a,'.repeat(3000),
])('selector %# is refused', (text) =>
  expect(() => parseSelector(text)).toThrow(expect.objectContaining({ type: 'InvalidInput' })),
);
