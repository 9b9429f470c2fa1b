import { afterAll, beforeAll, expect, test } from 'vitest';
import { formatCauses } from '../chaos/report.ts';
import { type Stage, startStage } from '../chaos/stage.ts';
import { Suite, violationsOf } from '../chaos/suite.ts';

let stage: Stage;
let suite: Suite;

beforeAll(async () => {
  stage = await startStage();
  suite = new Suite(stage, { seed: 1, workloads: 30 });
});

afterAll(async () => {
  suite?.stop();
  await stage?.stop();
});

test('a restore that is broken on purpose is caught, and explained', async () => {
  const result = await suite.round({ storm: 0, patience: 1000, sabotage: true });

  const problems = result.stranded.map(({ problem }) => problem);
  expect(problems).toContainEqual(expect.stringMatching(/has replicas 0, not [1-9]/));
  expect(problems).toContainEqual(expect.stringMatching(/is still asleep/));
  expect(formatCauses(result, 1)).toMatch(/policy\/r1-000: apply[^]*"replicas":0[^]*ledger: \{/);
});

test('a round of faults strands nothing', { timeout: 240_000 }, async () => {
  const result = await suite.round({ storm: 18_000, patience: 90_000 });

  expect(violationsOf(result), formatCauses(result, 3)).toEqual([]);
  expect(result.faults).toBeGreaterThan(0);
  expect(result.resources.checked).toBeGreaterThan(0);
  expect(result.zeros.seen).toBeGreaterThan(0);
});
