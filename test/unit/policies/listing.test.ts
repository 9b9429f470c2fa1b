import { expect, test } from 'vitest';
import { WriteSampler } from '../../../src/domain/policies/dry-run.ts';
import { joinAnswers } from '../../../src/domain/policies/inspection.ts';
import { MEMO_BYTES, statusForMemo, statusInMemo } from '../../../src/domain/policies/memo.ts';

const EDGE = Date.parse('2027-01-04T19:00:00Z');
const settled = { policy: {}, clusters: [], settled: true, next: { at: new Date(EDGE).toISOString() } };
const changing = { ...settled, settled: false };

test.each([
  ['a settled status', settled, null, undefined, settled],
  ['nothing for a status that is too large', { ...settled, name: 'x'.repeat(MEMO_BYTES) }, settled, undefined, null],
  ['nothing while the clusters follow a change', changing, settled, undefined, null],
  ['nothing while they do so after an earlier edge', changing, settled, EDGE - 1, null],
  ['the old status while they get ready for the edge at which it runs out', changing, settled, EDGE, settled],
])('the memo holds %s', (_, status, stored, edge, expected) => {
  expect(statusForMemo(status, stored, edge)).toBe(expected);
});

test.each([
  ['before its next edge', { status: settled }, EDGE - 1, settled],
  ['from its next edge on', { status: settled }, EDGE, undefined],
  ['of the first release', undefined, 0, undefined],
  ['that its starter wrote', { status: 'urgent' }, 0, undefined],
])('reads a memo %s', (_, memo, now, expected) => {
  expect(statusInMemo(memo, now)).toBe(expected);
});

test('a dry run of a large fleet checks the first writes, and then one of each kind and size in each namespace', () => {
  const writes = Array.from({ length: 25_000 }, (_, index) => ({
    namespace: `team-${index % 2000}`,
    kind: 'Deployment',
    after: { replicas: 0 },
  }));
  const rare = { namespace: 'team-0', kind: 'Quorum', after: { replicas: 0 } };
  const [now, later] = ['now', 'later'].map((windows) => [...writes, rare].filter(new WriteSampler(windows).picks));
  expect([now.length, now.at(-1), later.length, later.at(-1)]).toEqual([2001, rare, 101, rare]);
});

test('a batch ends before the first policy that a cluster had no room for, and a dead cluster ends none', () => {
  const placed = (...contexts) => ({ placements: contexts.map((context) => ({ cluster: { context } })), problems: [] });
  const answer = (index) => ({ index, profiles: [] });
  const refusal = { type: 'LimitExceeded', message: 'too many' };
  const down = { type: 'Unavailable', message: 'down' };
  const answers = new Map([
    ['a', [0, 2, 3].map(answer)],
    ['b', [answer(2)]],
    ['dead', down],
  ]);
  expect(
    joinAnswers([placed('a', 'dead'), { refusal }, placed('b', 'a'), placed('a', 'b')], answers, {}),
  ).toMatchObject([
    { inspection: { clusters: [{ cluster: 'a' }], problems: [down] }, dryRun: { problems: [down] } },
    { refusal },
    { inspection: { clusters: [{ cluster: 'a' }, { cluster: 'b' }] } },
  ]);
});
