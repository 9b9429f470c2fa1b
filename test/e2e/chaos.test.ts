import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stage, startStage } from '../chaos/stage.ts';
import { Suite, violationsOf } from '../chaos/suite.ts';

const WORKLOADS = 30;

let stage: Stage;
let suite: Suite;

beforeAll(async () => {
  stage = await startStage();
  suite = new Suite(stage, { seed: 1, workloads: WORKLOADS });
});

afterAll(async () => {
  suite?.stop();
  await stage?.stop();
});

test('a restore that is broken on purpose is caught', async () => {
  const { stranded } = await suite.round({ storm: 0, patience: 1000, sabotage: true });

  const problems = stranded.map(({ problem }) => problem);
  expect(problems).toContainEqual(expect.stringMatching(/has replicas 0, not [1-9]/));
  expect(problems).toContainEqual(expect.stringMatching(/is still asleep/));
});

test('a round of faults strands nothing', { timeout: 240_000 }, async () => {
  const result = await suite.round({ storm: 18_000, patience: 90_000 });

  const violations = violationsOf(result);
  const story = result.journal.filter((line) => violations.some(({ name }) => line.includes(name)));
  expect(violations, story.join('\n')).toEqual([]);
  expect(result.faults).toBeGreaterThan(0);
  expect(result.zeros.seen).toBeGreaterThan(0);
});
