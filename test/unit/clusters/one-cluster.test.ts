// What a policy's pass makes of holds that it placed through another name of the same cluster.
import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/domain/duration.ts';
import { areLeftToOthers, joinContexts, leaveContexts } from '../../../src/domain/holds/contexts.ts';

const owner = { install: 'default', workflow: 'policy/p' };
const END = 1_000_000;
const night = { id: 'night', ask: { atMost: 0 }, until: END };
const heldVia = (via?: string[]) => [{ ...night, owner, via }];
const shared = { context: 'b', hasOtherContexts: true };

test.each([
  ['another context placed it', ['a'], shared, END - 1, ['a']],
  ['another context selects it too', ['a', 'b'], shared, END - 1, ['a']],
  ['another context is about to end it', ['a'], shared, END + MINUTE - 1, ['a']],
  ['another context has failed to end it', ['a'], shared, END + MINUTE, undefined],
  ['this context placed it', ['b'], shared, END - 1, undefined],
  ['the first release placed it', undefined, shared, END - 1, undefined],
  ['the only context had another name then', ['a'], { context: 'b' }, END - 1, undefined],
])('a hold on what the pass does not select, when %s', (_, via, pass, now, left) => {
  const { holds } = leaveContexts({ owner, holds: [] }, heldVia(via), pass, now);
  expect(holds).toEqual(left ? heldVia(left) : []);
  expect(areLeftToOthers(heldVia(via), pass, now)).toBe(left !== undefined && left.length === via.length);
});

test.each([
  [['a'], ['a', 'b'], 1],
  [['c'], ['b', 'c'], 2],
  [['b'], ['b'], 2],
])('a hold via %j that b selects is then via %j, and the first of them gives its order', (before, via, rank) => {
  const held = [{ ...night, owner, via: before, order: { rank: 1 } }];
  const { holds } = joinContexts({ owner, holds: [{ ...night, order: { rank: 2 } }] }, held, shared, 0);
  expect(holds).toMatchObject([{ via, order: { rank } }]);
});
