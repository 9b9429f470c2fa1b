import { expect, test } from 'vitest';
import { abridged, firstResult } from '../../../src/domain/changes/state.ts';
import { countOutcomes } from '../../../src/domain/holds/results.ts';
import { LATER, NOW } from '../holds/model.ts';

test('a wake of many large clusters carries little into its next run, and answers the same there', () => {
  const tallies = Array.from({ length: 12 }, (_, number) => {
    const cluster = `dev-${number}`;
    const targets = Array.from({ length: 1500 }, (_target, index) => ({
      cluster,
      namespace: `team-${index}`,
      kind: 'Deployment',
      name: 'checkout',
      outcome: index === 1499 ? 'failed' : 'changed',
      before: { replicas: 0 },
      after: { replicas: 2 },
    }));
    return { cluster, tally: { targets, counts: countOutcomes(targets), truncated: false } };
  });
  const change = { type: 'wake', asks: 'awake', rule: { kinds: 'all' }, hold: { ask: { awake: true }, until: LATER } };
  const state = { change, since: NOW, tallies, extensions: [] };
  const carried = JSON.stringify(abridged(state));
  expect(carried.length).toBeLessThan(260_000);
  expect(firstResult('wake', JSON.parse(carried))).toEqual(firstResult('wake', state));
});
